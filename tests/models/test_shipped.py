import json

import pytest
import torch
from click.testing import CliRunner

from hoc_pipeline import load_predictor, open_dataset
from hoc_pipeline.cli.main import main
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.real.scoring import evaluate_set
from hoc_pipeline.evaluation.scores_folder import read_scores
from hoc_pipeline.models.fine_tuning import starting_model
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.shipped import SHIPPED_WEIGHTS
from hoc_pipeline.models.tensor_files import read_tensors
from hoc_pipeline.models.validation import validate
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.setup.dvc_file import dvc_stages
from hoc_pipeline.setup.init import init_workspace
from tests.evaluation.real.painted import write_desk
from tests.models.made_weights import write_first_release_weights

# The least share of each group of development sets that is found. They hold what the docs report, less a margin.
LEAST_RECALL = {("hots",): 0.84, ("ycbv", "posecnn"): 0.75, ("mug_video",): 0.88, ("pointing",): 0.75}
MOST_FALSE_PER_FRAME = {"hots": 0.65, "mug_video": 0.15, "pointing": 0.45}


@pytest.fixture(scope="module")
def predictor():
    return load_predictor(device="cpu")


def test_they_are_small_calibrated_and_saw_no_real_frame(predictor):
    tensors, _ = read_tensors(SHIPPED_WEIGHTS)
    assert SHIPPED_WEIGHTS.stat().st_size < 15e6
    assert {values.dtype for values in tensors.values() if values.is_floating_point()} == {torch.float16}
    assert set(predictor.categories) == {"box", "nonstem", "stem", "bottle", "bowl"}
    assert predictor.detector.calibration.with_depth and not predictor.detector.trained_pictures


def test_they_find_the_containers_in_rendered_frames(predictor, built):
    frames = validate(predictor.detector, open_dataset(built, "train"))
    confidence = predictor.detector.calibration.confidence
    reported = [one for frame in frames for one in frame.verdicts if confidence(one.score, True) >= predictor.cut]
    # These frames are far smaller than those that the weights know.
    assert sum(one.is_right for one in reported) >= 0.6 * sum(len(frame.pose_scores) for frame in frames)
    # A container that is placed over 5 cm off is false too, as a long box seen from its end often is.
    assert sum(one.is_false for one in reported) <= 0.4 * len(frames)


@pytest.mark.slow
@pytest.mark.parametrize("names", LEAST_RECALL, ids="+".join)
def test_they_find_the_containers_in_real_frames(predictor, shared_data, tmp_path, names):
    for name in names:
        evaluate_set(predictor.detector, shared_data / "real" / name, tmp_path / name)
    counts = [read_scores(tmp_path / name).detections for name in names]
    assert sum(own["found"] for own in counts) >= LEAST_RECALL[names] * sum(own["containers"] for own in counts)
    for name, own in zip(names, counts, strict=True):
        assert (own["false_per_frame"] or 0) <= MOST_FALSE_PER_FRAME.get(name, 0)


def test_predict_says_which_weights_it_takes(tmp_path):
    desk = write_desk(tmp_path / "desk")
    for path in desk.glob("*/000[123].png"):
        path.unlink()

    def first_line(folder, *options):
        arguments = ["-C", folder, "predict", desk, "--out", tmp_path / "out", *options]
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output.splitlines()[0]

    assert first_line(tmp_path) == "Weights: shipped, as this folder is not a workspace."
    workspace = init_workspace(tmp_path / "work")
    assert first_line(workspace.root) == "Weights: shipped, as this workspace has none yet."
    with pytest.raises(HocError, match="no trained weights"):
        load_predictor(workspace)
    write_first_release_weights(workspace.weights_file, "crop_net")
    assert first_line(workspace.root) == f"Weights: {workspace.weights_file}"
    assert first_line(workspace.root, "--weights", "shipped") == "Weights: shipped"


def test_training_starts_from_them_by_name_and_dvc_is_not_given_their_path(predictor, tmp_path):
    assert starting_model(TrainParams(start_from="shipped")).config == predictor.detector.config
    plan = plan_workspace(init_workspace(tmp_path, values={"train.start_from": "shipped"}))
    unit = plan.units["model", ""]
    assert not unit.problems and SHIPPED_WEIGHTS in next(iter(unit.found.values())).value.values()
    assert "safetensors" not in json.dumps(dvc_stages(plan))
