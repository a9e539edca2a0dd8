"""Where a photo has room: spots on its surface and above it, and what nothing may touch.

The level frame has z up from the surface, and its origin on the surface's plane under the camera.
"""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import frame_with_z, invert_pose, pose_matrix

CLEARANCE_M = 0.015  # from the photo's clutter, whose depth is noisy and whose edges are ragged
CLUTTER_THICKNESS_M = 0.2  # a photo shows only the front of things; this much behind it counts as solid
NEAREST_M = 0.15  # nothing comes closer to the lens
_NEAREST_SHARE = 0.35  # of the way from the lens to the photo
# Bodies are tested at points up to about this far apart in the image, so thin clutter is widened to match.
_POINT_SPACING_OF_FOCAL = 0.02


class Room:
    def __init__(self, camera: Camera, surface: Surface, max_distance_m: float) -> None:
        self.camera, self.surface, self.max_distance_m = camera, surface, max_distance_m
        self.camera_from_level = pose_matrix(frame_with_z(surface.normal), -surface.camera_height_m * surface.normal)
        self.level_from_camera = invert_pose(self.camera_from_level)
        spots = camera.backproject(surface.scene_depth_m)[surface.free_mask].astype(float)
        self._spots = spots[np.linalg.norm(spots, axis=1) <= max_distance_m]
        # A pixel's patch of a plane grows as z cubed, and spots must be uniform over the surface, not the image.
        self._cumulative_area = np.cumsum(self._spots[:, 2] ** 3)
        self._cumulative_depth = np.cumsum(self._spots[:, 2])
        kernel = np.ones((2 * round(camera.fx * _POINT_SPACING_OF_FOCAL / 2) + 1,) * 2, np.uint8)
        self._clutter_front_m = cv2.erode(np.where(surface.mask, np.float32(1e6), surface.scene_depth_m), kernel)

    @property
    def has_spots(self) -> bool:
        return len(self._spots) > 0

    def draw_spots(self, rng: np.random.Generator, count: int, nearer: bool = False) -> np.ndarray:
        """(count, 3) camera-frame points exactly on the plane, uniform over the free area.

        Most of a long table's area is far away and a few pixels high, so `nearer` ones are more even over the image.
        """
        totals = self._cumulative_depth if nearer else self._cumulative_area
        spots = self._spots[np.searchsorted(totals, rng.random(count) * totals[-1])]
        return self._dropped(spots)

    def draw_in_air(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, 3) camera-frame points, uniform over the image and in front of the photo, most of them well back."""
        camera = self.camera
        columns, rows = rng.integers(camera.width, size=count), rng.integers(camera.height, size=count)
        rays = self.rays_through(columns, rows)
        far_m = np.minimum(
            self.surface.scene_depth_m[rows, columns], self.max_distance_m / np.linalg.norm(rays, axis=1)
        )
        return rays * (far_m * rng.uniform(_NEAREST_SHARE**3, 1, count) ** (1 / 3))[:, None]

    def rays_through(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(..., 3) with z = 1."""
        x, y = (columns - self.camera.cx) / self.camera.fx, (rows - self.camera.cy) / self.camera.fy
        return np.stack([x, y, np.ones_like(x)], axis=-1)

    def pixels_of(self, points_m: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
        """The (rows, columns) nearest to (..., 3) points, held inside the image, and which points are in view."""
        in_front = points_m[..., 2] > NEAREST_M
        u, v = np.moveaxis(np.rint(self.camera.project(np.where(in_front[..., None], points_m, 1.0))), -1, 0)
        columns, rows = np.clip(u, 0, self.camera.width - 1), np.clip(v, 0, self.camera.height - 1)
        return (rows.astype(int), columns.astype(int)), in_front & (columns == u) & (rows == v)

    def clear_of_clutter(self, points_m: np.ndarray) -> np.ndarray:
        """(K,) bool for K bodies of (K, N, 3) points. What is out of view is taken to be empty."""
        pixels, in_view = self.pixels_of(points_m)
        behind_m = points_m[..., 2] - self._clutter_front_m[pixels]
        touching = in_view & (behind_m > -CLEARANCE_M) & (behind_m < CLUTTER_THICKNESS_M)
        return ~(touching | (points_m[..., 2] <= NEAREST_M)).any(axis=1)

    def supports(self, points_m: np.ndarray) -> np.ndarray:
        """(K,) bool for K bodies of (K, N, 3) points: whether the surface itself is under all of each."""
        return self.surface.mask[self.pixels_of(self._dropped(points_m))[0]].all(axis=1)

    def _dropped(self, points_m: np.ndarray) -> np.ndarray:
        return points_m - self.surface.height_of(points_m)[..., None] * self.surface.normal
