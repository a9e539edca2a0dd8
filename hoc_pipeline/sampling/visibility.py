"""Whether the main container is enough in view, judged by a coarse grid of rays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import box_corners, invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.room import NEAREST_M, Room
from hoc_pipeline.sampling.shape import Shape

# A frame must have 90% of its container inside the image and 10% visible. The grid only estimates those shares, so
# it asks for more.
_INSIDE_ESTIMATE = 0.94
_VISIBLE_ESTIMATE = 0.17
_VISIBLE_PIXELS_ESTIMATE = 24
_GRID = (np.stack(np.meshgrid(np.arange(36), np.arange(36)), -1).reshape(-1, 2) + 0.5) / 36


@dataclass(frozen=True, eq=False)
class Visibility:
    """The rays that still reach the container."""

    rays: np.ndarray  # (N, 3) with z = 1
    depth_m: np.ndarray  # (N,)
    fewest: float

    @property
    def enough(self) -> bool:
        return len(self.rays) >= self.fewest

    def occluded_by_mesh(self, mesh: Triangles, camera_from_mesh: np.ndarray) -> "Visibility":
        return self._only(self.depth_m < _depth_along(self.rays, mesh, camera_from_mesh))

    def occluded_by_parts(self, parts: Sequence[Part]) -> "Visibility":
        """For camera-frame parts that are used once, so only their faces among the rays are prepared for casting."""
        vertices, faces = merged_triangles(parts)
        (x, y, z), (left, top, _), (right, bottom, _) = vertices.T, self.rays.min(axis=0), self.rays.max(axis=0)
        beyond = [x < left * z, x > right * z, y < top * z, y > bottom * z, z > self.depth_m.max()]
        first, second, third = np.packbits(beyond, axis=0)[0][faces.T]
        faces = faces[first & second & third == 0]
        return self.occluded_by_mesh(Triangles(vertices, faces), np.eye(4)) if len(faces) else self

    def occluded_by_balls(self, balls: Balls) -> "Visibility":
        return self._only(self.depth_m < balls.depth_along(self.rays))

    def requiring(self, share: float) -> "Visibility":
        """The same, but no longer enough once less than `share` of these rays is left."""
        return replace(self, fewest=max(self.fewest, share * len(self.rays)))

    def _only(self, kept: np.ndarray) -> "Visibility":
        return Visibility(self.rays[kept], self.depth_m[kept], self.fewest)


_NONE = Visibility(np.zeros((0, 3)), np.zeros(0), 1)


def visibility_of(room: Room, shape: Shape, camera_from_object: np.ndarray) -> Visibility:
    """Past the photo's own things. It has no rays if too much of the container is outside the image."""
    corners = transform_points(camera_from_object, box_corners(shape.size))
    if corners[:, 2].min() <= NEAREST_M / 2:
        return _NONE
    slopes = corners[:, :2] / corners[:, 2:]
    low, span = slopes.min(axis=0), np.ptp(slopes, axis=0)
    rays = np.column_stack([low + _GRID * span, np.ones(len(_GRID))])

    depth_m = _depth_along(rays, shape.triangles, camera_from_object)
    hit = np.isfinite(depth_m)
    rays, depth_m = rays[hit], depth_m[hit]
    pixels, inside = room.pixels_of(rays)
    if not hit.any() or inside.mean() < _INSIDE_ESTIMATE:
        return _NONE
    visible = inside & (depth_m <= room.surface.scene_depth_m[pixels])
    pixels_per_ray = span.prod() * room.camera.fx * room.camera.fy / len(_GRID)
    fewest = max(_VISIBLE_ESTIMATE * len(rays), _VISIBLE_PIXELS_ESTIMATE / pixels_per_ray)
    return Visibility(rays[visible], depth_m[visible], fewest)


def _depth_along(rays: np.ndarray, mesh: Triangles, camera_from_mesh: np.ndarray) -> np.ndarray:
    if not len(rays):
        return np.zeros(0)
    mesh_from_camera = invert_pose(camera_from_mesh)
    return mesh.cast(mesh_from_camera[:3, 3], rays @ mesh_from_camera[:3, :3].T)["t_hit"]
