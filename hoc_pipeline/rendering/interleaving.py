"""Soft light from a ray or two at each point: the 16 points of a 4 x 4 tile cast different rays, and pool them.

Any tile-sized neighbourhood holds each ray once, so what is pooled has no noise to remove.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from hoc_pipeline.geometry.pose import frame_with_z

# Neighbours get rays that lie far apart, so that a tile which an edge cuts short is still a fair sample.
_TILE = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
_TAPS = ((-2, 0.5), (-1, 1.0), (1, 1.0), (2, 0.5))  # with the point's own, one tile's width
_GOLDEN_ANGLE_RAD = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True, eq=False)
class Lattice:
    """N of the points of a regular grid over the image. Directions are (3, N), a coordinate to a row."""

    rows: np.ndarray
    columns: np.ndarray
    depth_m: np.ndarray
    same_surface_m: np.ndarray | float  # neighbours whose depths differ by more do not pool

    def towards_light(self, towards: np.ndarray, radius_rad: float, turn: int = 0, turns: int = 1) -> np.ndarray:
        """Rays to a disc of light around the (3, N) or (3, 1) unit directions; the `turn`th of `turns` for each."""
        across = frame_with_z(towards.mean(axis=1, dtype=float))[:, :2] @ _disc(_TILE.size * turns) * np.tan(radius_rad)
        return towards + across.astype(np.float32).take(self._slots * turns + turn, axis=1)

    def towards_sky(self, normals: np.ndarray, turn: int = 0, turns: int = 1) -> np.ndarray:
        """Unit rays over the hemispheres of (3, N) normals, as dense as the light is that they bring."""
        rays = normals + _sphere(_TILE.size * turns).take(self._slots * turns + turn, axis=1)
        return rays / np.sqrt(np.maximum((rays * rays).sum(axis=0), np.float32(1e-9)))

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """(C, N) values, each summed with its neighbours' on the same surface. Only ratios of these mean anything."""
        values = np.ascontiguousarray(values.T)
        for taps in self._neighbours:
            values = sum((values.take(index, axis=0) * weight[:, None] for index, weight in taps), values)
        return values.T

    @cached_property
    def _slots(self) -> np.ndarray:
        return _TILE[self.rows % 4, self.columns % 4]

    @cached_property
    def _neighbours(self) -> list[list[tuple[np.ndarray, np.ndarray]]]:
        """Along rows and then along columns, for each tap: (N,) indices and weights."""
        width = self.columns.max() + 5
        places = (self.rows + 2) * width + self.columns + 2
        indices = np.full((self.rows.max() + 5) * width, -1)
        indices[places] = np.arange(len(places))

        def tap(offset: int, weight: float) -> tuple[np.ndarray, np.ndarray]:
            index = indices[places + offset]
            alike = (index >= 0) & (np.abs(self.depth_m[index] - self.depth_m) < self.same_surface_m)
            return index, alike * np.float32(weight)

        return [[tap(steps * stride, weight) for steps, weight in _TAPS] for stride in (1, width)]


@cache
def _disc(count: int) -> np.ndarray:
    """(2, count) points spread evenly over the unit disc."""
    index = np.arange(count)
    angle = index * _GOLDEN_ANGLE_RAD
    return np.sqrt((index + 0.5) / count) * np.stack([np.cos(angle), np.sin(angle)])


@cache
def _sphere(count: int) -> np.ndarray:
    """(3, count) float32 points spread evenly over the unit sphere, by the disc's equal-area map."""
    x, y = _disc(count)
    squared = x * x + y * y
    return np.stack([2 * x * np.sqrt(1 - squared), 1 - 2 * squared, 2 * y * np.sqrt(1 - squared)]).astype(np.float32)
