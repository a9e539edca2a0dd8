import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scoring import true_detection
from hoc_pipeline.evaluation.predictions import predict_split
from hoc_pipeline.evaluation.printing import COLUMNS
from hoc_pipeline.evaluation.scoring import score_files
from hoc_pipeline.evaluation.tables import write_tables
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.pictures.images import read_image
from tests.evaluation.analytic_frames import FrameList, block_frame

DATASET = FrameList([block_frame(index) for index in range(6)])


class FlawedDetector:
    """Reads the labels, but misses frame 2, tilts frame 1 by 8 degrees, and sees a cup in frame 0's ignore region."""

    prior_diagonals_m = dict.fromkeys(("box", "nonstem", "stem"), 0.18)
    calibration = Calibration()

    def detect(self, rgb, depth_m, camera):
        frame = next(frame for frame in DATASET.frames if np.array_equal(frame.rgb, rgb))
        detection = true_detection(frame)
        columns, rows = detection.pixels.astype(int).T
        detection = replace(detection, depth_m=np.zeros(len(rows)) if depth_m is None else depth_m[rows, columns])
        if frame.id == "frame1":
            return [replace(detection, score=0.5, nocs=(detection.nocs - 0.5) @ rotation_about(0, np.radians(8)) + 0.5)]
        if frame.id == "frame0":
            shift = (15, 15) - camera.project(frame.translation)
            return [replace(detection, category="nonstem", score=2, pixels=detection.pixels + shift), detection]
        return [] if frame.id == "frame2" else [detection]


class BlindDetector:
    prior_diagonals_m = FlawedDetector.prior_diagonals_m
    calibration = Calibration()

    def detect(self, rgb, depth_m, camera):
        return []


def evaluated(detector, folder):
    predict_split(detector, DATASET, folder / "predictions")
    write_tables(folder / "predictions", DATASET, folder)
    return folder


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return evaluated(FlawedDetector(), tmp_path_factory.mktemp("evaluation"))


def load(path):
    return json.loads(path.read_text())


def test_metrics_are_nested_by_depth_protocol_and_solver_and_agree_with_scoring_the_files(out):
    metrics, every = load(out / "metrics.json"), ["umeyama", "epnp_a", "epnp_g", "epnp_u"]
    assert list(metrics) == ["sensor", "exact", "none"]
    for depth, protocols in metrics.items():
        assert list(protocols) == ["exact", "choc"]
        for protocol, solvers in protocols.items():
            assert list(solvers) == (["epnp_a", "epnp_g"] if depth == "none" else every)
            for solver, table in solvers.items():
                files = out / "predictions/truth.jsonl", out / f"predictions/{depth}_{solver}.jsonl"
                assert table == score_files(*files, protocol).table


def test_each_flaw_costs_what_it_should(out):
    table = load(out / "metrics.json")["sensor"]["exact"]["umeyama"]
    assert table["box"] == dict.fromkeys(COLUMNS, 100)
    assert table["stem"] == dict.fromkeys(COLUMNS, 50)
    assert (table["nonstem"]["5deg5cm"], table["nonstem"]["10deg5cm"]) == (50, 100)
    assert load(out / "summary.json")["passed_over"]["sensor"]["umeyama"] == 1


def test_frames_are_listed_worst_first(out):
    missed, tilted, *rest = load(out / "frame_errors.json")
    assert (missed["frame"], missed["iou"], missed["caption"]) == ("frame2", None, "stem: missed")
    assert (tilted["frame"], tilted["rotation_deg"]) == ("frame1", pytest.approx(8, abs=0.2))
    assert [error["rotation_deg"] < 0.2 for error in rest] == [True] * 4


def test_breakdowns_part_the_frames(out):
    breakdowns = load(out / "breakdowns.json")
    assert list(breakdowns) == ["occlusion", "grasp", "transparency", "distance", "people", "background"]
    assert {sum(group["frames"] for group in groups) for groups in breakdowns.values()} == {6}
    assert {g["group"]: g["frames"] for g in breakdowns["grasp"]} == {"bottom": 1, "on the table": 1, "top": 4}
    by_transparency = {group["group"]: group["table"]["mean"]["iou50"] for group in breakdowns["transparency"]}
    assert by_transparency == {"opaque": 100, "transparent": 50}


def test_curves_pass_through_the_table(out):
    def curve(name):
        rows = csv.DictReader((out / f"curve_{name}.csv").read_text().splitlines())
        return {float(row["threshold"]): float(row["sensor_exact_umeyama"]) for row in rows}

    mean = load(out / "metrics.json")["sensor"]["exact"]["umeyama"]["mean"]
    assert (curve("iou")[50], curve("rotation")[5]) == (mean["iou50"], mean["5deg5cm"])
    assert curve("rotation")[10] == curve("translation")[1] == mean["10deg5cm"]
    assert all(read_image(out / name).std() > 10 for name in ("curves.png", "overlays.jpg", "failures.jpg"))


def test_a_second_run_writes_the_same_bytes(out, tmp_path):
    evaluated(FlawedDetector(), tmp_path)
    files = [path.relative_to(out) for path in out.rglob("*.*")]
    assert len(files) > 20
    assert [name for name in files if (out / name).read_bytes() != (tmp_path / name).read_bytes()] == []


def test_a_model_that_finds_nothing_scores_zero(tmp_path):
    metrics = load(evaluated(BlindDetector(), tmp_path) / "metrics.json")
    assert metrics["none"]["choc"]["epnp_a"]["mean"] == dict.fromkeys(COLUMNS, 0)
