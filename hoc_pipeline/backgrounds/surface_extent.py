"""Which pixels show a plane, depth holes included."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.planes import AGREE_COS, Plane, refitted
from hoc_pipeline.backgrounds.relief import Relief, blob_share, blobs, grown, shrunk

# A pixel is on the plane within three sigma of the fit's own noise, but never tighter than a cloth's creases
# or looser than a thin book.
_NOISE_SIGMAS = 3.0
_TOLERANCE_M = (0.005, 0.02)
_SLIVER = 0.004  # of the long side: where the plane slices a wall or a chair, it leaves a band about twice this wide
_HOLE_RADIUS = 0.03  # of the long side: a larger hole may hide anything
_MIN_PIECE_SHARE = 0.001  # of the image
_MAX_DEPTH_M = 10.0  # towards the horizon everything is within tolerance
_GROWTH_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Extent:
    plane: Plane
    mask: np.ndarray  # (H, W) bool
    heights_m: np.ndarray  # (H, W) above the plane; a hole has its nearest measured pixel's
    tolerance_m: np.ndarray  # (H, W) the height that noise may account for


def extent_of(plane: Plane, relief: Relief, marked: np.ndarray | None = None) -> Extent:
    """Grows a RANSAC plane over its whole surface, inside `marked` if the user gave that."""
    for _ in range(_GROWTH_ROUNDS):
        heights_m, tolerance_m = plane.heights_m(relief), _tolerance_m(plane, relief)
        facing = relief.normals @ plane.normal.astype(np.float32) > AGREE_COS
        near = facing & (np.abs(heights_m) < tolerance_m)
        plane = refitted(relief, near if marked is None else near & marked) or plane

    heights_m, tolerance_m = relief.spread(plane.heights_m(relief)), _tolerance_m(plane, relief)
    in_reach = plane.inverse_depth(relief.rays) > 1 / _MAX_DEPTH_M
    level = (np.abs(heights_m) < tolerance_m) & in_reach
    level |= _ripples(level, np.abs(heights_m) < 2 * tolerance_m, facing | ~relief.measured) & in_reach
    if marked is not None:  # the user has said what the holes are
        return Extent(plane, level & marked, heights_m, tolerance_m)

    # A hole counts when surface is what lies nearest, and lies on its other side too.
    radius_px = relief.px(_HOLE_RADIUS)
    level &= shrunk(grown(level & relief.measured, radius_px), radius_px) | relief.measured
    sliver_px = relief.px(_SLIVER)
    labels, counts = blobs(level & grown(shrunk(level, sliver_px), sliver_px + 1))
    flat_px = blob_share(labels, counts, facing & relief.measured)
    is_piece = (flat_px * counts >= _MIN_PIECE_SHARE * level.size) & (
        flat_px >= blob_share(labels, counts, relief.measured) / 3
    )
    is_piece[0] = False
    return Extent(plane, is_piece[labels], heights_m, tolerance_m)


def _tolerance_m(plane: Plane, relief: Relief) -> np.ndarray:
    """An error e in 1 / z moves a point e z d off a plane that is d from the camera."""
    return np.clip(np.float32(_NOISE_SIGMAS * plane.noise_inverse_m * plane.distance_m) * relief.depth_m, *_TOLERANCE_M)


def _ripples(level: np.ndarray, almost: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """Patches that are off the plane but never by much and lie flat: the sensor's waves, not things."""
    labels, counts = blobs(~level)
    is_ripple = (blob_share(labels, counts, almost) > 0.98) & (blob_share(labels, counts, facing) > 0.5)
    return is_ripple[labels] & ~level
