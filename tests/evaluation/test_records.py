import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.records import read_predictions, read_truths, record_json, truths_of, write_records
from hoc_pipeline.evaluation.scoring import score_files
from tests.dataset.made_frames import random_backdrop, random_frame
from tests.evaluation.analytic_frames import block_frame

GOOD = {
    "frame": "a",
    "category": "box",
    "rotation": [[0.707, -0.707, 0], [0.707, 0.707, 0], [0, 0, 1]],
    "translation": [0, 0, 1],
    "size": [0.1, 0.05, 0.2],
    "score": 0.5,
}
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["intrinsics", "regions"]), inner),
)


def written(path, *lines):
    path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
    return path


def test_a_truth_survives_the_file_with_its_symmetry_and_ignore_regions(tmp_path):
    (truth,) = truths_of(block_frame(0))
    write_records(tmp_path / "t.jsonl", [truth])
    (read,) = read_truths(tmp_path / "t.jsonl")
    assert record_json(read) == record_json(truth)
    assert read.symmetry_deg == 180
    assert read.ignore.covers(np.array([-0.25, -0.2, 1]))
    assert not read.ignore.covers(np.array([0.25, -0.2, 1]))


def test_files_as_other_programs_write_them(tmp_path):
    truth = written(tmp_path / "t.jsonl", GOOD | {"frame": 7, "object": "cereal", "scene": 1, "image": "7.png"})
    line = json.dumps(GOOD | {"frame": "7", "note": "a\u2028b"}, ensure_ascii=False)
    (tmp_path / "p.jsonl").write_bytes(f"\ufeff\r\n {line}\r\n\r\n".encode())
    assert set(score_files(truth, tmp_path / "p.jsonl").table["mean"].values()) == {100}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"frame": "a",', "not valid JSON"),
        ([GOOD], "no list around them"),
        ({k: v for k, v in GOOD.items() if k != "score"}, "score: Field required"),
        (GOOD | {"score": True}, "score"),
        (GOOD | {"category": 3}, "category"),
        (GOOD | {"category": "Mean"}, "other than `mean`"),
        (GOOD | {"rotation": [1, 0, 0, 0]}, "3x3"),
        (GOOD | {"rotation": np.eye(4).tolist()}, "3x3"),
        (GOOD | {"rotation": (np.eye(3) * 0.9).tolist()}, "not orthonormal"),
        (GOOD | {"rotation": np.diag([1, 1, -1]).tolist()}, "mirror"),
        (GOOD | {"translation": [0, float("nan"), 1]}, "translation.1"),
        (GOOD | {"translation": [0, 1]}, "translation"),
        (GOOD | {"size": [0.1, 0, 0.1]}, "size.1"),
    ],
)
def test_a_bad_prediction_is_named_by_file_and_line(tmp_path, line, cause):
    with pytest.raises(HocError, match=f"p.jsonl: line 3: .*{cause}"):
        read_predictions(written(tmp_path / "p.jsonl", GOOD, "", line))


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"symmetry": 90}, "Did you mean `symmetry_deg`"),
        ({"ignore_regions": []}, "Did you mean `ignore`"),
        ({"symmetry_deg": 45}, "0, 90, 180 or 360"),
        ({"symmetry_deg": False}, "360 for no symmetry"),
        ({"ignore": {"intrinsics": [1, 1, 0, 0], "regions": [[[1, 2, 3, 4]]]}}, "three corners"),
    ],
)
def test_a_bad_truth_is_named_by_file_and_line(tmp_path, extra, cause):
    with pytest.raises(HocError, match=f"t.jsonl: line 1: .*{cause}"):
        read_truths(written(tmp_path / "t.jsonl", GOOD | extra))


@given(
    st.sampled_from([*GOOD, "symmetry_deg", "ignore", "solid", "object", "required", "held", "velocity"]), json_values
)
def test_any_value_is_scored_or_refused_with_a_message(tmp_path_factory, key, value):
    path = written(tmp_path_factory.mktemp("records") / "r.jsonl", GOOD | {key: value})
    try:
        json.dumps(score_files(path, path).table, allow_nan=False)
    except HocError as error:
        assert "r.jsonl" in str(error)


def test_the_problems_of_both_files_come_in_one_go_and_a_flood_is_cut_short(tmp_path):
    with pytest.raises(HocError) as caught:
        score_files(written(tmp_path / "t.jsonl"), written(tmp_path / "p.jsonl", *["nonsense"] * 500))
    lines = str(caught.value).splitlines()
    assert "holds no records" in lines[0]
    assert len(lines) == 22


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([GOOD | {"size": [100, 50, 200]}], "in metres"),
        ([GOOD | {"translation": [0, 0, 100]}], "in metres"),
        ([GOOD | {"frame": "a.png"}], "Name the frames alike"),
        ([GOOD] * 1001, "limit is 1000"),
    ],
)
def test_a_file_that_cannot_mean_what_it_says_is_refused(tmp_path, lines, cause):
    with pytest.raises(HocError, match=cause):
        score_files(written(tmp_path / "t.jsonl", GOOD), written(tmp_path / "p.jsonl", *lines))


def test_no_predictions_score_zero_and_stray_ones_are_false(tmp_path):
    truth = written(tmp_path / "t.jsonl", GOOD)
    assert set(score_files(truth, written(tmp_path / "p.jsonl")).table["mean"].values()) == {0}
    score = score_files(truth, written(tmp_path / "p.jsonl", GOOD, GOOD | {"frame": "b", "score": 1}))
    assert score.table["box"]["iou50"] == 50
    assert "Predictions on frames that the truth does not name, so false: 1." in score.notes


@pytest.mark.parametrize(("true", "predicted"), [(7, 7.0), ("caf\u00e9/1", "cafe\u0301/1")])
def test_one_frame_in_two_spellings_is_one_frame(tmp_path, true, predicted):
    files = (
        written(tmp_path / "t.jsonl", GOOD | {"frame": true}),
        written(tmp_path / "p.jsonl", GOOD | {"frame": predicted}),
    )
    assert score_files(*files).table["box"]["iou50"] == 100


def test_poses_in_opengl_axes_are_pointed_out(tmp_path):
    truth, behind = (
        written(tmp_path / "t.jsonl", GOOD),
        written(tmp_path / "p.jsonl", GOOD | {"translation": [0, 0, -1]}),
    )
    assert ["OpenCV" in " ".join(score_files(truth, path).notes) for path in (truth, behind)] == [False, True]


def test_every_container_is_a_truth_and_a_companion_is_required_if_a_tenth_shows(tmp_path):
    frame = random_frame(0, random_backdrop(np.random.default_rng(0)), categories=("jar", "box", "bowl", "stem"))
    placed = [((0, 0, 1), 0.85), ((0, 0, 1), 0.95), ((0.45, -0.5, 1), 0.5)]  # the last is mostly out of the image
    companions = tuple(
        replace(labels, translation=np.array(centre), size=np.full(3, 0.1), occlusion=occlusion)
        for labels, (centre, occlusion) in zip(frame.companions, placed, strict=True)
    )
    write_records(tmp_path / "t.jsonl", truths_of(replace(frame, occlusion=0.99, companions=companions)))
    assert [(t.object, t.solid, t.held, t.required) for t in read_truths(tmp_path / "t.jsonl")] == [
        ("jar_0", "upright", True, True),
        ("box_0", "cuboid", False, True),
        ("bowl_0", "upright", False, False),
        ("stem_0", "upright", False, False),
    ]
