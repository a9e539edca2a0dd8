"""Running a detector over labelled frames, with every depth input and every solver that applies to it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.evaluation.records import PoseRecord, truths_of, write_records
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.detection import Detection, Detector
from hoc_pipeline.models.solvers import DEPTH_FREE_SOLVERS, SOLVERS, Solver, solve_each
from hoc_pipeline.storage.files import write_json

FORMAT = 1
TRUTH_FILE = "truth.jsonl"
SUMMARY_FILE = "predictions.json"


@dataclass(frozen=True, eq=False)
class Trial:
    """One frame to predict. The detector sees the images and camera; only EPnP-G is told anything of the truth."""

    frame: str
    rgb: np.ndarray  # (H, W, 3) uint8
    depths_m: Mapping[str, np.ndarray | None]  # by the name of the depth input
    camera: Camera
    truths: list[PoseRecord]  # there may be none, and some may hold only a centre


def predictions_file(folder: Path, depth: str, solver: str) -> Path:
    return folder / f"{depth}_{solver}.jsonl"


def predict_split(detector: Detector, dataset: Dataset, out: Path) -> dict[str, Any]:
    """Writes the truth, and one file of predictions for each depth input and solver, into `out`."""
    if not len(dataset):
        raise HocError("There are no test frames to predict. Put an object under `test` in splits.yaml.")
    trials = (
        Trial(
            frame.id,
            frame.rgb,
            {"sensor": frame.sensor_depth, "exact": frame.depth, "none": None},
            frame.camera,
            truths_of(frame),
        )
        for frame in dataset
    )
    return predict_trials(detector, trials, len(dataset), out)


@small_arrays_on_one_thread()
def predict_trials(detector: Detector, trials: Iterable[Trial], count: int | None, out: Path) -> dict[str, Any]:
    from hoc_pipeline.models.devices import map_on_threads  # PyTorch, which scoring does without

    def detected(trial: Trial) -> tuple[Trial, list[list[Detection]]]:
        raw = (detector.detect(trial.rgb, depth_m, trial.camera) for depth_m in trial.depths_m.values())
        return trial, list(map(detector.calibration.applied, raw))

    frames, truths = 0, []
    detections: dict[str, int] = defaultdict(int)
    found: dict[str, dict[Solver, list[PoseRecord]]] = {}
    results = map_on_threads(detected, trials)
    for trial, by_depth in tqdm(results, "Predicting", count, unit="frame", leave=False, disable=None):
        frames += 1
        truths += trial.truths
        seed = derive_seed(trial.frame)
        for (depth, depth_m), seen in zip(trial.depths_m.items(), by_depth, strict=True):
            solvers = DEPTH_FREE_SOLVERS if depth_m is None else SOLVERS
            records = found.setdefault(depth, {solver: [] for solver in solvers})
            detections[depth] += len(seen)
            for detection in seen:
                true_diagonal_m = _true_diagonal_m(detection, trial)
                for solver, solution in solve_each(detection, trial.camera, solvers, true_diagonal_m, seed).items():
                    records[solver].append(
                        PoseRecord(trial.frame, detection.category, *solution, detection.score, held=detection.held)
                    )

    write_records(out / TRUTH_FILE, truths)
    for depth, records in found.items():
        for solver, poses in records.items():
            write_records(predictions_file(out, depth, solver), poses)
    summary = {
        "format": FORMAT,
        "frames": frames,
        "categories": list(detector.prior_diagonals_m),
        "min_confidence": detector.calibration.min_confidence,
        "detections": dict(detections),
        "poses": {depth: {solver: len(poses) for solver, poses in found[depth].items()} for depth in found},
    }
    write_json(out / SUMMARY_FILE, summary)
    return summary


def _true_diagonal_m(detection: Detection, trial: Trial) -> float:
    """What EPnP-G is told: the size of the container that is seen nearest the detection, or with none its prior."""
    posed = [truth for truth in trial.truths if truth.has_pose]
    if not posed:
        return detection.prior_diagonal_m
    ray = np.linalg.solve(trial.camera.matrix, (*detection.pixels.mean(axis=0), 1))
    return float(np.linalg.norm(max(posed, key=lambda truth: normalized(truth.translation) @ ray).size))
