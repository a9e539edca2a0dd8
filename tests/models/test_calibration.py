from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hoc_pipeline.evaluation.matching import compare
from hoc_pipeline.evaluation.outcomes import calibration_error
from hoc_pipeline.evaluation.predictions import predict_split
from hoc_pipeline.evaluation.records import PoseRecord, read_predictions
from hoc_pipeline.models import calibrating
from hoc_pipeline.models.calibrating import calibrate, fitted_curve, least_heat, lowest_cut, recalibrate
from hoc_pipeline.models.calibration import Calibration, PlattCurve
from hoc_pipeline.models.crop_net.inference.settings import settings_for
from hoc_pipeline.models.inference import Predictor
from hoc_pipeline.models.tensor_files import read_tensors
from hoc_pipeline.models.validation import Verdict, validate
from hoc_pipeline.models.weights import load_detector
from tests.evaluation.analytic_frames import FrameList
from tests.models.made_weights import write_first_release_weights
from tests.models.test_predict import FRAME, Knowing, true_detection

FITTED = Calibration(PlattCurve(1, -1), PlattCurve(1, -3), 0.4)  # takes 0.9 to 0.768 and 0.309
IMAGES = FRAME.rgb, FRAME.depth, FRAME.intrinsics


@dataclass
class Modest:
    """Right about the container at a low score, and sees it again 30 pixels to the side at a lower one."""

    calls: list = field(default_factory=list)

    def detect(self, rgb, depth_m, camera):
        self.calls.append(depth_m is not None)
        found = true_detection(depth_m)
        return [replace(found, score=0.2), replace(found, score=0.1, pixels=found.pixels + np.array([30, 0]))]


def test_the_curve_that_made_the_data_is_found_again():
    rng, true = np.random.default_rng(0), PlattCurve(2.5, 1)
    verdicts = [Verdict(score, True, rng.random() < true.probability(score), False) for score in rng.random(4000)]
    assert fitted_curve(verdicts, PlattCurve(1, 0)) == pytest.approx(true, abs=0.2)
    assert fitted_curve([], true) == true


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), max_size=12))
def test_any_few_detections_give_a_rising_curve(detections):
    curve = fitted_curve([Verdict(score, True, right, not right) for score, right in detections], PlattCurve(1, 0))
    assert 0 <= curve.probability(0) < curve.probability(0.4) < curve.probability(0.6) <= curve.probability(1) <= 1


def test_the_cut_is_the_lowest_that_lets_one_false_detection_through_in_fifty_frames():
    false = [0.9, 0.4, 0.305, 0.2, 0.15]
    assert [lowest_cut(false, frames) for frames in (25, 50, 100, 150, 250)] == [0.7, 0.41, 0.31, 0.21, 0.1]


def test_without_depth_only_the_line_of_sight_is_judged():
    """`Knowing` takes the container for half as large again as it is, so without depth it is far too distant."""
    for with_depth in (True, False):
        (frame,) = validate(Knowing(), FrameList([FRAME]), with_depth=with_depth)
        assert frame.verdicts == [Verdict(0.9, with_depth, is_right=True, is_false=False)]


def test_a_wrong_category_is_not_false_but_a_second_sighting_is():
    found = true_detection(FRAME.depth)
    (frame,) = validate(Knowing((replace(found, category="stem"), found)), FrameList([FRAME]))
    assert [(one.is_right, one.is_false) for one in frame.verdicts] == [(False, False), (True, False), (False, True)]


def test_calibration_tells_right_from_false_and_goes_on_from_the_last_validation():
    frames, detector = FrameList([FRAME] * 40), Modest()
    calibration = calibrate(detector, frames, 40, validate(detector, frames, 30))
    assert (detector.calls.count(True), detector.calls.count(False)) == (40, 10)
    assert calibration == calibrate(Modest(), frames, 40)
    assert calibration.confidence(0.1, True) < calibration.min_confidence < calibration.confidence(0.2, True)


@pytest.mark.parametrize("count", [0, 3])
def test_too_few_frames_leave_the_scores_as_they_are(count):
    calibration = calibrate(Modest(), FrameList([FRAME] * count), 40)
    assert (calibration.confidence(0.123, True), calibration.min_confidence) == (0.123, 0.3)


def test_the_predictor_the_tracker_and_scoring_give_the_same_confidence_and_cut(tmp_path):
    predictor = Predictor(Knowing(calibration=FITTED))
    summary = predict_split(predictor.detector, FrameList([FRAME]), tmp_path)
    confidences = [
        predictor(*IMAGES)[0].confidence,
        predictor.tracker()(*IMAGES, 0)[0].confidence,
        read_predictions(tmp_path / "sensor_umeyama.jsonl")[0].score,
    ]
    assert confidences == pytest.approx([0.768] * 3, abs=0.001)
    assert summary["min_confidence"] == predictor.cut == 0.4
    no_depth = FRAME.rgb, None, FRAME.intrinsics
    assert predictor(*no_depth) == predictor.tracker()(*no_depth, 0) == []
    assert replace(predictor, min_confidence=0)(*no_depth)[0].confidence == pytest.approx(0.309, abs=0.001)


def test_fitting_again_changes_only_the_calibration_in_a_weights_file(tmp_path, monkeypatch):
    path = write_first_release_weights(tmp_path / "weights", "crop_net")
    tensors, header = read_tensors(path)
    assert load_detector(path).calibration == Calibration()
    monkeypatch.setattr(calibrating, "calibrate", lambda *_: FITTED)
    recalibrate(path, FrameList([]))
    assert load_detector(path).calibration == FITTED == Calibration.from_json(asdict(FITTED))
    new_tensors, new_header = read_tensors(path)
    assert all(values.equal(new_tensors[name]) for name, values in tensors.items())
    assert new_header | {"config": None} == header | {"config": None}


def test_calibration_error_is_the_gap_between_confidence_and_the_share_that_is_right():
    def record(frame, score=None):
        return PoseRecord(str(frame), "box", np.eye(3), np.array([0, 0, 1.0]), np.full(3, 0.1), score)

    def error(*scores):
        predictions = [record(frame, score) for frame, score in enumerate(scores)]
        return calibration_error(compare([record(frame) for frame in range(3)], predictions, "exact"))

    assert [error(*[0.75] * 4), error(*[0.95] * 4), error(0.5, 0.5, 0.5, 0.9), error()] == [0, 20, 60, None]


@pytest.mark.parametrize(("faintest", "expected"), [(0.1, 0.2), (0.25, 0.25), (0.6, 0.3)])
def test_the_search_looks_at_marks_as_faint_as_those_of_right_detections(faintest, expected):
    verdicts = [Verdict(0.5, True, True, False, heat) for heat in [0.01] + [faintest] * 9 + [0.9] * 90]
    false = [Verdict(0.5, True, False, True, 0.05)] * 100
    stored = {"least_heat": least_heat(verdicts + false)}
    assert settings_for({"crop_backbone": True, "calibration": stored}).least_heat == expected


def test_weights_that_were_calibrated_without_a_least_heat_keep_theirs():
    settings = settings_for({"crop_backbone": True, "calibration": {"min_confidence": 0.7}})
    assert (settings.least_heat, settings.least_objectness) == pytest.approx((0.3, 0.35))
