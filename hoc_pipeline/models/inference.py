"""From a user's frame to poses, with any detector. Like the detectors' own inference, it needs no PyTorch."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hoc_pipeline.backgrounds.agreement import matched_depth, require_camera_fits
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.depth_watch import DepthWatch
from hoc_pipeline.models.detection import Detection, Detector
from hoc_pipeline.models.solvers import Solver, solve

MIN_CONFIDENCE = 0.3
_MIN_SIDE_PX = 16


@dataclass(frozen=True, eq=False)
class Prediction:
    category: str
    pose: np.ndarray  # (4, 4) object to camera, in metres
    size: np.ndarray  # (3,) metres
    confidence: float  # 0 to 1
    solver: Solver  # "epnp_a" means that size and distance are those of an average container, not measured
    window: Window
    mask: np.ndarray  # bool over `window`
    held: bool | None  # None, as is `hand_mask`, from weights of format 1, which never learnt to tell
    hand_mask: np.ndarray | None  # (H, W) bool: what shows of people at the container or in front of it


@dataclass(frozen=True)
class Predictor:
    detector: Detector
    min_confidence: float = MIN_CONFIDENCE
    depth_is_registered: bool = False  # the caller vouches for it, so it is not checked
    _watches: dict[Camera, DepthWatch] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(self.detector.prior_diagonals_m)

    @small_arrays_on_one_thread()
    def __call__(self, rgb: ArrayLike, depth: ArrayLike | None, intrinsics: ArrayLike) -> list[Prediction]:
        """The containers in one undistorted frame, surest first.

        `rgb` is (H, W, 3) uint8. `depth` is floats in metres, registered to it at any resolution, with 0 or NaN for
        none; or None. `intrinsics` is the colour image's 3x3 camera matrix.
        """
        image = _checked_rgb(np.asarray(rgb))
        camera = _checked_camera(np.asarray(intrinsics), image)
        if depth is None:
            return self._predictions(image, None, camera)
        depth_m = _checked_depth(np.asarray(depth), camera)
        watch = self._watches.setdefault(camera, DepthWatch(self.depth_is_registered))
        watch.check_frame(image, depth_m)
        predictions, priors_m = self._predictions(image, depth_m, camera), self.detector.prior_diagonals_m
        measured = (found for found in predictions if found.solver == "umeyama")
        watch.check_sizes(depth_m, [(found.category, found.size, priors_m[found.category]) for found in measured])
        return predictions

    def _predictions(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Prediction]:
        sure = (found for found in self.detector.detect(rgb, depth_m, camera) if found.score >= self.min_confidence)
        return [prediction for found in sure if (prediction := _solved(found, camera))]


def _solved(found: Detection, camera: Camera) -> Prediction | None:
    solvers: tuple[Solver, ...] = ("umeyama", "epnp_a")  # the first gives None without depth
    for solver in solvers:
        if solution := solve(found, camera, solver):
            return Prediction(
                category=found.category,
                pose=pose_matrix(solution.rotation, solution.translation),
                size=solution.size,
                confidence=found.score,
                solver=solver,
                window=found.window,
                mask=found.mask,
                held=found.held,
                hand_mask=_hand_mask(found, camera),
            )
    return None


def _hand_mask(found: Detection, camera: Camera) -> np.ndarray | None:
    if found.hand is None:
        return None
    window, pixels = found.hand
    mask = np.zeros(camera.shape, bool)
    mask[window.slices] = pixels
    mask[found.window.slices] &= ~found.mask
    return mask


def _checked_rgb(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or min(rgb.shape[:2]) < _MIN_SIDE_PX:
        raise HocError(f"rgb: got {rgb.shape} {rgb.dtype}. Give (H, W, 3) uint8, {_MIN_SIDE_PX} pixels or more a side.")
    return np.ascontiguousarray(rgb)


def _checked_camera(matrix: np.ndarray, rgb: np.ndarray) -> Camera:
    is_matrix = matrix.shape == (3, 3) and matrix.dtype.kind in "fiu" and np.isfinite(matrix).all()
    if not is_matrix or not np.allclose([*matrix[2], matrix[1, 0], matrix[0, 1]], [0, 0, 1, 0, 0], atol=1e-3):
        raise HocError("intrinsics: give the 3x3 matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels.")
    camera = Camera.from_matrix(matrix, rgb.shape[1], rgb.shape[0])
    require_camera_fits(camera)
    return camera


def _checked_depth(depth: np.ndarray, camera: Camera) -> np.ndarray:
    if depth.dtype.kind != "f":
        raise HocError(f"depth: got {depth.dtype}. Give floats in metres, such as `depth * 0.001` for millimetres.")
    return matched_depth(np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32), camera)
