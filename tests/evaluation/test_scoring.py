import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.evaluation import matching
from hoc_pipeline.evaluation.ignore import IgnoreRegions
from hoc_pipeline.evaluation.matching import boxes_of, compare
from hoc_pipeline.evaluation.precision import average_precision
from hoc_pipeline.evaluation.printing import COLUMNS, PROTOCOLS, format_table, markdown_table
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.evaluation.scoring import score_records
from hoc_pipeline.geometry.boxes import iou, symmetric_iou
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import rotation_about

UPRIGHT = rotation_about(0, np.pi / 2)
CAMERA = Camera(100, 100, 50, 50, 100, 100)


def record(frame="a", category="nonstem", x=0.0, y=0.0, z=1.0, tilt_deg=0.0, turn_deg=0.0, **fields):
    rotation = UPRIGHT @ rotation_about(0, np.radians(tilt_deg)) @ rotation_about(2, np.radians(turn_deg))
    size = np.array([0.14, 0.06, 0.2] if category == "box" else [0.08, 0.08, 0.12])
    return PoseRecord(frame, category, rotation, np.array([x, y, z]), size, **fields)


def mean_row(truths, predictions, protocol="exact"):
    return score_records(truths, predictions, protocol).table["mean"]


def test_errors_and_both_ious_agree_with_the_reference_cases(shared_data):
    cases = [json.loads(line) for line in (shared_data / "metric_cases.jsonl").read_text().splitlines()]
    truths, predictions = (
        [
            PoseRecord(str(n), case["category"], **{k: np.array(v) for k, v in case[side].items()}, score=-n)
            for n, case in enumerate(cases)
        ]
        for side in ("truth", "prediction")
    )
    exact, choc = (compare(truths, predictions, protocol) for protocol in PROTOCOLS)
    for name, found in (
        ("iou_as_posed", iou(boxes_of(predictions), boxes_of(truths))),
        ("iou_choc", choc.overlaps.of(np.arange(len(cases)))),
        ("rotation_error_deg", exact.rotation_deg),
        ("rotation_error_deg", choc.rotation_deg),
        ("translation_error_cm", exact.translation_cm),
    ):
        np.testing.assert_allclose(found, [case[name] for case in cases], atol=6e-6 if "iou" in name else 6e-5)


def plain_ap(hits, scores, truths):
    return average_precision(np.array(hits), scores, np.ones((1, len(hits))), np.array([truths]))[0]


def test_average_precision_by_hand():
    assert plain_ap([True, False, False, True, True], -np.arange(5), 4) == pytest.approx((1 + 3 / 5 + 3 / 5) / 4)


def test_equal_scores_count_together():
    assert plain_ap([True, False], np.ones(2), 1) == plain_ap([False, True], np.ones(2), 1) == 0.5


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        ({"x": 0.001, "turn_deg": 33}, COLUMNS),
        ({"x": 0.025}, ("iou25", "iou50", "5deg5cm", "10deg5cm", "10deg10cm", "15deg10cm")),
        ({"x": 0.09}, ("10deg10cm", "15deg10cm")),
        ({"tilt_deg": 12}, ("iou25", "iou50", "iou75", "15deg10cm")),
        ({"tilt_deg": 180}, ("iou25", "iou50", "iou75")),
        ({"category": "stem"}, ()),
        ({"frame": "b"}, ()),
    ],
)
def test_each_column_applies_its_thresholds(error, passes):
    assert mean_row([record()], [record(**error, score=1)]) == {c: 100.0 * (c in passes) for c in COLUMNS}


def test_a_truths_own_symmetry_counts_only_under_exact():
    mug, turned = record(symmetry_deg=360), record(turn_deg=180, score=1)
    assert [mean_row([mug], [turned], protocol)["15deg10cm"] for protocol in PROTOCOLS] == [0, 100]


def test_choc_drops_misses_from_pose_ap_and_exact_counts_them():
    truths, found = [record("a"), record("b")], [record("a", score=0.5), record("b", x=3, y=-2, z=0.2, score=0.9)]
    assert [mean_row(truths, found, protocol)["5deg5cm"] for protocol in PROTOCOLS] == [25, 100]
    assert [mean_row(truths, found, protocol)["iou50"] for protocol in PROTOCOLS] == [25, 25]


def test_the_choc_measure_is_no_overlap():
    apart = [record(x=0.1, y=-0.2)], [record(x=0.0, y=-0.2, score=1)]
    assert compare(*apart, "exact").overlaps.of(np.array([0])) == 0
    assert compare(*apart, "choc").overlaps.of(np.array([0])) > 0.9


