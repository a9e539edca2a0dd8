import json
import subprocess
import sys

import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.closing import closing_tables
from hoc_pipeline.evaluation.real.discovery import find_real_sets
from hoc_pipeline.evaluation.real.opening import open_set
from hoc_pipeline.evaluation.real.scoring import evaluate_set
from hoc_pipeline.evaluation.real.settings import read_settings
from hoc_pipeline.evaluation.scores_folder import all_metrics, read_scores
from hoc_pipeline.storage.files import remove
from tests.evaluation.real.painted import CENTRE, ROTATION, SIZE, ColourReader, write_desk, write_truths


@pytest.fixture
def desk(tmp_path):
    return write_desk(tmp_path / "real" / "desk")


def scored(folder, detector=None):
    out = folder.parents[1] / "out"
    remove(out)
    evaluate_set(detector or ColourReader(), folder, out)
    return read_scores(out)


def test_a_set_gives_recall_wrong_categories_and_false_detections(desk):
    scores = scored(desk)
    counts = {key: scores.detections[key] for key in ("frames", "found", "wrong_category", "missed", "false")}
    assert counts == {"frames": 4, "found": 1, "wrong_category": 1, "missed": 1, "false": 2}
    assert (scores.detections["recall"], scores.detections["false_per_frame"]) == (33.333, 0.5)
    assert scores.summary["intervals_over"] == {"frames": 3}
    assert [scores.headline[row]["5cm"] for row in ("box", "jar", "stem")] == [12.5, 0, None]
    assert scores.headline["mean"]["iou50"] is None

    failures = json.loads((scores.folder / "failures.json").read_text())["failures"]
    assert sorted((failure["frame"], failure["kind"]) for failure in failures) == [
        *(("0001", "wrong_category"), ("0002", "false"), ("0002", "missed"), ("0003", "false"))
    ]
    assert all((scores.folder / "examples" / failure["example"]).is_file() for failure in failures)
    real = all_metrics(scores.folder, {"desk": scores.folder})["real"]["desk"]
    assert (real["recall"], real["sensor"]["exact"]["umeyama"]) == (33.333, scores.headline)
    assert closing_tables(None, {"desk": scores.folder}).splitlines()[2].split()[:6] == "desk 4 1 of 3 33.3".split()  # noqa: SIM905


def test_an_incomplete_video_has_no_false_rate_and_no_interval(desk):
    (desk / "Real.yaml").write_text("complete: no\nfps: 30\n")
    scores = scored(desk)
    assert (scores.detections["found"], scores.detections["false_per_frame"]) == (1, None)
    assert (scores.summary["passed_over"]["sensor"]["umeyama"], scores.summary["intervals_over"]) == (1, None)


def test_what_is_below_the_default_confidence_counts_in_ap_alone(desk):
    scores = scored(desk, ColourReader(score=0.01))
    assert (scores.detections["found"], scores.detections["false"], scores.headline["box"]["5cm"]) == (0, 0, 12.5)


def test_a_set_with_no_depth_or_no_truth_is_still_predicted(desk):
    remove(desk / "depth")
    write_truths(desk)
    scores = scored(desk)
    assert (scores.summary["headline"], scores.detections["false"]) == (["none", "exact", "epnp_a"], 4)
    remove(desk / "truth.jsonl")
    scores = scored(desk)
    assert scores.detections["false"] is None
    assert "not scored" in closing_tables(None, {"desk": scores.folder})


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ({"frame": "0000.png"}, "named like '0000'"),
        ({"translation": [200, -100, 1000]}, "in metres"),
        ({"translation": [0.2, 0.1, -1]}, "OpenCV's axes"),
        ({"size": [0.1, 0.1, 0.1]}, "both `rotation` and `size`"),
        ({"rotations": [], "size_m": []}, "Did you mean `rotation`"),
    ],
)
def test_a_truth_that_cannot_mean_what_it_says_is_refused(desk, truth, cause):
    write_truths(desk, CENTRE | {"frame": "0000"} | truth)
    with pytest.raises(HocError, match=f"truth.jsonl: .*{cause}"):
        scored(desk)


def test_discovery_lists_what_decides_a_score_and_every_problem(desk):
    real = desk.parent
    for name, text in {
        "desk/README.md": "",
        "loose.bag": "",
        "learnt/real.yaml": "use: Train",
        "typo/real.yaml": "fsp: 3",
    }.items():
        (real / name).parent.mkdir(exist_ok=True)
        (real / name).write_text(text)
    (real / "gone").symlink_to(real / "nowhere")
    (desk / "rgb" / "up").symlink_to(desk)
    found = {real_set.name: real_set for real_set in find_real_sets(real, ccm=desk)}
    assert len(found["desk"].files) == 10 and not found["desk"].problems
    causes = {
        "ccm": "Point evaluate.ccm",
        "gone": "not there",
        "learnt": "holds no frames",
        "loose.bag": "a real set is a folder",
        "typo": "fsp: unknown key",
    }
    assert [name for name, cause in causes.items() if cause not in found[name].problems[0]] == []


def test_discovery_and_the_closing_tables_import_nothing_heavy():
    code = "import sys, hoc_pipeline.evaluation.real.discovery, hoc_pipeline.evaluation.closing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "cv2", "pyarrow", "torch"}.isdisjoint(loaded)


def test_the_development_sets_open(shared_data):
    opened = {s.name: open_set(s.folder, read_settings(s.folder)) for s in find_real_sets(shared_data / "real")}
    assert (opened["hots"].count, len(opened["hots"].truths), opened["hots"].is_video) == (86, 361, False)
    assert (sum(truth.has_pose for truth in opened["ccm_infrared"].truths), opened["ccm_infrared"].is_video) == (
        27,
        True,
    )


@pytest.mark.parametrize(("solid", "counts"), [("upright", (1, 1)), ("reversible", (0, 0))])
def test_a_box_found_upside_down_is_a_bad_pose_unless_its_truth_gives_it_no_top(desk, tmp_path, solid, counts):
    pose = {"rotation": (ROTATION * (1, -1, -1)).tolist(), "size": SIZE.tolist(), "solid": solid}
    write_truths(desk, CENTRE | pose | {"frame": 0})
    evaluate_set(ColourReader(), desk, tmp_path / "out")
    found = read_scores(tmp_path / "out").detections
    assert (found["bad_pose"], found["upside_down"]) == counts
    assert ("only upside down" in closing_tables(None, {"desk": tmp_path / "out"})) == (solid == "upright")
