"""Poses from single frames, for a robot's own program."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import Category
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.solvers import Solver, solve
from hoc_pipeline.models.weights import load_detector
from hoc_pipeline.storage.workspace import Workspace

MIN_CONFIDENCE = 0.3
_MIN_SIDE_PX = 16
_MAX_TYPICAL_DEPTH_M = 50.0  # a median beyond this is millimetres
_FOCAL_RANGE = (0.1, 100.0)  # in image widths: from 157 degrees across to half a degree


@dataclass(frozen=True, eq=False)
class Prediction:
    category: Category
    pose: np.ndarray  # (4, 4) object to camera, in metres
    size: np.ndarray  # (3,) metres
    confidence: float  # 0 to 1
    solver: Solver  # "epnp_a" means that size and distance are those of an average container, not measured
    window: Window
    mask: np.ndarray  # bool over `window`


@dataclass(frozen=True)
class Predictor:
    detector: Detector
    min_confidence: float = MIN_CONFIDENCE

    @small_arrays_on_one_thread()
    def __call__(self, rgb: ArrayLike, depth: ArrayLike | None, intrinsics: ArrayLike) -> list[Prediction]:
        """The containers in one undistorted frame, surest first.

        `rgb` is (H, W, 3) uint8. `depth` is (H, W) floats in metres, aligned to it, with 0 or NaN for none; or None.
        `intrinsics` is the 3x3 camera matrix.
        """
        image = _checked_rgb(np.asarray(rgb))
        camera = _checked_camera(np.asarray(intrinsics), image)
        depth_m = None if depth is None else _checked_depth(np.asarray(depth), camera)
        predictions = []
        for found in self.detector.detect(image, depth_m, camera):
            if found.score < self.min_confidence:
                continue
            solvers: tuple[Solver, ...] = ("umeyama", "epnp_a")  # the first gives None without depth
            for solver in solvers:
                if solution := solve(found, camera, solver):
                    pose = pose_matrix(solution.rotation, solution.translation)
                    predictions.append(
                        Prediction(found.category, pose, solution.size, found.score, solver, found.window, found.mask)
                    )
                    break
        return predictions


def load_predictor(
    source: Workspace | Path | str, device: torch.device | str | None = None, min_confidence: float = MIN_CONFIDENCE
) -> Predictor:
    """The predictor of a trained workspace, or of a weights file."""
    path = source.root if isinstance(source, Workspace) else Path(source)
    if path.is_dir():
        path = Workspace(path).weights_file
        if not path.is_file():
            raise HocError(f"{path}: no trained weights. Run `hoc build train`, or `dvc pull`.")
    return Predictor(load_detector(path, device), min_confidence)


def _checked_rgb(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or min(rgb.shape[:2]) < _MIN_SIDE_PX:
        raise HocError(f"rgb: got {rgb.shape} {rgb.dtype}. Give (H, W, 3) uint8, {_MIN_SIDE_PX} pixels or more a side.")
    return np.ascontiguousarray(rgb)


def _checked_camera(matrix: np.ndarray, rgb: np.ndarray) -> Camera:
    height, width = rgb.shape[:2]
    is_matrix = matrix.shape == (3, 3) and matrix.dtype.kind in "fiu" and np.isfinite(matrix).all()
    if not is_matrix or not np.allclose([*matrix[2], matrix[1, 0], matrix[0, 1]], [0, 0, 1, 0, 0], atol=1e-3):
        raise HocError("intrinsics: give the 3x3 matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels.")
    camera = Camera.from_matrix(matrix, width, height)
    focal_fits = all(_FOCAL_RANGE[0] <= focal / width <= _FOCAL_RANGE[1] for focal in (camera.fx, camera.fy))
    if not (focal_fits and 0 <= camera.cx < width and 0 <= camera.cy < height):
        raise HocError(
            f"intrinsics: fx {camera.fx:g}, fy {camera.fy:g} and centre ({camera.cx:g}, {camera.cy:g}) do not fit a "
            f"{width}x{height} image. Give them in pixels at this resolution."
        )
    return camera


def _checked_depth(depth: np.ndarray, camera: Camera) -> np.ndarray:
    if depth.shape != camera.shape:
        raise HocError(f"depth: its shape is {depth.shape}, but rgb's is {camera.shape}. Align it to the colour image.")
    if depth.dtype.kind != "f":
        raise HocError(f"depth: got {depth.dtype}. Give floats in metres, such as `depth * 0.001` for millimetres.")
    depth_m = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32)
    sample = depth_m[::8, ::8]
    if sample.any() and (typical := np.median(sample[sample > 0])) > _MAX_TYPICAL_DEPTH_M:
        raise HocError(f"depth: its median is {typical:g}, which is not metres. Multiply millimetres by 0.001.")
    return depth_m
