"""Weights files, the predictor and `hoc predict`. A detector that knows the answer stands in for a trained one."""

import json
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import timm
import torch

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.evaluation import predict_folder as command
from hoc_pipeline.evaluation.records import read_predictions
from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.models import pretrained
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.crop_net.backbone import Backbone
from hoc_pipeline.models.crop_net.model import CropNet
from hoc_pipeline.models.detection import Detection, non_maximum_suppression
from hoc_pipeline.models.params import CROP_NET_BACKBONE, TrainParams
from hoc_pipeline.models.predictor import Predictor, load_predictor
from hoc_pipeline.models.pretrained import load_backbone
from hoc_pipeline.models.tensor_files import read_tensors, write_tensors
from hoc_pipeline.models.validation import validate, validation_score
from hoc_pipeline.models.weights import load_detector, save_weights
from hoc_pipeline.pictures.images import read_image, write_image
from hoc_pipeline.recordings.opening import open_recording
from tests.evaluation.analytic_frames import CAMERA, IGNORED, FrameList, block_frame
from tests.models.block_frames import crowded_frame

FRAME = block_frame(0)
DIAGONAL_M = float(np.linalg.norm(FRAME.size))


def true_detection(depth_m):
    rows, columns = np.nonzero(FRAME.object_mask)
    return Detection(
        category=FRAME.category,
        score=0.9,
        window=Window(0, 0, CAMERA.width, CAMERA.height),
        mask=FRAME.object_mask,
        pixels=np.column_stack([columns, rows]).astype(float),
        nocs=FRAME.nocs[rows, columns],
        depth_m=np.zeros(len(rows)) if depth_m is None else depth_m[rows, columns],
        weights=np.ones(len(rows)),
        extents=FRAME.size / DIAGONAL_M,
        prior_diagonal_m=1.5 * DIAGONAL_M,
        held=True,
        hand=(Window(60, 50, 100, 70), np.ones((20, 40), bool)),
    )


@dataclass
class Knowing:
    before: tuple = ()
    calibration: Calibration = field(default_factory=Calibration)
    prior_diagonals_m = dict.fromkeys(["box"], 1.5 * DIAGONAL_M)

    def detect(self, rgb, depth_m, camera):
        return [*self.before, true_detection(depth_m)]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    torch.manual_seed(0)
    model = CropNet({"backbone": False, "crop_backbone": False, "traits": True}, dict.fromkeys(PAPER_CATEGORIES, 0.2))
    with torch.no_grad():  # untrained, but made to see containers everywhere
        model.finder.head.bias[0] = model.poser.dense_head.bias[:4] = 5
    path = tmp_path_factory.mktemp("model") / "weights.safetensors"
    save_weights(path, "crop_net", model)
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "load_predictor", lambda _, **options: Predictor(Knowing(), **options))
    frames = tmp_path / "frames"
    for kind, image in (("rgb", FRAME.rgb), ("depth", np.rint(FRAME.depth * 1000).astype(np.uint16))):
        (frames / kind).mkdir(parents=True)
        for name in ("a.1", "café"):
            write_image(frames / kind / f"{name}.png", image)
    (frames / "camera.json").write_text(json.dumps(vars(CAMERA) | {"depth_unit_m": 0.001}))
    return frames


def test_depth_gives_the_true_pose_and_none_gives_an_average_container():
    (found,) = Predictor(Knowing())(FRAME.rgb, FRAME.depth, FRAME.intrinsics)
    assert (found.category, found.solver, found.confidence) == ("box", "umeyama", 0.9)
    np.testing.assert_allclose(found.pose, FRAME.camera_from_object, atol=1e-4)
    np.testing.assert_allclose(found.size, FRAME.size, atol=1e-4)
    for depth in (None, np.full(CAMERA.shape, np.nan)):
        (found,) = Predictor(Knowing())(FRAME.rgb, depth, FRAME.intrinsics.tolist())
        assert found.solver == "epnp_a"
        np.testing.assert_allclose(found.pose[:3, 3], 1.5 * FRAME.translation, atol=1e-3)
    assert Predictor(Knowing(), min_confidence=0.95)(FRAME.rgb, FRAME.depth, FRAME.intrinsics) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rgb": FRAME.rgb / 255}, "uint8"),
        ({"rgb": FRAME.rgb[..., 0]}, "uint8"),
        ({"depth": (FRAME.depth * 1000).astype(np.uint16)}, "floats in metres"),
        ({"depth": FRAME.depth * 1000}, "not metres"),
        ({"depth": FRAME.depth[::2]}, "aligned"),
        ({"depth": FRAME.depth * 10}, "unit looks wrong"),
        ({"intrinsics": FRAME.intrinsics.T}, "3x3 matrix"),
        ({"intrinsics": [260, 245, 83, 57]}, "3x3 matrix"),
        ({"intrinsics": CAMERA.resized(640, 480).matrix}, "does not fit a 160x120"),
    ],
)
def test_the_predictor_refuses_what_it_would_misread(change, message):
    arguments = {"rgb": FRAME.rgb, "depth": FRAME.depth, "intrinsics": FRAME.intrinsics} | change
    with pytest.raises(HocError, match=message):
        Predictor(Knowing())(**arguments)


