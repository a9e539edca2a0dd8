"""A depth for every pixel, for collisions, occlusion and shadows."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.relief import Relief
from hoc_pipeline.backgrounds.surface_extent import Extent

_FAR_M = 10.0  # what the sensor could not see at all, such as the sky, is put here
_VOID_GAP = 0.06  # of the long side: this far from any measurement, nothing suggests a depth


def scene_depth_of(relief: Relief, extent: Extent, things: np.ndarray) -> np.ndarray:
    """(H, W) float32 above 0: the exact plane on the surface, and the photo's depth with holes filled elsewhere.

    `things` marks what stands on the surface. A hole in one of those is part of it.
    """
    holes = ~relief.measured
    depth_m = np.where(holes & ~things, _far_side(relief), relief.depth_m)
    plane_m = 1 / np.maximum(extent.plane.inverse_depth(relief.rays), np.float32(1 / _FAR_M))
    # A hole beside the surface continues its plane. The depth of the far edge, carried up the image, would be a wall.
    beside_surface = holes & (np.abs(extent.heights_m) < extent.tolerance_m)
    return np.where(extent.mask | beside_surface, plane_m, depth_m).astype(np.float32)


def _far_side(relief: Relief) -> np.ndarray:
    """For each hole, the farthest depth around it.

    Most holes are the shadow that a near thing casts on a far one, or are out of range. Filling them from the near side
    would fatten everything in the photo, and hide containers behind thin air.
    """
    measured_m = relief.depth_m * relief.measured
    filled_m = np.full_like(measured_m, max(_FAR_M, float(measured_m.max())))
    unfilled = np.ones_like(relief.measured)
    gap_px, void_px = 2, relief.px(_VOID_GAP)
    while gap_px < 2 * void_px and (unfilled & ~relief.measured).any():
        now = unfilled & (relief.gap_px <= min(gap_px, void_px))
        filled_m[now] = cv2.dilate(measured_m, np.ones((4 * gap_px + 1,) * 2, np.uint8))[now]
        unfilled &= ~now
        gap_px *= 2
    return filled_m
