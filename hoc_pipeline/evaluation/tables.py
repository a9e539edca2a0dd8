"""From a folder of predictions to metrics.json, and to the tables, curves and pictures beside it."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.evaluation.breakdowns import Groups, breakdowns, dataset_groups
from hoc_pipeline.evaluation.curves import Curves, Run, curves_of, write_curves
from hoc_pipeline.evaluation.frame_errors import frame_errors
from hoc_pipeline.evaluation.matching import Comparison, compare
from hoc_pipeline.evaluation.overlays import ImageSource, failure_sheet, overlay_sheet
from hoc_pipeline.evaluation.predictions import FORMAT, SUMMARY_FILE, TRUTH_FILE, predictions_file
from hoc_pipeline.evaluation.printing import HEADLINE, PROTOCOLS, Table, markdown_table, table_title
from hoc_pipeline.evaluation.records import read_predictions, read_truths
from hoc_pipeline.evaluation.scoring import metric_table
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.storage.files import read_json, require_format, write_json, write_text

Metrics = dict[str, dict[str, dict[str, Table]]]  # by depth input, protocol and solver


def write_tables(predictions_folder: Path, dataset: Dataset, out: Path) -> Metrics:
    """Scores what `predict_split` wrote for `dataset`. docs/evaluation.md describes the files made in `out`."""

    def images(frame_id: str) -> tuple[np.ndarray, Camera]:
        frame = dataset.by_id(frame_id)
        return frame.rgb, frame.camera

    synthetic_frames = sum(dataset.manifest["synthetic"].to_pylist())
    return write_results(predictions_folder, dataset_groups(dataset.manifest), images, synthetic_frames, out)


def write_results(folder: Path, groups: Groups, images: ImageSource, synthetic_frames: int, out: Path) -> Metrics:
    """Works from the files alone, so `hoc score` on any of them gives the same table."""
    predicted = read_json(folder / SUMMARY_FILE)
    require_format(folder / SUMMARY_FILE, predicted.get("format"), FORMAT)
    truths = read_truths(folder / TRUTH_FILE)
    out.mkdir(parents=True, exist_ok=True)

    metrics: Metrics = {}
    passed_over: dict[str, dict[str, int]] = {}
    curves: dict[Run, Curves] = {}
    sections = []
    runs = [(depth, solver) for depth, solvers in predicted["poses"].items() for solver in solvers]
    for depth, solver in tqdm(runs, "Scoring", unit="file", leave=False, disable=None):
        predictions = read_predictions(predictions_file(folder, depth, solver))
        for protocol in PROTOCOLS:
            comparison = compare(truths, predictions, protocol)
            table = metrics.setdefault(depth, {}).setdefault(protocol, {})[solver] = metric_table(comparison)
            curves[depth, protocol, solver] = curves_of(comparison)
            passed_over.setdefault(depth, {})[solver] = comparison.passed_over
            sections.append(f"## {table_title(depth, protocol, solver)}\n\n{markdown_table(table)}\n")
            if (depth, protocol, solver) == HEADLINE:
                _write_details(comparison, groups, images, out)

    write_curves(curves, out)
    write_text(out / "tables.md", "\n".join(sections))
    summary = {
        "format": FORMAT,
        "frames": len(truths),
        "synthetic_frames": synthetic_frames,
        "passed_over": passed_over,
    }
    write_json(out / "summary.json", summary)
    write_json(out / "metrics.json", metrics)
    return metrics


def _write_details(headline: Comparison, groups: Groups, images: ImageSource, out: Path) -> None:
    errors = frame_errors(headline)
    write_json(out / "breakdowns.json", breakdowns(headline, groups))
    write_json(out / "frame_errors.json", [error.as_json() for error in errors])
    write_image(out / "overlays.jpg", overlay_sheet(errors, images))
    write_image(out / "failures.jpg", failure_sheet(errors, images))