def test_depth_that_is_registered_but_smaller_gives_the_pose():
    smaller = cv2.resize(FRAME.depth, (80, 60), interpolation=cv2.INTER_NEAREST_EXACT)
    (found,) = Predictor(Knowing())(FRAME.rgb, smaller, FRAME.intrinsics)
    assert found.solver == "umeyama"
    np.testing.assert_allclose(found.pose[:3, 3], FRAME.translation, atol=0.01)


def test_a_quarter_millimetre_unit_is_refused_by_the_size_that_it_gives_even_after_good_frames():
    predictor = Predictor(Knowing())
    assert predictor(FRAME.rgb, FRAME.depth, FRAME.intrinsics)
    for _ in range(2):
        with pytest.raises(HocError, match=r"a box comes out 64 cm long.*L515"):
            predictor(FRAME.rgb, FRAME.depth * 4, FRAME.intrinsics)


def test_a_camera_that_has_passed_may_move_far_away_or_close_up():
    predictor = Predictor(Knowing())
    for factor in (1, 2, 4, 8, 4, 2, 1, 0.5, 0.25, 0.125):
        predictor(FRAME.rgb, FRAME.depth * factor, FRAME.intrinsics)
    with pytest.raises(HocError, match="unit looks wrong"):
        Predictor(Knowing())(FRAME.rgb, FRAME.depth * 0.125, FRAME.intrinsics)


def test_real_depth_that_is_not_registered_is_refused_unless_vouched_for(shared_data):
    frame = next(iter(open_recording(shared_data / "real" / "ycbv"))).read()
    nothing = SimpleNamespace(detect=lambda *_: [], prior_diagonals_m={}, calibration=Calibration())
    height, width = frame.camera.shape
    wider_view = cv2.getRotationMatrix2D((width / 2, height / 2), 0, 0.7)
    unaligned = cv2.warpAffine(frame.depth_m, wider_view, (width, height), flags=cv2.INTER_NEAREST)
    assert Predictor(nothing)(frame.rgb, frame.depth_m, frame.camera.matrix) == []
    with pytest.raises(HocError, match=r"not registered.*depth_is_registered=True"):
        Predictor(nothing)(frame.rgb, unaligned, frame.camera.matrix)
    assert Predictor(nothing, depth_is_registered=True)(frame.rgb, unaligned, frame.camera.matrix) == []


def test_the_hand_mask_covers_the_frame_and_never_the_container():
    (found,) = Predictor(Knowing())(FRAME.rgb, FRAME.depth, FRAME.intrinsics)
    expected = np.zeros(CAMERA.shape, bool)
    expected[50:70, 60:100] = True
    assert found.held is True
    assert np.array_equal(found.hand_mask, expected & ~FRAME.object_mask)


@pytest.mark.parametrize("depth", [FRAME.sensor_depth, None])
def test_crop_nets_detections_solve_and_keep_to_the_frame(weights, depth):
    predictions = load_predictor(weights, "cpu", min_confidence=0)(FRAME.rgb[:, ::-1], depth, FRAME.intrinsics)
    assert len(predictions) > 1
    assert [found.confidence for found in predictions] == sorted(
        (found.confidence for found in predictions), reverse=True
    )
    for found in predictions:
        assert found.solver == ("epnp_a" if depth is None else "umeyama")
        assert FRAME.rgb[found.window.slices].shape[:2] == found.mask.shape
        assert found.held in (True, False) and found.hand_mask.shape == CAMERA.shape
        assert np.linalg.det(found.pose) == pytest.approx(1)


