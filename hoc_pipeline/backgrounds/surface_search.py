"""Chooses the surface that a person would put a cup on."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.agreement import require_depth_unit
from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.morphology import distance_to
from hoc_pipeline.backgrounds.planes import INLIER_INVERSE_M, Plane, planes_in
from hoc_pipeline.backgrounds.point_map import PointMap, point_map_of
from hoc_pipeline.backgrounds.scene_depth import scene_depth_of
from hoc_pipeline.backgrounds.standing_things import standing_things
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.backgrounds.surface_extent import Extent, extent_of, thin_things
from hoc_pipeline.core.errors import HocError

# A photo does not record gravity, so the camera is taken to be roughly upright. Seen from straight above, a table is
# the same as a wall seen from the front, and that takes the user's mask.
MAX_PITCH_DEG = 75.0
MAX_ROLL_DEG = 45.0
MAX_RANGE_M = 4.0  # a cup any farther away is about ten pixels wide
# Higher than a hand holds a camera over a floor. An L515's depth, read as millimetres, makes 0.4 m into this.
_MAX_UNMARKED_HEIGHT_M = 1.6
_PLANES_TRIED = 7
_PARALLEL_COS = float(np.cos(np.radians(12)))
_CLEARANCE_M = 0.01  # from edges and clutter, where the depth is least to be trusted
_MIN_ROOM_M2 = 0.02  # a box's footprint, with some choice of where to put it
_MIN_IMAGE_SHARE = 0.01
# What wins over the floor: from a low coffee table up, larger than a box's lid, and more than a glimpse.
_TABLE_RISE_M = 0.25
_TABLE_ROOM_M2 = 0.08
_TABLE_SHARE_OF_FLOOR = 0.05
_MIN_FLAT_SHARE = 0.3  # of a user's mask; the rest may be clutter
_MARK_IT = "mark the surface in surface.png or surface.json beside the photo"


@dataclass(frozen=True, eq=False)
class _Candidate:
    extent: Extent
    room: np.ndarray  # (H, W) bool: on the surface, within range and clear of its edges
    room_px: int
    room_m2: float
    inlier_px: int  # by one threshold for all, since a poor fit widens its own tolerance and so its room


def find_surface(background: Background) -> Surface:
    """Inside the user's mask if there is one. Raises `HocError`, with the reason, if the photo has no such surface."""
    if not background.depth_m.any():
        raise HocError(f"photo {background.name}: it has no depth. Retake it within the sensor's range.")
    cloud = point_map_of(background)
    if background.surface_mask is None:
        chosen = _best_candidate(background.name, cloud)
        _require_likely_height(background, chosen.extent.plane.distance_m)
    else:
        chosen = _marked_candidate(background.name, cloud, background.surface_mask)
    extent = chosen.extent
    things = standing_things(cloud, extent)
    ignore = things if background.ignore_mask is None else background.ignore_mask
    free = chosen.room & ~ignore & ~thin_things(cloud, extent)
    if not free.any():
        raise HocError(
            f"photo {background.name}: its ignore marks cover all of the surface. "
            "Mark only the unlabelled containers, in white on black, in ignore.png or ignore.json."
        )
    scene_depth_m = scene_depth_of(cloud, extent, things)
    if background.synthetic:  # its clutter is known to be no container, so a detection there is simply false
        ignore = np.zeros_like(ignore)
    return Surface(extent.plane.normal, extent.plane.distance_m, extent.mask, free, ignore, scene_depth_m)


def _require_likely_height(background: Background, height_m: float) -> None:
    if height_m > _MAX_UNMARKED_HEIGHT_M:
        doubt = f"the camera is {height_m:.2f} m above the surface (if it really is, {_MARK_IT})"
        require_depth_unit(background.depth_m, f"photo {background.name}'s depth", doubt)


def _candidate(plane: Plane, cloud: PointMap, marked: np.ndarray | None = None) -> _Candidate:
    extent = extent_of(plane, cloud, marked)
    inverse_m = extent.plane.inverse_depth(cloud.rays)
    clear = distance_to(~extent.mask) > _CLEARANCE_M * cloud.camera.fx * inverse_m
    room = extent.mask & clear & (inverse_m > 1 / MAX_RANGE_M)
    inliers = room & cloud.measured & (np.abs(1 / cloud.depth_m - inverse_m) < INLIER_INVERSE_M)
    return _Candidate(extent, room, int(room.sum()), extent.plane.area_m2(cloud, room), int(inliers.sum()))


def _faces_up(normals: np.ndarray, slack_deg: float = 0.0) -> np.ndarray:
    """Whether (..., 3) normals could point at the sky, for a camera within the limits on pitch and roll."""
    up = -normals[..., 1]
    pitch_ok = up > np.cos(np.radians(min(MAX_PITCH_DEG + slack_deg, 90)))
    return pitch_ok & (np.abs(normals[..., 0]) < up * np.tan(np.radians(MAX_ROLL_DEG + slack_deg)))


