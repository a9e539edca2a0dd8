"""The pinhole camera: x right, y down, z forward, pixel centres at whole numbers."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Window:
    """A rectangle of pixels. `right` and `bottom` are one past the last."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


@dataclass(frozen=True)
class Camera:
    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def from_matrix(cls, matrix: np.ndarray, width: int, height: int) -> "Camera":
        return cls(float(matrix[0, 0]), float(matrix[1, 1]), float(matrix[0, 2]), float(matrix[1, 2]), width, height)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def resized(self, width: int, height: int) -> "Camera":
        """The camera of the same view at another resolution."""
        sx, sy = width / self.width, height / self.height
        return Camera(self.fx * sx, self.fy * sy, (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5, width, height)

    def cropped(self, window: Window) -> "Camera":
        height, width = window.shape
        return Camera(self.fx, self.fy, self.cx - window.left, self.cy - window.top, width, height)

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """(..., 3) camera-frame points to (..., 2) pixels as (u, v)."""
        return points_m[..., :2] / points_m[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self) -> np.ndarray:
        """(H, W, 3) float32: the direction through each pixel centre, with z = 1."""
        rays = np.ones((self.height, self.width, 3), np.float32)
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = ((np.arange(self.height) - self.cy) / self.fy)[:, None]
        return rays

    def backproject(self, depth_m: np.ndarray) -> np.ndarray:
        """(H, W) z to (H, W, 3) camera-frame points. No depth gives the origin."""
        return self.rays() * depth_m[..., None]
