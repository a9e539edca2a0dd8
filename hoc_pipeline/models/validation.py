"""The one number by which training chooses its weights."""

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.models.solvers import solve

MAX_FRAMES = 256
# The table's own bounds, and a loose one that tells apart models too weak for them.
_BOUNDS_DEG_M = ((5, 0.02), (5, 0.05), (10, 0.05), (15, 0.1), (45, 0.2))


def validation_score(detector: Detector, frames: Frames) -> float:
    """The percentage of frames posed within each bound from sensor depth, averaged over the bounds."""
    chosen = np.sort(derive_rng("validation").permutation(len(frames))[:MAX_FRAMES])
    return 100 * float(np.mean([_bounds_met(detector, frames[int(index)]) for index in chosen]))


def _bounds_met(detector: Detector, frame: Frame) -> float:
    """Judges the best detection that is not of something in the ignored part of the photo."""
    for detection in detector.detect(frame.rgb, frame.sensor_depth, frame.camera):
        if 2 * frame.ignore_mask[detection.window.slices][detection.mask].sum() > detection.mask.sum():
            continue
        solution = solve(detection, frame.camera, "umeyama")
        if solution is None or detection.category != frame.category:
            return 0.0
        turn_deg = rotation_error_deg(solution.rotation[None], frame.rotation[None], np.array([frame.symmetry_deg]))[0]
        shift_m = np.linalg.norm(solution.translation - frame.translation)
        return float(np.mean([turn_deg <= most_deg and shift_m <= most_m for most_deg, most_m in _BOUNDS_DEG_M]))
    return 0.0
