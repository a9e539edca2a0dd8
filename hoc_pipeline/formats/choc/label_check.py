"""A frame's pose, NOCS and depth held against each other, and the pose mended where the depth settles it.

The released renderer turns the mesh about z, by a forearm yaw and by `flip_box`, without recording the turn in the
pose, and draws NOCS from the unturned mesh. A round container or a half turn looks the same, but a box does not.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hoc_pipeline.formats.choc.frame_images import LabelImages
from hoc_pipeline.geometry.pose import object_from_nocs, rotation_about
from hoc_pipeline.geometry.symmetry import default_symmetry_deg

# Rounding NOCS to 8 bits and depth to millimetres leaves under 1 mm on the largest box.
MAX_MEDIAN_M = 0.002
MAX_PIXEL_M = 0.004
MAX_STRAY_SHARE = 0.1
_SEARCH_POINTS = 400
_SEARCH_DEG = np.arange(0, 180, 1.0)
_REFINE_DEG = np.arange(-1, 1.05, 0.1)
_RIVAL_DEG = 5.0  # turns this far from the best must fit clearly worse
_RIVAL_MISFIT = 2.0
_MAX_UNSEEN_SHARE = 0.03  # of a mended box's outline, where the frame shows neither box nor hand

Verdict = Literal["sound", "pose turned to its NOCS", "pose turned to its depth", "left out"]


@dataclass(frozen=True, eq=False)
class CheckedLabels:
    verdict: Verdict
    median_m: float | None  # between the depth and the NOCS under the stored pose; None if they share no pixel
    turn_rad: float  # about the object's z, to add to the stored pose
    object_mask: np.ndarray  # (h, w) bool, less the pixels that disagree
    object_depth_m: np.ndarray  # (h, w), behind the hand too


def check_labels(
    images: LabelImages, category: str, rotation: np.ndarray, centre_m: np.ndarray, size: np.ndarray
) -> CheckedLabels:
    """`size` is along the axes of `rotation`."""
    seen = images.object_mask & images.has_nocs
    measured = (images.rays * images.depth_m[..., None] - centre_m) @ rotation
    claimed = object_from_nocs(images.nocs, size)
    median_m = float(np.median(np.linalg.norm((measured - claimed)[seen], axis=1))) if seen.any() else None

    (a, b), (c, d) = claimed[seen, :2].T @ measured[seen, :2]
    turns: dict[Verdict, float] = {"sound": 0.0, "pose turned to its NOCS": float(np.arctan2(b - c, a + d))}
    in_box = images.has_nocs & (np.abs(claimed) <= size / 2 + MAX_PIXEL_M).all(axis=-1)
    if np.count_nonzero(in_box) >= (1 - MAX_STRAY_SHARE) * np.count_nonzero(images.has_nocs):
        for verdict, turn in turns.items():
            surface = claimed @ (rotation @ rotation_about(2, turn)).T + centre_m
            if confirmed := _confirmed_labels(images, surface, in_box):
                return CheckedLabels(verdict, median_m, turn, *confirmed)

    if category == "box" and (box_turn := _turn_of_box(measured[images.object_mask], size)) is not None:
        surface, covered = _box_surface(images.rays, rotation @ rotation_about(2, box_turn), centre_m, size)
        unseen = covered & ~images.object_mask & ~images.hand_mask
        confirmed = _confirmed_labels(images, surface, covered)
        if confirmed and unseen.sum() <= _MAX_UNSEEN_SHARE * covered.sum():
            return CheckedLabels("pose turned to its depth", median_m, box_turn, *confirmed)
    return CheckedLabels("left out", median_m, 0.0, np.zeros_like(seen), np.zeros_like(images.depth_m))


def _confirmed_labels(
    images: LabelImages, surface_m: np.ndarray, covered: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The visible mask and whole depth, if (h, w, 3) camera-frame points, where `covered`, are what the frame shows."""
    visible = images.object_mask
    errors = np.linalg.norm(images.rays * images.depth_m[..., None] - surface_m, axis=-1)
    errors[~covered] = np.inf
    # Behind the hand there is no depth, but a point must still lie on its own pixel's ray.
    on_ray = covered & (np.linalg.norm(images.rays * surface_m[..., 2:] - surface_m, axis=-1) <= MAX_PIXEL_M)
    confirmed = visible & (errors <= MAX_PIXEL_M)
    least = 1 - MAX_STRAY_SHARE
    if np.median(errors[visible]) > MAX_MEDIAN_M or confirmed.sum() < least * visible.sum():
        return None
    if on_ray.sum() < least * covered.sum():
        return None
    return confirmed, np.where(confirmed, images.depth_m, np.where(on_ray, surface_m[..., 2], 0))


def _turn_of_box(points_m: np.ndarray, size: np.ndarray) -> float | None:
    """The turn about z that lays a box's faces on (N, 3) object-frame points, unless another does nearly as well."""
    points_m = points_m[:: -(-len(points_m) // _SEARCH_POINTS)]

    def misfit(turns_deg: np.ndarray) -> np.ndarray:
        beyond = np.abs(points_m @ rotation_about(2, np.radians(turns_deg))) - size / 2
        return np.minimum(np.abs(beyond.max(axis=-1)), MAX_PIXEL_M).mean(axis=-1)

    coarse = misfit(_SEARCH_DEG)
    near = _SEARCH_DEG[coarse.argmin()] + _REFINE_DEG
    fine = misfit(near)
    best_deg, period = near[fine.argmin()], default_symmetry_deg("box", size)
    apart_deg = np.abs((_SEARCH_DEG - best_deg + period / 2) % period - period / 2)
    return float(np.radians(best_deg)) if coarse[apart_deg >= _RIVAL_DEG].min() > _RIVAL_MISFIT * fine.min() else None


def _box_surface(
    rays: np.ndarray, rotation: np.ndarray, centre_m: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where (h, w, 3) rays first meet a box, and the (h, w) mask of those that do."""
    origin, directions = -centre_m @ rotation, rays @ rotation
    directions[directions == 0] = 1e-12
    middle, half = -origin / directions, size / 2 / np.abs(directions)
    enter, leave = (middle - half).max(axis=-1), (middle + half).min(axis=-1)
    covered = (enter > 0) & (enter <= leave)
    return rays * (enter * covered)[..., None], covered
