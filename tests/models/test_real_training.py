import json
import shutil

import numpy as np
import pytest
import torch

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.closing import closing_tables
from hoc_pipeline.evaluation.real.scoring import evaluate_set
from hoc_pipeline.evaluation.real.training import open_for_training
from hoc_pipeline.evaluation.scores_folder import read_scores
from hoc_pipeline.models import training
from hoc_pipeline.models.crop_net.blocks import as_tensors
from hoc_pipeline.models.crop_net.examples.crop_examples import UNKNOWN
from hoc_pipeline.models.crop_net.examples.piece_cache import PieceCache
from hoc_pipeline.models.crop_net.examples.props import Props
from hoc_pipeline.models.crop_net.examples.real_examples import RealExamples
from hoc_pipeline.models.crop_net.examples.real_scenes import stored_scenes
from hoc_pipeline.models.crop_net.inference.crops import CROP_PX, crop_camera
from hoc_pipeline.models.crop_net.inference.networks import batched
from hoc_pipeline.models.crop_net.inference.pose_code import decode
from hoc_pipeline.models.crop_net.inference.proposals import CELL_PX
from hoc_pipeline.models.crop_net.model import CropNet
from hoc_pipeline.models.weights import load_detector
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.storage.stamps import Stamp, write_stamp
from tests.evaluation.real.painted import CENTRE, ROTATION, SIZE, TRANSLATION, ColourReader, write_desk, write_truths
from tests.models.block_frames import TINY, blocks
from tests.workspaces import set_params

PRIORS_M = dict.fromkeys(("box", "nonstem", "stem"), 0.2)
POSE = CENTRE | {"rotation": ROTATION.tolist(), "size": SIZE.tolist(), "held": True}
NONE = len(PRIORS_M)


def desk_of(folder, truth, settings="use: train"):
    """The block is black-backed, and has that truth in each frame."""
    write_truths(write_desk(folder), *(truth | {"frame": number} for number in range(4)))
    (folder / "real.yaml").write_text(settings)
    return folder


