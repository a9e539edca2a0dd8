"""From a folder of predictions to metrics.json, and to the tables, curves and pictures beside it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.evaluation.breakdowns import Conditions, breakdowns, dataset_conditions
from hoc_pipeline.evaluation.curves import Curves, Run, curves_of, write_curves
from hoc_pipeline.evaluation.details import write_details
from hoc_pipeline.evaluation.intervals import bootstrap, table_intervals
from hoc_pipeline.evaluation.matching import compare
from hoc_pipeline.evaluation.outcomes import calibration_error, detection_counts, outcomes_of
from hoc_pipeline.evaluation.overlays import Pictures
from hoc_pipeline.evaluation.precision import matched_columns, metric_table
from hoc_pipeline.evaluation.predictions import FORMAT, SUMMARY_FILE, TRUTH_FILE, predictions_file
from hoc_pipeline.evaluation.printing import (
    HEADLINE,
    HEADLINE_WITHOUT_DEPTH,
    PROTOCOLS,
    Table,
    markdown_table,
    table_title,
)
from hoc_pipeline.evaluation.records import PoseRecord, read_predictions, read_truths
from hoc_pipeline.evaluation.scores_folder import FORMAT as SCORES_FORMAT
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.storage.files import read_json, require_format, write_json, write_text

Metrics = dict[str, dict[str, dict[str, Table]]]  # by depth input, protocol and solver

_FIRST_RELEASE_CONFIDENCE = 0.3  # its predictions do not record their model's default


@dataclass(frozen=True)
class ScoredFrames:
    """What scoring needs of the frames, beyond their truths."""

    conditions: Callable[[Sequence[PoseRecord]], Conditions]
    pictures: Pictures
    facts: dict[str, Any]  # for summary.json
    complete: bool = True  # every container in view has a truth
    centres: bool = False  # give the centre-distance column even if every truth has a pose
    independent: bool = False  # they are no video, so intervals may draw frames where the truths name no objects


def write_tables(predictions_folder: Path, dataset: Dataset, out: Path) -> Metrics:
    """Scores what `predict_split` wrote for `dataset`. docs/evaluation.md describes the files made in `out`."""

    def pictures(ids: Collection[str]) -> Iterator[tuple[str, np.ndarray, Camera]]:
        return ((frame.id, frame.rgb, frame.camera) for frame in map(dataset.by_id, sorted(ids)))

    facts = {"synthetic_frames": sum(dataset.manifest["synthetic"].to_pylist())}
    return write_results(predictions_folder, ScoredFrames(partial(dataset_conditions, dataset), pictures, facts), out)


def write_results(folder: Path, frames: ScoredFrames, out: Path) -> Metrics:
    """Works from the files alone, so `hoc score` on any of them gives the same table."""
    predicted = read_json(folder / SUMMARY_FILE)
    require_format(folder / SUMMARY_FILE, predicted.get("format"), FORMAT)
    truths = read_truths(folder / TRUTH_FILE, may_be_empty=True)
    conditions = frames.conditions(truths)
    resamples = bootstrap([truth for truth in truths if truth.counts], frames.independent)
    headline_run = HEADLINE if HEADLINE[0] in predicted["poses"] else HEADLINE_WITHOUT_DEPTH
    out.mkdir(parents=True, exist_ok=True)

    metrics: Metrics = {}
    intervals: dict[str, dict[str, dict[str, Any]]] = {}
    passed_over: dict[str, dict[str, int]] = {}
    curves: dict[Run, Curves] = {}
    sections = []
    runs = [(depth, solver) for depth, solvers in predicted["poses"].items() for solver in solvers]
    for depth, solver in tqdm(runs, "Scoring", unit="file", leave=False, disable=None):
        predictions = read_predictions(predictions_file(folder, depth, solver))
        for protocol in PROTOCOLS:
            comparison = compare(truths, predictions, protocol, frames.complete)
            columns = matched_columns(comparison, frames.centres)
            table = metrics.setdefault(depth, {}).setdefault(protocol, {})[solver] = metric_table(comparison, columns)
            spread = table_intervals(comparison, columns, resamples) if resamples else None
            intervals.setdefault(depth, {}).setdefault(protocol, {})[solver] = spread
            if any(truth.has_pose for truth in comparison.truths):
                curves[depth, protocol, solver] = curves_of(comparison)
            passed_over.setdefault(depth, {})[solver] = comparison.passed_over
            sections.append(f"## {table_title(depth, protocol, solver)}\n\n{markdown_table(table, spread)}\n")
            if (depth, protocol, solver) == headline_run:
                headline = comparison
                write_json(out / "breakdowns.json", breakdowns(comparison, columns, conditions))

    min_confidence = predicted.get("min_confidence", _FIRST_RELEASE_CONFIDENCE)
    confident = compare(truths, _reported(folder, headline_run, min_confidence), "exact", frames.complete)
    outcomes = outcomes_of(confident, frames.complete)
    counts = detection_counts(outcomes, predicted["frames"], frames.complete, resamples)
    error = calibration_error(headline) if frames.complete and headline_run == HEADLINE else None
    confidence = {"min_confidence": min_confidence, "calibration_error": error}
    write_details(headline, confident, outcomes, conditions, frames.pictures, out)
    if curves:
        write_curves(curves, out)
    summary = {
        "format": SCORES_FORMAT,
        "frames": predicted["frames"],
        **frames.facts,
        "passed_over": passed_over,
        "headline": headline_run,
        "intervals_over": resamples and {resamples.over: resamples.units},
        "model_categories": predicted.get("categories"),
    }
    write_text(out / "tables.md", "\n".join(sections))
    write_json(out / "summary.json", summary)
    write_json(out / "detections.json", confidence | counts)
    write_json(out / "intervals.json", intervals)
    write_json(out / "metrics.json", metrics)
    return metrics


def _reported(folder: Path, run: Run, min_confidence: float) -> list[PoseRecord]:
    """What the predictor gives by default: for each sure detection, the run's pose or else the one without depth."""
    depth, _, solver = run
    poses, fallbacks = (
        read_predictions(predictions_file(folder, depth, s)) for s in (solver, HEADLINE_WITHOUT_DEPTH[2])
    )
    solved = {(pose.frame, pose.category, pose.score) for pose in poses}
    poses += [pose for pose in fallbacks if (pose.frame, pose.category, pose.score) not in solved]
    return [pose for pose in poses if (pose.score or 0) >= min_confidence]