def test_a_category_with_no_truth_is_left_out_and_said_so():
    score = score_records([record(), record(category="box")], [record(score=1), record(category="stem", score=1)])
    assert [score.table[row]["iou50"] for row in (*PAPER_CATEGORIES, "mean")] == [0, 100, None, 50]
    assert "stem" in score.notes[-1]
    assert format_table(score.table).splitlines()[3].split() == ["stem", *"-" * 8]
    assert markdown_table(score.table).splitlines()[-1] == "| mean |" + " 50.0 |" * 8


def slow_pose_ap(truths, predictions, degrees, cm):
    free, hits = list(truths), []
    for prediction in sorted(predictions, key=lambda p: -p.score):
        options = []
        for truth in free:
            angle = np.degrees(np.arccos(min(1, truth.rotation[:, 2] @ prediction.rotation[:, 2])))
            distance = np.linalg.norm(truth.translation - prediction.translation) * 100
            if truth.frame == prediction.frame and angle < degrees and distance < cm:
                options.append((angle + distance, truth))
        hits.append(bool(options))
        if options:
            free.remove(min(options, key=lambda option: option[0])[1])
    precisions = [np.mean(hits[: n + 1]) for n in range(len(hits))]
    return 100 * sum(max(precisions[n:]) for n, hit in enumerate(hits) if hit) / len(truths)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(0, 16))
def test_crowded_frames_score_as_a_plain_loop_scores_them_in_any_order(seed, truth_count, prediction_count):
    rng = np.random.default_rng(seed)

    def crowd(count):
        return [
            record(rng.choice(list("abc")), x=rng.normal(0, 0.04), tilt_deg=rng.normal(0, 6), score=rng.random())
            for _ in range(count)
        ]

    truths, predictions = crowd(truth_count), crowd(prediction_count)
    row = mean_row(truths, predictions)
    for column, limits in (("5deg2cm", (5, 2)), ("10deg5cm", (10, 5)), ("15deg10cm", (15, 10))):
        assert row[column] == pytest.approx(slow_pose_ap(truths, predictions, *limits), abs=1e-3)
    assert mean_row(truths[::-1], predictions[::-1]) == row


def test_predictions_in_ignore_regions_are_passed_over_and_counted():
    mask = np.ones(CAMERA.shape, bool)
    mask[10:30, 10:30] = False
    truth = record(ignore=IgnoreRegions.from_mask(mask, CAMERA))
    right, in_region, in_hole = record(score=0.1), record(x=0.3, score=0.9), record(x=-0.3, y=-0.3, score=0.9)

    score = score_records([truth], [right, in_region])
    assert (score.passed_over, score.table["mean"]["iou50"]) == (1, 100)
    assert "ignore regions: 1" in score.notes[1]
    assert mean_row([replace(truth, ignore=None)], [right, in_region])["iou50"] == 50
    for never_excused in (in_hole, record(z=1.5, score=0.9), record(x=-0.3, z=-1, score=0.9)):
        score = score_records([truth], [right, never_excused])
        assert (score.passed_over, score.table["mean"]["iou50"]) == (0, 50)


def test_any_category_has_a_row_and_one_that_the_truth_lacks_is_named():
    score = score_records([record(category="jar"), record()], [record(category=c, score=1) for c in ("jar", "cup")])
    assert {row: cells["iou50"] for row, cells in score.table.items()} == {
        "box": None,
        "nonstem": 0,
        "stem": None,
        "jar": 100,
        "mean": 50,
    }
    assert "cup (1)" in " ".join(score.notes)


def test_a_plain_box_is_the_same_on_any_face_but_a_tall_one_is_not_a_wide_one():
    truth = record(category="box", solid="cuboid", symmetry_deg=180)
    tipped = record(category="box", tilt_deg=90, score=1)
    relabelled = replace(tipped, size=truth.size[[0, 2, 1]])
    assert set(mean_row([truth], [relabelled]).values()) == {100}
    assert mean_row([truth], [tipped])["15deg10cm"] == 0
    assert mean_row([replace(truth, solid="upright")], [relabelled])["15deg10cm"] == 0
    assert mean_row([truth], [relabelled], "choc") == mean_row([replace(truth, solid="upright")], [relabelled], "choc")


def test_a_can_is_the_same_upside_down_only_under_exact():
    can, flipped = record(solid="reversible"), record(tilt_deg=180, turn_deg=40, score=1)
    assert [mean_row([can], [flipped], protocol)["5deg2cm"] for protocol in PROTOCOLS] == [100, 0]