def test_a_part_of_a_surer_detection_is_dropped_and_its_neighbour_kept():
    def seen(score, left, top, mask):
        window = Window(left, top, left + mask.shape[1], top + mask.shape[0])
        return replace(true_detection(None), score=score, window=window, mask=mask)

    lower_left = np.tri(40, dtype=bool)
    glass, bowl = seen(0.9, 10, 20, lower_left), seen(0.8, 8, 45, np.ones((10, 10), bool))
    behind, apart = seen(0.7, 10, 20, ~lower_left), seen(0.95, 70, 0, lower_left)
    assert non_maximum_suppression([behind, bowl, glass, apart]) == [apart, glass, behind]


def test_other_files_are_refused_as_weights(weights, tmp_path):
    tensors, header = read_tensors(weights)
    cases = {
        "not weights that hoc trained": {},
        "format version 99": header | {"format": 99},
        "does not have": header | {"model": "newer_net"},
        "do not fit": header,
    }
    for message, changed in cases.items():
        write_tensors(tmp_path / "weights", dict(list(tensors.items())[:1]), changed)
        with pytest.raises(HocError, match=message):
            load_detector(tmp_path / "weights")
    (tmp_path / "weights").write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(HocError, match="cut short"):
        load_detector(tmp_path / "weights")
    with pytest.raises(HocError, match="hoc build train"):
        load_predictor(tmp_path)


def test_a_backbone_loads_from_a_file_that_fits(tmp_path):
    source, target = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    write_tensors(tmp_path / "backbone", source.state_dict() | {"classifier": torch.ones(1)}, {})
    load_backbone(target, "tiny", str(tmp_path / "backbone"))
    assert torch.equal(target.weight, source.weight)
    with pytest.raises(HocError, match="not the weights of tiny"):
        load_backbone(torch.nn.Linear(4, 2), "tiny", str(tmp_path / "backbone"))


@pytest.mark.parametrize("failure", [OSError(), RuntimeError("the transfer broke\nat length"), ValueError("proxy")])
def test_any_failure_of_the_hub_is_a_message(monkeypatch, failure):
    download = Mock(side_effect=failure)
    monkeypatch.setattr(pretrained, "hf_hub_download", download)
    with pytest.raises(
        HocError, match=r"^train\.pretrained: could not download .*\((OSError|the transfer broke|proxy)\)"
    ):
        load_backbone(torch.nn.Linear(3, 2), CROP_NET_BACKBONE, "hub")
    assert TrainParams().hub_download().endswith(f"@{download.call_args.kwargs['revision']}")


def test_a_model_reads_only_its_own_keys():
    params = TrainParams(coco="photos", pretrained="net.safetensors")
    assert params.paths_read() == {"pretrained": "net.safetensors"}
    rcnn = params.model_copy(update={"model": "nocs_rcnn"})
    assert rcnn.paths_read() == {"pretrained": "net.safetensors", "coco": "photos"}
    of_crop_net = {"real_share", "tune_backbone"}
    assert set(TrainParams.model_fields) - set(rcnn.keys_read()) == {"workers", "start_from", *of_crop_net}
    assert "tune_backbone" in TrainParams(tune_backbone=True).keys_read()


def test_the_folded_backbone_gives_timms_features(tmp_path):
    torch.manual_seed(0)
    original, images = timm.create_model(CROP_NET_BACKBONE, features_only=True), torch.randn(2, 3, 64, 64)
    original(images)  # moves the batch norms' statistics off their starting values
    write_tensors(tmp_path / "backbone", original.state_dict(), {})
    backbone = Backbone()
    backbone.load(str(tmp_path / "backbone"))
    for ours, theirs in zip(backbone(images)[:2], original.eval()(images)[2:4], strict=True):
        assert (ours - theirs).norm() < 1e-4 * theirs.norm()


def test_validation_passes_over_ignored_things_but_not_false_ones():
    wrong = replace(true_detection(FRAME.depth), category="stem")
    ignored = replace(wrong, window=IGNORED, mask=np.ones(IGNORED.shape, bool))
    scores = [validation_score(validate(Knowing(before), FrameList([FRAME]))) for before in ((), (ignored,), (wrong,))]
    assert scores == [100, 100, 0]


