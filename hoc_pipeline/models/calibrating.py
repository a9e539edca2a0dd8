"""Fitting a model's confidence and its default cut on validation frames."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from hoc_pipeline.models.calibration import HIGHEST_HEAT, LOWEST_HEAT, Calibration, PlattCurve, log_odds
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.models.tensor_files import read_tensors, write_tensors
from hoc_pipeline.models.validation import ValidatedFrame, Verdict, validate
from hoc_pipeline.models.weights import load_detector

MOST_CONTAINERS = 2048
# A fifth of what a robot can bear: validation frames are in the training rooms, whose clutter the model has learnt.
FALSE_PER_FRAME = 0.02
# A detection with odds over 7 to 3 is always reported, and one with odds under 1 to 9 never.
LOWEST_CUT, HIGHEST_CUT = 0.1, 0.7
_FEWEST_FRAMES = 10
_SHARE_WITHOUT_DEPTH = 0.25  # of the containers: those frames are predicted for this alone
_UNCHANGED = PlattCurve(1, 0)
_PRIOR_SPREAD = np.array([1.0, 2.0])  # of the slope and the bias, so that a few detections move a curve little
_LEAST_SLOPE = 0.1
_UNPROPOSED_SHARE = 0.02  # of the right detections, given up so that a frame takes fewer looks


def recalibrate(weights: Path, frames: Frames, containers: int = MOST_CONTAINERS) -> Calibration:
    """Fits the calibration in a weights file again. Its tensors stay as they are."""
    calibration = calibrate(load_detector(weights), frames, containers)
    tensors, header = read_tensors(weights)
    write_tensors(weights, tensors, header | {"config": header["config"] | {"calibration": asdict(calibration)}})
    return calibration


def calibrate(detector: Detector, frames: Frames, containers: int, done: Sequence[ValidatedFrame] = ()) -> Calibration:
    """`done` is what `validate` has already given for this detector. Too few frames leave it uncalibrated."""
    if len(frames) < _FEWEST_FRAMES:
        return Calibration()
    sensed = validate(detector, frames, containers, done=done)
    unsensed = validate(detector, frames, round(_SHARE_WITHOUT_DEPTH * containers), with_depth=False)
    verdicts = [verdict for frame in (*sensed, *unsensed) for verdict in frame.verdicts]
    with_depth = fitted_curve([verdict for verdict in verdicts if verdict.has_depth], _UNCHANGED)
    without_depth = fitted_curve([verdict for verdict in verdicts if not verdict.has_depth], with_depth)
    confidence = Calibration(with_depth, without_depth).confidence
    false = [confidence(one.score, one.has_depth) for frame in sensed for one in frame.verdicts if one.is_false]
    return Calibration(with_depth, without_depth, lowest_cut(false, len(sensed)), least_heat(verdicts))


def least_heat(verdicts: Sequence[Verdict]) -> float:
    """A briefly trained finder marks many containers faintly. For a surer one, faint marks only cost time."""
    heats = [verdict.heat for verdict in verdicts if verdict.is_right] or [LOWEST_HEAT]
    return round(float(np.clip(np.quantile(heats, _UNPROPOSED_SHARE), LOWEST_HEAT, HIGHEST_HEAT)), 2)


def fitted_curve(verdicts: Sequence[Verdict], prior: PlattCurve) -> PlattCurve:
    """Logistic regression, with a Gaussian prior around another curve."""
    inputs = np.reshape([(log_odds(verdict.score), 1) for verdict in verdicts], (-1, 2))
    signs = np.where([verdict.is_right for verdict in verdicts], 1, -1)

    def cost(curve: np.ndarray) -> float:
        return np.logaddexp(0, -signs * (inputs @ curve)).sum() + (((curve - prior) / _PRIOR_SPREAD) ** 2).sum() / 2

    return PlattCurve(*minimize(cost, prior, bounds=[(_LEAST_SLOPE, None), (None, None)]).x.round(3).tolist())


def lowest_cut(false_confidences: Sequence[float], frames: int) -> float:
    """The lowest, in hundredths, that keeps false detections within `FALSE_PER_FRAME`.

    Containers score lower on a real camera than on renders, so the cut goes as low as that limit allows, rather than
    where recall on renders is best.
    """
    cuts = np.arange(round(100 * LOWEST_CUT), round(100 * HIGHEST_CUT)) / 100
    within = (cut for cut in cuts if np.count_nonzero(np.array(false_confidences) >= cut) <= FALSE_PER_FRAME * frames)
    return float(next(within, HIGHEST_CUT))
