"""Which pixels show a plane, depth holes included."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from hoc_pipeline.backgrounds.morphology import closed, component_share, components, grown, opened, shrunk
from hoc_pipeline.backgrounds.planes import AGREE_COS, Plane, refitted
from hoc_pipeline.backgrounds.point_map import PointMap

# A pixel is on the plane within three sigma of the fit's own noise, but never tighter than a cloth's creases
# or looser than a thin book.
_NOISE_SIGMAS = 3.0
_TOLERANCE_M = (0.005, 0.02)
_SLIVER = 0.004  # of the long side: where the plane slices a wall or a chair, it leaves a band about twice this wide
_HOLE_RADIUS = 0.03  # of the long side: a larger hole may hide anything
_MIN_PIECE_SHARE = 0.001  # of the image
_MAX_PIECE_GAP_M = 0.4  # clutter hides about this much; farther off, it is other furniture of the same height
_PIECE_SAMPLES = 3000
_MAX_DEPTH_M = 10.0  # towards the horizon everything is within tolerance
_GROWTH_ROUNDS = 3
# Cables, papers and coasters are within a poor sensor's noise, yet tilt the fit. They seldom have the table's colour.
_BARE_COLOR_SHARE = 0.7
HOLE_COLOR_SHARE = 0.99  # a hole in any other colour is a thing that the sensor could not see
_PLAIN_COLOR_SHARE = 0.9
_THIN_THING_TOLERANCES = 0.4  # a patch's mean height is known far better than one pixel's
_SPECK_SIDE = 0.04  # of the long side
_SPECK_HEIGHT_M = 0.04


@dataclass(frozen=True, eq=False)
class Extent:
    plane: Plane
    mask: np.ndarray  # (H, W) bool
    heights_m: np.ndarray  # (H, W) above the plane; a hole has its nearest measured pixel's
    tolerance_m: np.ndarray  # (H, W) the height that noise may account for


def extent_of(plane: Plane, cloud: PointMap, marked: np.ndarray | None = None) -> Extent:
    """Grows a RANSAC plane over its whole surface, inside `marked` if the user gave that."""
    for _ in range(_GROWTH_ROUNDS):
        heights_m, tolerance_m = plane.heights_m(cloud), _tolerance_m(plane, cloud)
        facing = cloud.normals @ plane.normal.astype(np.float32) > AGREE_COS
        near = facing & (np.abs(heights_m) < tolerance_m)
        near &= cloud.measured if marked is None else cloud.measured & marked
        plane = refitted(cloud, near & cloud.colored_like(near, _BARE_COLOR_SHARE)) or plane

    heights_m, tolerance_m = cloud.fill_holes(plane.heights_m(cloud)), _tolerance_m(plane, cloud)
    in_reach = plane.inverse_depth(cloud.rays) > 1 / _MAX_DEPTH_M
    level = (np.abs(heights_m) < tolerance_m) & in_reach
    level |= _sensor_errors(cloud, level, heights_m, tolerance_m, facing) & in_reach
    if marked is not None:  # the user has said what the holes are, and what lies outside the mask has no say
        level |= ~cloud.measured & ~cloud.fill_holes(marked) & in_reach
        return Extent(plane, level & marked, heights_m, tolerance_m)

    # A hole counts when surface is what lies nearest, lies on its other side too, and looks the same.
    radius_px, sliver_px = cloud.px(_HOLE_RADIUS), cloud.px(_SLIVER)
    seen = level & cloud.measured
    strange = ~cloud.measured & ~cloud.colored_like(seen, HOLE_COLOR_SHARE)
    strange = opened(strange, sliver_px)
    level &= (closed(seen, radius_px) & ~strange) | cloud.measured
    labels, counts = components(level & grown(shrunk(level, sliver_px), sliver_px + 1))
    flat_px = component_share(labels, counts, facing & cloud.measured)
    is_piece = (flat_px * counts >= _MIN_PIECE_SHARE * level.size) & (
        flat_px >= component_share(labels, counts, cloud.measured) / 3
    )
    is_piece[0] = False
    return Extent(plane, _main_pieces(plane, cloud, labels * is_piece[labels]), heights_m, tolerance_m)


def thin_things(cloud: PointMap, extent: Extent) -> np.ndarray:
    """(H, W) bool: cutlery, plates and cables. They pass for the surface in depth, but not in depth and colour both."""
    labels, counts = components(extent.mask & ~cloud.colored_like(extent.mask, _PLAIN_COLOR_SHARE))
    rise = np.bincount(labels.ravel(), (extent.heights_m / extent.tolerance_m).ravel()) / np.maximum(counts, 1)
    is_thing = (rise > _THIN_THING_TOLERANCES) & (counts > cloud.px(4 * _SLIVER) ** 2)
    return is_thing[labels] & (labels > 0)


def _main_pieces(plane: Plane, cloud: PointMap, labels: np.ndarray) -> np.ndarray:
    """(H, W) bool: the largest of the labelled pieces, and those near it in the plane."""
    pixels = np.flatnonzero(labels)
    if not len(pixels):
        return labels > 0
    pixels = pixels[:: 1 + len(pixels) // _PIECE_SAMPLES]
    pieces, rays = labels.ravel()[pixels], cloud.rays.reshape(-1, 3)[pixels]
    points_m = rays / plane.inverse_depth(rays)[:, None]
    main = pieces == np.bincount(pieces).argmax()
    near = KDTree(points_m[main]).query(points_m[~main])[0] < _MAX_PIECE_GAP_M
    return np.isin(labels, [pieces[main][0], *np.unique(pieces[~main][near])])


def _tolerance_m(plane: Plane, cloud: PointMap) -> np.ndarray:
    """An error e in 1 / z moves a point e z d off a plane that is d from the camera."""
    return np.clip(np.float32(_NOISE_SIGMAS * plane.noise_inverse_m * plane.distance_m) * cloud.depth_m, *_TOLERANCE_M)


def _sensor_errors(
    cloud: PointMap, level: np.ndarray, heights_m: np.ndarray, tolerance_m: np.ndarray, facing: np.ndarray
) -> np.ndarray:
    """Patches off the plane that are not things: low, flat ripples, and specks that nothing joins to the surface."""
    labels, counts = components(~level)
    is_low = component_share(labels, counts, np.abs(heights_m) < 2 * tolerance_m) > 0.98
    is_flat = component_share(labels, counts, facing | ~cloud.measured) > 0.5
    is_adrift = component_share(labels, counts, np.abs(heights_m) > _SPECK_HEIGHT_M) > 0.95
    is_small = counts < cloud.px(_SPECK_SIDE) ** 2
    return ((is_low & is_flat) | (is_adrift & is_small))[labels] & ~level
