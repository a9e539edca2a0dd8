"""Whether a posed container is enough in view, judged by a coarse grid of rays."""

import numpy as np

from hoc_pipeline.geometry.pose import box_corners, invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.sampling.room import NEAREST_M, Room
from hoc_pipeline.sampling.scene import Placed

# A frame must have 90% of its container inside the image and 10% visible. The grid only estimates those shares, and
# knows nothing of sleeves, so it asks for more.
_INSIDE_ESTIMATE = 0.94
_VISIBLE_ESTIMATE = 0.17
_VISIBLE_PIXELS_ESTIMATE = 24
_GRID = (np.stack(np.meshgrid(np.arange(36), np.arange(36)), -1).reshape(-1, 2) + 0.5) / 36


def in_view(room: Room, scene: Placed, size: np.ndarray, container: Triangles, arm: Triangles | None) -> bool:
    camera = room.camera
    corners = transform_points(scene.camera_from_object, box_corners(size))
    if corners[:, 2].min() <= NEAREST_M / 2:
        return False
    slopes = corners[:, :2] / corners[:, 2:]
    low, span = slopes.min(axis=0), np.ptp(slopes, axis=0)
    rays = np.column_stack([low + _GRID * span, np.ones(len(_GRID))])

    depth_m = _depth_along(rays, container, scene.camera_from_object)
    hit = np.isfinite(depth_m)
    rays, depth_m = rays[hit], depth_m[hit]
    pixels, inside = room.pixels_of(rays)
    if not hit.any() or inside.mean() < _INSIDE_ESTIMATE:
        return False
    visible = inside & (depth_m <= room.surface.scene_depth_m[pixels])
    if arm is not None:
        visible &= depth_m < _depth_along(rays, arm, scene.camera_from_grasp)
    pixels_per_ray = span.prod() * camera.fx * camera.fy / len(_GRID)
    return bool(visible.mean() >= _VISIBLE_ESTIMATE and visible.sum() * pixels_per_ray >= _VISIBLE_PIXELS_ESTIMATE)


def _depth_along(rays: np.ndarray, mesh: Triangles, camera_from_mesh: np.ndarray) -> np.ndarray:
    mesh_from_camera = invert_pose(camera_from_mesh)
    return mesh.cast(mesh_from_camera[:3, 3], rays @ mesh_from_camera[:3, :3].T)["t_hit"]