def test_validation_scores_every_container_that_shows_at_any_pose_of_the_same_solid():
    frame = crowded_frame(0)

    def score(*turns):
        detections = []
        for container, turn in zip(frame.containers, turns, strict=False):
            rows, columns = np.nonzero(container.mask)
            detections.append(
                replace(
                    true_detection(None),
                    category=container.category,
                    window=container.window,
                    mask=container.window_mask,
                    pixels=np.column_stack([columns, rows]).astype(float),
                    nocs=(container.nocs[rows, columns] - 0.5) @ turn + 0.5,
                    depth_m=frame.depth[rows, columns],
                    weights=np.ones(len(rows)),
                    extents=container.size @ np.abs(turn) / np.linalg.norm(container.size),
                )
            )
        return validation_score(validate(SimpleNamespace(detect=lambda *_: detections), FrameList([frame])))

    same, on_its_side, upside_down = rotation_about(0, np.array([0, np.pi / 2, np.pi]))
    assert score(on_its_side, same, upside_down) == 100  # a cuboid, an upright jar and a reversible tin
    assert score(same, upside_down, on_its_side) == score(same) == pytest.approx(100 / 3)


def test_a_folder_gives_records_that_score_reads_and_overlays(weights, folder, tmp_path):
    out = tmp_path / "new" / "out"
    assert command.predict_folder(weights, folder, out)["containers"] == 2
    records = read_predictions(out / "predictions.jsonl")
    assert [record.frame for record in records] == ["a.1", "café"]
    assert records[0].held is True
    assert rotation_error_deg(records[0].rotation[None], FRAME.rotation[None], np.array([360]))[0] < 0.2
    assert read_image(out / "overlays" / "a.1.jpg").shape == FRAME.rgb.shape

    (folder / "rgb" / "a.1.png").unlink()
    (folder / "depth").rename(folder / "unused")
    (out / "notes.txt").write_text("mine")
    assert command.predict_folder(weights, folder, out)["frames_with_depth"] == 0
    assert json.loads((out / "predictions.jsonl").read_text())["solver"] == "epnp_a"
    assert len(list((out / "overlays").iterdir())) == 1
    assert (out / "notes.txt").read_text() == "mine"


def test_other_peoples_files_are_never_replaced(weights, folder, tmp_path):
    with pytest.raises(HocError, match="did not write"):
        command.predict_folder(weights, folder, folder)
    command.predict_folder(weights, folder, tmp_path / "out")
    (tmp_path / "out" / "overlays" / "mine.jpg").touch()
    with pytest.raises(HocError, match=r"mine\.jpg"):
        command.predict_folder(weights, folder, tmp_path / "out")


@pytest.mark.parametrize("place", ["data", "data/model/poses", "generations/1/poses", ".hoc/poses", "inputs/../data/x"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_folder_that_builds_own_is_refused(weights, folder, tmp_path, place, linked):
    workspace = tmp_path / "workspace"
    (workspace / "inputs").mkdir(parents=True)
    (workspace / "params.yaml").touch()
    if linked:
        (tmp_path / "disk").mkdir()
        (workspace / "data").symlink_to(tmp_path / "disk")
    with pytest.raises(HocError, match="builds own"):
        command.predict_folder(weights, folder, workspace / place)
    assert not (workspace / place / "overlays").exists()


def test_a_data_folder_outside_a_workspace_is_the_users_own(weights, folder, tmp_path):
    assert command.predict_folder(weights, folder, tmp_path / "data" / "poses")["frames"] == 2


def test_every_fault_in_a_folder_is_named_at_once_and_nothing_is_written(weights, folder, tmp_path):
    for path in (folder / "rgb").iterdir():
        path.write_bytes(b"not a picture")
    with pytest.raises(HocError, match=r"(?s)a\.1\.png.*café\.png"):
        command.predict_folder(weights, folder, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())

    for path in ("rgb/a.1.jpg", "rgb/b.heic"):
        (folder / path).touch()
    (folder / "camera.json").unlink()
    with pytest.raises(HocError, match=r"(?s)both frame a\.1.*b\.heic.*no camera file"):
        command.predict_folder(weights, folder, tmp_path / "out")
