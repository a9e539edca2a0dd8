"""From a user's frame to poses, with any detector. Like the detectors' own inference, it needs no PyTorch."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hoc_pipeline.backgrounds.agreement import (
    matched_depth,
    require_camera_fits,
    require_depth_fits,
    require_depth_unit,
)
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.detection import Detection, Detector
from hoc_pipeline.models.solvers import Solver, solve

MIN_CONFIDENCE = 0.3
_MIN_SIDE_PX = 16
_MAX_TYPICAL_DEPTH_M = 50.0  # a median beyond this is millimetres
# A container that is both this many times its category's mean size and this long puts the depth's unit in doubt.
_OUTSIZE_FACTOR, _OUTSIZE_M = 2.0, 0.4

# A camera, the shape of its depth, and the octave of its median, which a change of unit moves.
_Setup = tuple[Camera, tuple[int, ...], int]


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
    # The checks of depth take milliseconds, and a setup that has passed one is not asked again.
    _fitting: set[_Setup] = field(default_factory=set, init=False, repr=False, compare=False)
    _rightly_scaled: set[_Setup] = field(default_factory=set, init=False, repr=False, compare=False)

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
        depth_m = None if depth is None else _checked_depth(np.asarray(depth), camera)
        if depth is None or depth_m is None or not (typical_m := _typical_depth_m(depth_m)):
            return self._predictions(image, depth_m, camera)
        setup = camera, np.shape(depth), round(np.log2(typical_m))
        if setup not in self._fitting:
            require_depth_fits(image, depth_m, camera)
            self._fitting.add(setup)
        predictions = self._predictions(image, depth_m, camera)
        if setup not in self._rightly_scaled and (measured := [p for p in predictions if p.solver == "umeyama"]):
            self._require_usual_sizes(measured, depth_m)
            self._rightly_scaled.add(setup)
        return predictions

    def _predictions(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Prediction]:
        sure = (found for found in self.detector.detect(rgb, depth_m, camera) if found.score >= self.min_confidence)
        return [prediction for found in sure if (prediction := _solved(found, camera))]

    def _require_usual_sizes(self, measured: list[Prediction], depth_m: np.ndarray) -> None:
        priors_m = self.detector.prior_diagonals_m
        if all(
            found.size.max() > _OUTSIZE_M and np.linalg.norm(found.size) > _OUTSIZE_FACTOR * priors_m[found.category]
            for found in measured
        ):
            surest = measured[0]
            require_depth_unit(depth_m, doubt=f"a {surest.category} comes out {100 * surest.size.max():.0f} cm long")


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


def _typical_depth_m(depth_m: np.ndarray) -> float:
    """0 where nothing was measured."""
    sample = depth_m[::8, ::8]
    typical = float(np.median(sample[sample > 0])) if sample.any() else 0.0
    if typical > _MAX_TYPICAL_DEPTH_M:
        raise HocError(f"depth: its median is {typical:g}, which is not metres. Multiply millimetres by 0.001.")
    return typical
