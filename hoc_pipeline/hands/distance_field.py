"""Signed distance to a container, on a grid, quick enough to ask at every step of a fit."""

import itertools

import numpy as np
from scipy import ndimage

from hoc_pipeline.hands.rig import BALL_RADIUS_M
from hoc_pipeline.hands.solid import Solid

VOXEL_M = 0.003
MAX_VOXELS = 1_000_000
MARGIN_VOXELS = 5
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


class DistanceField:
    """Exact at the nodes around one ball's radius from the surface, which is where a fit ends up; rough elsewhere."""

    def __init__(self, solid: Solid) -> None:
        extent = (solid.high - solid.low).astype(float)
        self.voxel_m = max(VOXEL_M, float(np.cbrt(extent.prod() / MAX_VOXELS)))
        self.shape = np.ceil(extent / self.voxel_m).astype(int) + 2 * MARGIN_VOXELS + 1
        self.origin = (solid.low + solid.high) / 2 - (self.shape - 1) * self.voxel_m / 2

        walled = self._walled_in(solid) if solid.filled else np.zeros(self.shape, bool)
        filled = walled.copy()
        filled[tuple(np.rint((solid.samples - self.origin) / self.voxel_m).astype(int).T)] = True
        outside_m = ndimage.distance_transform_edt(~filled, sampling=self.voxel_m)
        values = outside_m - np.maximum(ndimage.distance_transform_cdt(filled) - 1, 0) * self.voxel_m
        band = ~walled & (outside_m < BALL_RADIUS_M + 1.5 * self.voxel_m)
        exact_m = solid.distances(self.origin + np.argwhere(band) * self.voxel_m)
        # Over an opening the nearest triangle is far away, and the lid that keeps fingers out is the grid's.
        values[band] = np.minimum(exact_m, outside_m[band] + 0.9 * self.voxel_m)
        self.values = values.ravel()
        self.strides = np.array([self.shape[1] * self.shape[2], self.shape[2], 1])

    def _walled_in(self, solid: Solid) -> np.ndarray:
        """(X, Y, Z) bool: nodes with the container on at least three of their four level sides."""
        ticks = [start + np.arange(count) * self.voxel_m for start, count in zip(self.origin, self.shape, strict=True)]
        walls = np.zeros(self.shape, np.int8)
        for axis, sign in itertools.product((0, 1), (1, -1)):
            start = ticks[axis][0 if sign > 0 else -1]
            face = [np.array([start]) if other == axis else ticks[other] for other in range(3)]
            origins = np.stack(np.meshgrid(*face, indexing="ij"), axis=-1)
            first_hit = solid.triangles.cast(origins, sign * np.eye(3)[axis])["t_hit"]
            walls += np.abs(ticks[axis] - start).reshape(-1, *[1] * (2 - axis)) > first_hit
        return walls >= 3

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) points to their (N,) distances, negative inside, and the (N, 3) gradients."""
        places = (points - self.origin) / self.voxel_m
        inside = np.clip(places, 0, self.shape - 1.001)
        cells = inside.astype(int)
        x, y, z = (inside - cells).T
        corners = self.values[(_CORNERS @ self.strides)[:, None] + cells @ self.strides].reshape(2, 2, 2, -1)
        along_x = corners[1] - corners[0]
        square = corners[0] + x * along_x
        along_y = square[1] - square[0]
        line = square[0] + y * along_y
        along_x = along_x[0] + y * (along_x[1] - along_x[0])
        slopes = [along_x[0] + z * (along_x[1] - along_x[0]), along_y[0] + z * (along_y[1] - along_y[0])]
        gradients = np.stack([*slopes, line[1] - line[0]], axis=1) / self.voxel_m
        distances = line[0] + z * (line[1] - line[0])

        # Beyond the grid, measure to the surface point that the grid's edge is nearest to.
        beyond = np.flatnonzero((places != inside).any(axis=1))
        offsets = (places - inside)[beyond] * self.voxel_m + gradients[beyond] * distances[beyond, None]
        distances[beyond] = np.linalg.norm(offsets, axis=1)
        gradients[beyond] = offsets / distances[beyond, None]
        return distances, gradients