def _best_candidate(name: str, cloud: PointMap) -> _Candidate:
    planes: list[Plane] = []
    candidates = []
    for plane in planes_in(cloud, _faces_up(cloud.normals, slack_deg=10), _PLANES_TRIED):
        if _faces_up(plane.normal) and not any(_same_plane(plane, other) for other in planes):
            candidates.append(_candidate(plane, cloud))
            planes += [plane, candidates[-1].extent.plane]
    large = [each for each in candidates if each.extent.mask.mean() >= _MIN_IMAGE_SHARE]
    usable = [each for each in large if each.room_m2 >= _MIN_ROOM_M2 and _faces_up(each.extent.plane.normal)]
    if not usable:
        raise HocError(f"photo {name}: {_why_no_surface(cloud, large)}")
    usable = [each for each in usable if not any(_is_better_fit(other, each) for other in usable)]

    # Where planes disagree about up, a leaning screen or a wall under a raised camera is the one that is less upright.
    up = max(usable, key=lambda each: each.room_px * each.extent.plane.normal[1] ** 2).extent.plane.normal
    level = [each for each in usable if each.extent.plane.normal @ up > _PARALLEL_COS]
    largest = max(level, key=lambda each: each.room_px)
    tables = [each for each in level if _is_table_over(each, largest)]
    return max(tables, key=lambda each: each.room_px) if tables and _may_be_floor(largest, level) else largest


def _same_plane(plane: Plane, other: Plane) -> bool:
    """Within 2 degrees and 1 cm: one surface, found again in what noise left of it."""
    return bool(plane.normal @ other.normal > 0.9994) and abs(plane.distance_m - other.distance_m) < 0.01


def _is_better_fit(rival: _Candidate, candidate: _Candidate) -> bool:
    """Whether the two share a surface, and `rival` lies closer to it."""
    shared_px = np.count_nonzero(rival.room & candidate.room)
    return rival.inlier_px > candidate.inlier_px and shared_px > min(rival.room_px, candidate.room_px) / 3


def _rise_m(upper: _Candidate, lower: _Candidate) -> float:
    """Measured at the upper one's own pixels, since a small difference in tilt is a large one at the camera."""
    return float(np.median(lower.extent.heights_m[upper.room]))


def _is_table_over(table: _Candidate, floor: _Candidate) -> bool:
    roomy = table.room_m2 >= _TABLE_ROOM_M2 and table.room_px >= _TABLE_SHARE_OF_FLOOR * floor.room_px
    return roomy and _rise_m(table, floor) >= _TABLE_RISE_M


def _may_be_floor(candidate: _Candidate, level: list[_Candidate]) -> bool:
    """A desk with the floor in view below it does not lose to its own shelf."""
    return not any(_is_table_over(candidate, lower) for lower in level)


def _why_no_surface(cloud: PointMap, large: list[_Candidate]) -> str:
    if large:
        return _why_no_room(cloud, max(large, key=lambda each: np.count_nonzero(each.extent.mask)))
    plane = next(planes_in(cloud, cloud.measured, _PLANES_TRIED), None)
    shiny = "Glossy, black and glass tops often give no usable depth"
    if plane is None or _faces_up(plane.normal):
        return f"its depth shows no flat surface of any size. {shiny}: lay a cloth on it and retake the photo."
    tilt_deg = np.degrees(np.arccos(-plane.normal[1]))
    return (
        f"its depth shows no level surface. The largest plane is a wall, {tilt_deg:.0f} degrees from level for an "
        f"upright camera. {shiny}: lay a cloth on it and retake the photo. If the camera is on its side or looks "
        f"straight down, {_MARK_IT}."
    )


def _why_no_room(cloud: PointMap, candidate: _Candidate) -> str:
    range_m = float(np.median(cloud.depth_m[candidate.extent.mask]))
    if range_m > MAX_RANGE_M:
        cause = f"the surface is {range_m:.1f} m away, and the limit is {MAX_RANGE_M:g} m"
        return f"{cause}. Check depth_unit_m in the camera file, or move closer."
    cause = f"only {candidate.room_m2 * 1e4:.0f} cm2 of the surface, {range_m:.2f} m away, is in view and free"
    return f"{cause}, and {_MIN_ROOM_M2 * 1e4:.0f} are needed. Clear some space, step back, or check depth_unit_m."


def _marked_candidate(name: str, cloud: PointMap, marked: np.ndarray) -> _Candidate:
    """Any tilt is accepted, as the mask is how a user says which way is up."""
    measured = marked & cloud.measured
    plane = next(planes_in(cloud, marked, _PLANES_TRIED), None)
    if plane is None:
        raise HocError(
            f"photo {name}: there is too little flat depth inside its surface mask to fit a plane "
            f"({measured.sum():,} of {marked.sum():,} pixels have depth). Mark more of the surface, or lay a cloth on "
            "it if it is glossy, black or glass, and retake the photo."
        )
    candidate = _candidate(plane, cloud, marked)
    flat_share = candidate.extent.mask[measured].mean()
    if flat_share < _MIN_FLAT_SHARE:
        cause = f"only {flat_share:.0%} of the depth inside its surface mask lies on one plane"
        raise HocError(f"photo {name}: {cause}. Mark one flat surface, in white on black.")
    if candidate.room_m2 < _MIN_ROOM_M2:
        raise HocError(f"photo {name}: inside its surface mask, {_why_no_room(cloud, candidate)}")
    return candidate
