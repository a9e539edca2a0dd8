import json
from collections import OrderedDict

import numpy as np
import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.real.ccm import CAMERAS, open_ccm
from hoc_pipeline.evaluation.real.discovery import find_real_sets
from hoc_pipeline.evaluation.real.scoring import evaluate_set
from hoc_pipeline.evaluation.scores_folder import read_scores
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.pictures.images import write_image
from tests.evaluation.real.painted import ROTATION, TRANSLATION, ColourReader, pictures, write_pictures
from tests.workspaces import build, hoc, set_params

# The painted block's pose, as CCM stores it.
STORED = pose_matrix(rotation_about(0, -np.pi / 2) @ rotation_about(2, 0.5), np.array([0.2, 0.1, -1.0]))
VIDEOS = [
    {"container id": 5, "width at the top": 60, "width at the bottom": 75, "height": 150, "depth": -1},
    {"container id": 8, "width at the top": 120, "width at the bottom": 120, "height": 180, "depth": 60},
]


@pytest.fixture
def ccm(tmp_path):
    folder = tmp_path / "ccm"
    write_pictures(CAMERAS["view2"], folder / "rgb/view2/000001/0010.png", folder / "depth/view2/000001/0010.png")
    (folder / "annotations/view2").mkdir(parents=True)
    np.save(folder / "annotations/view2/000001.npy", {"0010": STORED})
    (folder / "info.json").write_text(json.dumps({"annotations": VIDEOS}))
    return folder


def test_a_right_detector_scores_full_marks_on_the_frames_that_have_their_pictures(ccm, tmp_path):
    np.save(ccm / "annotations/view2/000001.npy", {"0010": STORED, "0020": STORED})
    evaluate_set(ColourReader(), ccm, tmp_path / "out")
    notes = read_scores(tmp_path / "out").summary["notes"]
    assert notes == ["annotated frames left out for lack of a picture: 1, such as view2/000001/0020."]
    metrics = read_scores(tmp_path / "out").metrics
    assert list(metrics) == ["sensor", "none"]
    assert set(metrics["sensor"]["exact"]["umeyama"]["box"].values()) == {100}
    assert set(metrics["none"]["exact"]["epnp_g"]["box"].values()) == {100}
    assert metrics["none"]["exact"]["epnp_a"]["box"]["15deg10cm"] == 0
    assert json.loads((tmp_path / "out/breakdowns.json").read_text())["container"][0]["group"] == "08"


def test_a_round_container_takes_its_larger_width_both_ways(ccm):
    (ccm / "info.json").write_text(json.dumps({"annotations": VIDEOS[::-1]}))
    (truth,) = open_ccm(ccm).truths
    assert (truth.frame, truth.category) == ("view2/000001/0010", "stem")
    np.testing.assert_allclose(truth.size, (0.075, 0.075, 0.15))


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (OrderedDict({"0010": STORED}), "asks for collections.OrderedDict, and only numpy arrays are admitted"),
        (STORED, "not a saved dict"),
        ({"0010": STORED[:3]}, "4x4"),
        ({"0010": STORED * 2}, "not a rigid transform"),
        ({"0010": STORED * np.nan}, "not a rigid transform"),
        ({"0010": pose_matrix(ROTATION, TRANSLATION)}, "OpenGL camera axes"),
        ({}, "no video has an annotated frame"),
    ],
)
def test_bad_annotations_are_refused(ccm, stored, cause):
    np.save(ccm / "annotations/view2/000001.npy", stored)
    with pytest.raises(HocError, match=cause):
        open_ccm(ccm)


def test_every_bad_video_is_named_in_one_go(ccm):
    whole = (ccm / "annotations/view2/000001.npy").read_bytes()
    (ccm / "annotations/view2/000000.npy").write_bytes(whole[:-20])
    (ccm / "annotations/view2/000007.npy").write_bytes(whole)
    with pytest.raises(HocError, match=r"000000.npy: not a saved dict.*\n.*000007.npy: its name is not the number"):
        open_ccm(ccm)


def test_a_frame_without_its_depth_and_a_view_without_pictures_are_left_out_too(ccm):
    np.save(ccm / "annotations/view2/000001.npy", {"0010": STORED, "0020": STORED})
    (ccm / "rgb/view2/000001/0020.png").write_bytes((ccm / "rgb/view2/000001/0010.png").read_bytes())
    (ccm / "annotations/view3").mkdir()
    np.save(ccm / "annotations/view3/000000.npy", {"0010": STORED})
    assert [shot.name for shot in open_ccm(ccm).shots()] == ["view2/000001/0010"]


def test_no_picture_at_all_or_another_image_size_is_refused(ccm, tmp_path):
    write_image(ccm / "rgb/view2/000001/0010.png", pictures(CAMERAS["view2"])[0][::2, ::2])
    with pytest.raises(HocError, match=r"1280x720.*0010\.png is 640x360"):
        evaluate_set(ColourReader(), ccm, tmp_path / "out")
    (ccm / "rgb/view2/000001/0010.png").unlink()
    with pytest.raises(HocError, match="no annotated frame has its pictures"):
        evaluate_set(ColourReader(), ccm, tmp_path / "out")


def test_the_annotations_and_only_the_annotated_pictures_decide_the_score(ccm, tmp_path):
    (ccm / "rgb/view2/000001/0011.png").touch()
    (found,) = find_real_sets(tmp_path / "real", ccm)
    assert [path.relative_to(ccm).as_posix() for path in found.files] == [
        *("annotations/view2/000001.npy", "depth/view2/000001/0010.png", "info.json", "rgb/view2/000001/0010.png")
    ]


@pytest.mark.slow
def test_the_param_makes_it_a_real_set_that_an_annotation_makes_stale(ccm, workspace):
    set_params(workspace, {"evaluate.ccm": str(ccm)})
    assert "\nccm " in hoc(workspace, "build", "ccm_metrics").stdout
    build(workspace, "metric_tables")
    assert json.loads(workspace.metrics_file.read_text())["real"]["ccm"]["containers"] == 1
    np.save(ccm / "annotations/view2/000001.npy", {"0010": STORED @ pose_matrix(np.eye(3), np.full(3, 0.01))})
    assert build(workspace, "ccm_metrics") == {("ccm", "")}
