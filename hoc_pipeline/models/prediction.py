"""What a user gets for one container, and how a detection becomes that."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.models.detection import Detection
from hoc_pipeline.models.solvers import Solver, solve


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
    track: int | None = None  # from a tracker: a number, from 1, that stays with the container
    velocity: np.ndarray | None = None  # from a tracker: (3,) m/s of the centre, in the camera frame


def prediction_of(found: Detection, camera: Camera) -> Prediction | None:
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