def drawn(tmp_path, truth, settings="use: train", count=40):
    """Crops and patches as they are before a camera's faults."""
    real, _ = open_for_training([desk_of(tmp_path / "desk", truth, settings)], PRIORS_M, "")
    props, rng = Props(PieceCache.create(blocks(3), tmp_path / "pieces"), 0), np.random.default_rng(0)
    props.captured = lambda canvas, *_: (canvas.rgb, canvas.depth_m)
    examples = RealExamples(stored_scenes(real, PRIORS_M, None, tmp_path / "real"))
    return [examples.crop(props, rng) for _ in range(count)], [examples.patch(props, rng) for _ in range(count // 4)]


def on_block(example):
    return (example["depth_m"] > 0) & (example["rgb"].min(axis=2) > 20) & (np.ptp(example["rgb"], axis=2) > 0)


def test_a_posed_truth_gives_a_box_that_holds_the_points_of_its_crop(tmp_path):
    crops, _ = drawn(tmp_path, POSE | {"symmetry_deg": 360})
    positives = [crop for crop in crops if crop["category"] == 0]
    assert len(positives) > 15
    for crop in positives:
        assert crop["knows_pose"] and crop["knows_held"] and crop["held"] and not crop["knows_maps"]
        rotation, extents = decode(crop["codes"][0], has_faces=True)
        centre = np.append(crop["centre"] * crop["tan_half"], 1) * crop["distance_m"]
        points = crop_camera(float(crop["tan_half"])).backproject(crop["depth_m"])[on_block(crop)]
        to_face = np.abs((points - centre) @ rotation / (extents * np.exp(crop["log_diagonal"]) / 2)).max(axis=1)
        assert np.median(to_face) == pytest.approx(1, abs=0.06)


def test_a_centre_teaches_the_place_and_category_and_a_complete_set_teaches_the_rest_as_none(tmp_path):
    crops, patches = drawn(tmp_path, CENTRE)
    assert {0, NONE} <= {int(crop["category"]) for crop in crops} <= {0, NONE, UNKNOWN}
    for crop in crops:
        assert not (crop["knows_pose"] or crop["knows_held"] or crop["knows_maps"])
        u, v = ((crop["centre"] + 1) * CROP_PX / 2).astype(int).clip(0, CROP_PX - 1)
        assert crop["category"] == UNKNOWN or on_block(crop)[v, u] == (crop["category"] == 0)
    assert any(patch["heat"].any() for patch in patches)
    for patch in patches:
        block = on_block(patch)[::CELL_PX, ::CELL_PX]
        assert block[patch["heat"] == 1].all() and not patch["sized"].any()
        assert (patch["heat"][block & patch["counts"]] > 0.1).all() and patch["counts"].mean() > 0.1


def test_an_incomplete_set_teaches_nothing_as_none(tmp_path):
    crops, patches = drawn(tmp_path, CENTRE, "use: train\ncomplete: false", 12)
    assert {int(crop["category"]) for crop in crops} == {0}
    assert all(np.array_equal(patch["counts"], patch["heat"] > 0.1) for patch in patches)


@pytest.mark.parametrize("truth", [{"category": "other"}, {"category": "jug"}, {"required": False}])
def test_a_thing_that_is_not_taught_is_not_taught_as_none_either(tmp_path, truth):
    crops, patches = drawn(tmp_path, CENTRE | truth, count=16)
    assert {int(crop["category"]) for crop in crops} <= {NONE, UNKNOWN}
    assert not any(on_block(crop)[CROP_PX // 2, CROP_PX // 2] for crop in crops if crop["category"] == NONE)
    assert not any((on_block(patch)[::CELL_PX, ::CELL_PX] & patch["counts"]).any() for patch in patches)


def test_the_starting_weights_give_a_centre_its_size_and_their_false_detections_become_negatives(tmp_path):
    desk = desk_of(tmp_path / "desk", CENTRE)
    write_truths(desk, CENTRE | {"frame": 0})
    real, _ = open_for_training([desk], PRIORS_M, "")
    labelled, unlabelled, *_ = stored_scenes(real, PRIORS_M, ColourReader(), tmp_path / "real")
    assert labelled.diagonals_m == pytest.approx([np.linalg.norm(SIZE)], abs=0.003)
    shares = [
        np.mean(np.abs(scene.decoys[:, :3] - TRANSLATION).max(axis=1) < 0.002) for scene in (labelled, unlabelled)
    ]
    assert shares[0] == 0 and shares[1] > 0.25


def test_what_a_centre_does_not_tell_adds_nothing_to_the_loss(tmp_path):
    crops, patches = drawn(tmp_path, CENTRE, "use: train\ncomplete: false", 8)
    torch.manual_seed(0)
    model = CropNet(CropNet.configure(TINY), PRIORS_M)
    losses = model({"crops": as_tensors(batched(crops)), "patches": as_tensors(batched(patches))})
    taught = {name for name, loss in losses.items() if loss != 0}
    assert taught == {"finder_heat", "finder_category", "category", "centre", "distance"}


def test_a_set_with_nothing_to_teach_is_refused_and_unknown_categories_are_named(tmp_path):
    desk = desk_of(tmp_path / "desk", CENTRE | {"category": "jug"})
    assert "no such category: jug" in open_for_training([desk], PRIORS_M, "")[1][0]
    (desk / "real.yaml").write_text("use: train\ncomplete: false")
    with pytest.raises(HocError, match="desk: nothing to train on"):
        open_for_training([desk], PRIORS_M, "")
    (desk / "truth.jsonl").unlink()
    with pytest.raises(HocError, match=r"no truth\.jsonl"):
        open_for_training([desk], PRIORS_M, "")


def test_pictures_that_weights_or_their_forebears_trained_on_are_not_scored_under_any_name(tmp_path):
    desk, params = desk_of(tmp_path / "desk", POSE), TINY.model_copy(update={"steps": 1, "real_share": 0.9})
    real, _ = open_for_training([desk], PRIORS_M, "")
    training.train(blocks(3), [], params, 0, tmp_path / "first", tmp_path / "scratch", real)
    params = params.model_copy(update={"start_from": str(tmp_path / "first" / "weights.safetensors")})
    training.train(blocks(3), [], params, 0, tmp_path / "second", tmp_path / "scratch")
    trained = load_detector(tmp_path / "second" / "weights.safetensors").trained_pictures

    copy = shutil.copytree(desk, tmp_path / "copy", ignore=shutil.ignore_patterns("real.yaml"))
    evaluate_set(ColourReader(), copy, tmp_path / "scores", trained)
    counts = read_scores(tmp_path / "scores").detections
    assert (counts["containers"], counts["recall"], counts["false"]) == (0, None, None)
    assert "copy: not scored" in closing_tables(None, {"copy": tmp_path / "scores"})
    evaluate_set(ColourReader(), copy, tmp_path / "others", {"another picture's"})
    assert read_scores(tmp_path / "others").detections["found"] == 4


def test_a_set_is_in_the_models_fingerprint_only_while_it_is_trained_on(tmp_path):
    workspace = init_workspace(tmp_path)

    def planned():
        units = plan_workspace(workspace).units
        return json.dumps(units["model", ""].inputs), ("real", "desk") in units

    without, _ = planned()
    desk = desk_of(workspace.inputs / "real" / "desk", CENTRE, "use: score")
    set_params(workspace, {"train.real_share": 0.6})
    assert planned() == (without, True)
    (desk / "real.yaml").write_text("use: Train")
    mixed, is_scored = planned()
    assert not is_scored and "desk/rgb" in mixed and "real_share" in mixed
    write_truths(desk)
    assert planned()[0] != mixed
    set_params(workspace, {"train.model": "nocs_rcnn"})
    assert "only crop_net" in plan_workspace(workspace).units["model", ""].problems[0]


def test_a_model_is_not_trained_again_without_its_sets_because_they_are_not_there(tmp_path):
    workspace = init_workspace(tmp_path)
    desk_of(workspace.inputs / "real" / "desk", CENTRE)
    unit = plan_workspace(workspace).units["model", ""]
    unit.output.mkdir(parents=True)
    write_stamp(unit.output, Stamp("", unit.inputs, {}))
    shutil.rmtree(workspace.inputs / "real")
    assert "real: not there" in plan_workspace(workspace).units["model", ""].problems[0]
    (workspace.inputs / "real").mkdir()
    assert not plan_workspace(workspace).units["model", ""].problems