@pytest.mark.parametrize("optional", [{"required": False}, {"category": "other"}])
def test_a_truth_that_need_not_be_found_is_neither_missed_nor_false(optional):
    truths, right = [record(), record(z=1.07, **optional)], record(score=0.1)
    for predictions, passed_over, ap in (
        ([right], 0, 100),
        ([right, record(z=1.08, score=0.9)], 1, 100),
        ([right, record(z=1.3, score=0.9)], 0, 50),
        ([record(z=1.04, score=0.9)], 0, 100),  # nearer to the other, but it finds the one that counts
    ):
        score = score_records(truths, predictions)
        assert (score.passed_over, score.table["mean"]["5deg5cm"]) == (passed_over, ap)


def test_a_truth_with_only_a_centre_counts_in_the_centre_column_alone():
    truths = [record(), PoseRecord.at_centre("a", "nonstem", np.array([0.3, 0, 1]))]
    row = mean_row(truths, [record(x=0.33, tilt_deg=70, score=0.9), record(score=0.5)])
    assert row == dict.fromkeys([*COLUMNS, "5cm"], 100)
    assert mean_row(truths, [record(score=0.5)]) == dict.fromkeys(COLUMNS, 100) | {"5cm": 50}


def test_an_incomplete_truth_excuses_only_what_is_away_from_its_containers():
    for stray, ap in ((record(x=0.3, score=0.9), 100), (record(z=1.4, score=0.9), 50)):
        assert score_records([record()], [record(score=0.1), stray], complete=False).table["mean"]["iou50"] == ap


def test_an_interval_is_over_objects_not_frames():
    def interval(found_of_object, frames_each=10):
        frames = [(f"{n}/{k}", n) for n in range(len(found_of_object)) for k in range(frames_each)]
        truths = [record(frame, object=str(n)) for frame, n in frames]
        predictions = [record(frame, score=1) for frame, n in frames if found_of_object[n]]
        return score_records(truths[::-1], predictions).intervals["mean"]["iou50"]

    assert interval([1]) is None
    assert interval([1, 0]) == (0, 100)
    assert interval([1, 0] * 25, 1) == interval([1, 0] * 25, 4) == pytest.approx((36, 64), abs=3)  # the binomial's
    assert score_records([record()], []).intervals is None


def slow_iou_matches(comparison, threshold):
    true, predicted = boxes_of(comparison.truths), boxes_of(comparison.predictions)
    rows, columns = np.indices((len(predicted), len(true))).reshape(2, -1)
    symmetry_deg = np.array([truth.symmetry_deg for truth in comparison.truths])[columns]
    ious, matches = symmetric_iou(predicted[rows], true[columns], symmetry_deg).reshape(len(predicted), -1), []
    for row in ious:
        matches.append(int(row.argmax()) if row.max() >= threshold else -1)
        ious[:, row.argmax()] -= 2 * (matches[-1] >= 0)
    return matches


@pytest.mark.parametrize(("symmetry_deg", "count"), [(0, 20), (90, 50), (180, 50)])
def test_measuring_only_the_ious_that_matter_gives_the_same_matches(symmetry_deg, count):
    rng = np.random.default_rng(symmetry_deg)
    truths, predictions = (
        [
            record(
                "a",
                "box",
                *rng.normal((0, 0, 1, 0, 0), (0.01, 0.01, 0.01, 9, 30)),
                score=rng.random(),
                symmetry_deg=symmetry_deg,
            )
            for _ in range(count)
        ]
        for _ in range(2)
    )
    comparison = compare(truths + truths[:5], predictions + predictions[:9], "exact")
    for threshold, rows in zip((0.25, 0.7), comparison.match_by_iou([0.25, 0.7]).truth_rows, strict=True):
        assert rows.tolist() == slow_iou_matches(comparison, threshold)


@pytest.mark.parametrize("spread_m", [0, 0.01])
def test_a_crowded_frame_has_few_of_its_ious_measured(monkeypatch, spread_m):
    measured, rng = [], np.random.default_rng(0)
    monkeypatch.setattr(
        matching, "symmetric_iou", lambda *pairs: measured.append(len(pairs[0])) or symmetric_iou(*pairs)
    )
    truths = [record("a", "nonstem", *rng.normal((0, 0, 1), spread_m)) for _ in range(300)]
    predictions = [replace(truth, translation=truth.translation + 0.002, score=rng.random()) for truth in truths]
    row = mean_row(truths, predictions)
    assert row["15deg10cm"] == 100 and row["iou25"] > 99 and 0 < sum(measured) < 3000  # of 90,000 pairs
