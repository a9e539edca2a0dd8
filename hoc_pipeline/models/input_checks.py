"""Checking the frames that a user's program hands over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hoc_pipeline.backgrounds.agreement import matched_depth, require_camera_fits
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.depth_checks import DepthChecker
from hoc_pipeline.models.prediction import Prediction

_MIN_SIDE_PX = 16


@dataclass(frozen=True)
class InputChecker:
    depth_is_registered: bool
    _depth_checkers: dict[Camera, DepthChecker] = field(default_factory=dict)

    def checked(
        self, rgb: ArrayLike, depth: ArrayLike | None, intrinsics: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray | None, Camera]:
        """The frame as a `Detector` takes it."""
        image = _checked_rgb(np.asarray(rgb))
        camera = _checked_camera(np.asarray(intrinsics), image)
        if depth is None:
            return image, None, camera
        depth_m = _checked_depth(np.asarray(depth), camera)
        self._depth_checkers.setdefault(camera, DepthChecker(self.depth_is_registered)).check_frame(image, depth_m)
        return image, depth_m, camera

    def check_sizes(
        self,
        depth_m: np.ndarray | None,
        camera: Camera,
        predictions: Sequence[Prediction],
        prior_diagonals_m: Mapping[str, float],
    ) -> None:
        """What was found in a checked frame may put its depth's unit in doubt."""
        if depth_m is not None:
            measured = (found for found in predictions if found.solver == "umeyama")
            sizes = [(found.category, found.size, prior_diagonals_m[found.category]) for found in measured]
            self._depth_checkers[camera].check_sizes(depth_m, sizes)


def _checked_rgb(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or min(rgb.shape[:2]) < _MIN_SIDE_PX:
        raise HocError(f"rgb: got {rgb.shape} {rgb.dtype}. Give (H, W, 3) uint8, {_MIN_SIDE_PX} pixels or more a side.")
    return np.ascontiguousarray(rgb)


def _checked_camera(matrix: np.ndarray, rgb: np.ndarray) -> Camera:
    is_matrix = matrix.shape == (3, 3) and matrix.dtype.kind in "fiu" and np.isfinite(matrix).all()
    if not is_matrix or max(abs(matrix[2] - (0, 0, 1)).max(), abs(matrix[1, 0]), abs(matrix[0, 1])) > 1e-3:
        raise HocError("intrinsics: give the 3x3 matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels.")
    camera = Camera.from_matrix(matrix, rgb.shape[1], rgb.shape[0])
    require_camera_fits(camera)
    return camera


def _checked_depth(depth: np.ndarray, camera: Camera) -> np.ndarray:
    if depth.dtype.kind != "f":
        raise HocError(f"depth: got {depth.dtype}. Give floats in metres, such as `depth * 0.001` for millimetres.")
    depth_m = np.fmax(depth, 0, out=np.empty(depth.shape, np.float32))  # which takes NaN to 0 too
    depth_m[np.isinf(depth_m)] = 0
    return matched_depth(depth_m, camera)
