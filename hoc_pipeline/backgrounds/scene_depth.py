"""A depth for every pixel, for collisions, occlusion and shadows."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.morphology import closed, grown
from hoc_pipeline.backgrounds.point_map import PointMap
from hoc_pipeline.backgrounds.surface_extent import HOLE_COLOR_SHARE, Extent

_FAR_M = 10.0  # what the sensor could not see at all, such as the sky, is put here
_VOID_RADIUS = 0.04  # of the long side: a hole this wide is not the shadow of its neighbours
_THING_HOLE_RADIUS = 0.015  # of the long side: a label's black print or a highlight, but not the gap between two cups


def scene_depth_of(cloud: PointMap, extent: Extent, things: np.ndarray) -> np.ndarray:
    """(H, W) float32 above 0: the exact plane on the surface, and the photo's depth with holes filled elsewhere.

    `things` marks what stands on the surface. A hole inside one of those is part of it.
    """
    holes = ~cloud.measured
    bridge_px = cloud.px(_THING_HOLE_RADIUS)
    inside_things = closed(things & cloud.measured & (extent.heights_m > extent.tolerance_m), bridge_px)
    depth_m = np.where(holes & ~inside_things, _far_side(cloud), cloud.depth_m)
    plane_m = 1 / np.maximum(extent.plane.inverse_depth(cloud.rays), np.float32(1 / _FAR_M))
    # The depth of the surface's far edge, carried up the image, would be a wall.
    beside = holes & (np.abs(extent.heights_m) < extent.tolerance_m)
    depth_m = np.where(beside, np.maximum(depth_m, plane_m), depth_m)
    alike = cloud.colored_like(extent.mask, HOLE_COLOR_SHARE).view(np.uint8)
    continues = beside & (things | (cv2.medianBlur(alike, 2 * bridge_px + 1) > 0))
    return np.where(extent.mask | continues, plane_m, depth_m).astype(np.float32)


def _far_side(cloud: PointMap) -> np.ndarray:
    """For each hole, the farthest depth around it.

    Most holes are the shadow that a near thing casts on a far one, or are out of range. Filling them from the near side
    would fatten everything in the photo, and hide containers behind thin air.
    """
    measured_m = cloud.depth_m * cloud.measured
    filled_m = np.full_like(measured_m, max(_FAR_M, float(measured_m.max())))
    void_px = cloud.px(_VOID_RADIUS)
    unfilled = ~cloud.measured & ~grown(cloud.gap_px > void_px, 1.5 * void_px)  # 1.5 reaches into square corners
    gap_px = 2
    while unfilled.any():
        now = unfilled & (cloud.gap_px <= gap_px)
        filled_m[now] = cv2.dilate(measured_m, np.ones((4 * gap_px + 1,) * 2, np.uint8))[now]
        unfilled &= ~now
        gap_px *= 2
    return filled_m
