"""The one number by which training chooses its weights."""

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.geometry.boxes import Boxes, solid_rotation_error_deg
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.models.solvers import Solution, solve

MAX_CONTAINERS = 256
_MOST_HIDDEN = 0.9  # of a companion that must be found, as in scoring
# The table's own bounds, and a loose one that tells apart models too weak for them.
_BOUNDS_DEG_M = ((5, 0.02), (5, 0.05), (10, 0.05), (15, 0.1), (45, 0.2))


@small_arrays_on_one_thread()
def validation_score(detector: Detector, frames: Frames) -> float:
    """The percentage of containers posed within each bound from sensor depth, averaged over the bounds."""
    scores: list[float] = []
    for index in derive_rng("validation").permutation(len(frames)):
        scores += _container_scores(detector, frames[int(index)])
        if len(scores) >= MAX_CONTAINERS:
            break
    return 100 * float(np.mean(scores))


def _container_scores(detector: Detector, frame: Frame) -> list[float]:
    """Only as many detections count as there are containers, the surest, so a false one costs a true one its place."""
    main, *companions = frame.containers
    required = [main, *(one for one in companions if one.visible_px and one.occlusion <= _MOST_HIDDEN)]
    ignored = np.any([frame.photo_ignore_mask, *(one.mask for one in companions if one not in required)], axis=0)
    detections = [
        found
        for found in detector.detect(frame.rgb, frame.sensor_depth, frame.camera)
        if 2 * ignored[found.window.slices][found.mask].sum() <= found.mask.sum()
    ]
    scores = [0.0] * len(required)
    for found in detections[: len(required)]:
        if solution := solve(found, frame.camera, "umeyama"):
            met = [_bounds_met(solution, one) * (found.category == one.category) for one in required]
            best = int(np.argmax(met))
            scores[best] = max(scores[best], met[best])
    return scores


def _bounds_met(solution: Solution, container: FrameContainer) -> float:
    found, true = (Boxes(one.rotation[None], one.translation[None], one.size[None]) for one in (solution, container))
    (turn_deg,) = solid_rotation_error_deg(found, true, np.array([container.symmetry_deg]), np.array([container.solid]))
    shift_m = np.linalg.norm(solution.translation - container.translation)
    return float(np.mean([turn_deg <= most_deg and shift_m <= most_m for most_deg, most_m in _BOUNDS_DEG_M]))
