import json
from collections import OrderedDict

import numpy as np
import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.ccm import evaluate_ccm
from hoc_pipeline.evaluation.ccm_folder import CAMERAS, find_ccm_frames
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.models.detection import Detection
from hoc_pipeline.pictures.images import write_image
from tests.evaluation.analytic_frames import block_depth_m

# Upright, up and to the right of the axis, and a metre away: first as CCM stores it, then in our axes.
STORED = pose_matrix(rotation_about(0, -np.pi / 2) @ rotation_about(2, 0.5), np.array([0.2, 0.1, -1.0]))
ROTATION, TRANSLATION = rotation_about(0, np.pi / 2) @ rotation_about(2, 0.5), np.array([0.2, -0.1, 1.0])
SIZE = np.array([0.12, 0.06, 0.18])
VIDEOS = [
    {"container id": 5, "width at the top": 60, "width at the bottom": 75, "height": 150, "depth": -1},
    {"container id": 8, "width at the top": 120, "width at the bottom": 120, "height": 180, "depth": 60},
]


class ColourReader:
    """A detector for images that are painted with their NOCS."""

    prior_diagonals_m = dict.fromkeys(["box"], 0.3)

    def detect(self, rgb, depth_m, camera):
        mask = rgb.any(axis=2)
        rows, columns = np.nonzero(mask)
        depth_m = np.zeros(len(rows)) if depth_m is None else depth_m[mask]
        window, pixels = Window(0, 0, camera.width, camera.height), np.column_stack([columns, rows])
        extents = SIZE / np.linalg.norm(SIZE)
        return [Detection("box", 1, window, mask, pixels, rgb[mask] / 255, depth_m, np.ones(len(rows)), extents, 0.3)]


@pytest.fixture(scope="module")
def images():
    depth_m = block_depth_m(CAMERAS["view2"], ROTATION, TRANSLATION, SIZE)
    nocs = (CAMERAS["view2"].backproject(depth_m) - TRANSLATION) @ ROTATION / np.linalg.norm(SIZE) + 0.5
    rgb = np.rint(nocs * 255 * (depth_m > 0)[..., None]).astype(np.uint8)
    return {"rgb": rgb, "depth": np.rint(depth_m * 1000).astype(np.uint16)}


@pytest.fixture
def ccm(tmp_path, images):
    folder = tmp_path / "ccm"
    for kind, image in images.items():
        (folder / kind / "view2/000001").mkdir(parents=True)
        write_image(folder / kind / "view2/000001/0010.png", image)
    (folder / "annotations/view2").mkdir(parents=True)
    np.save(folder / "annotations/view2/000001.npy", {"0010": STORED})
    (folder / "info.json").write_text(json.dumps({"annotations": VIDEOS}))
    return folder


def test_a_right_detector_scores_full_marks_with_depth_and_without(ccm, tmp_path):
    summary = evaluate_ccm(ColourReader(), ccm, tmp_path / "out")
    assert list(summary["metrics"]) == ["sensor", "none"]
    assert set(summary["metrics"]["sensor"]["exact"]["umeyama"]["box"].values()) == {100}
    assert set(summary["metrics"]["none"]["exact"]["epnp_g"]["box"].values()) == {100}
    assert summary["metrics"]["none"]["exact"]["epnp_a"]["box"]["15deg10cm"] == 0
    assert json.loads((tmp_path / "out/breakdowns.json").read_text())["container"][0]["group"] == "08"


def test_a_round_container_takes_its_larger_width_both_ways(ccm):
    (ccm / "info.json").write_text(json.dumps({"annotations": VIDEOS[::-1]}))
    (frame,) = find_ccm_frames(ccm)
    assert (frame.truth.frame, frame.truth.category) == ("view2/000001/0010", "stem")
    np.testing.assert_allclose(frame.truth.size, (0.075, 0.075, 0.15))


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (OrderedDict({"0010": STORED}), "asks for collections.OrderedDict, and only numpy arrays are admitted"),
        (STORED, "not a saved dict"),
        ({"0010": STORED[:3]}, "4x4"),
        ({"0010": STORED * 2}, "not a rigid transform"),
        ({"0010": STORED * np.nan}, "not a rigid transform"),
        ({"0010": pose_matrix(ROTATION, TRANSLATION)}, "OpenGL camera axes"),
        ({"0010": STORED, "0020": STORED}, "0020.png: not found"),
        ({}, "no video has an annotated frame"),
    ],
)
def test_bad_annotations_are_refused(ccm, stored, cause):
    np.save(ccm / "annotations/view2/000001.npy", stored)
    with pytest.raises(HocError, match=cause):
        find_ccm_frames(ccm)


def test_every_bad_video_is_named_in_one_go(ccm):
    whole = (ccm / "annotations/view2/000001.npy").read_bytes()
    (ccm / "annotations/view2/000000.npy").write_bytes(whole[:-20])
    (ccm / "annotations/view2/000007.npy").write_bytes(whole)
    with pytest.raises(HocError, match=r"000000.npy: not a saved dict.*\n.*000007.npy: its name is not the number"):
        find_ccm_frames(ccm)


def test_another_folder_or_image_size_is_refused(ccm, images, tmp_path):
    with pytest.raises(HocError, match=r"Point evaluate\.ccm"):
        find_ccm_frames(ccm / "rgb")
    write_image(ccm / "rgb/view2/000001/0010.png", images["rgb"][::2, ::2])
    with pytest.raises(HocError, match=r"0010\.png: .*1280x720"):
        evaluate_ccm(ColourReader(), ccm, tmp_path / "out")
