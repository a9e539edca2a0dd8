"""The scores as text, as a build prints them when it is done. Imports nothing heavy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hoc_pipeline.evaluation.printing import (
    CENTRE_COLUMN,
    FOUND_CM,
    GOOD_POSE_DEG,
    TRACKING_COLUMNS,
    aligned,
    figure,
    format_table,
    span,
    tracking_cells,
)
from hoc_pipeline.evaluation.scores_folder import Scores, read_scores, read_tracking

_HEADER = ("frames", "found", "recall", "95%", "wrong category", "false a frame", f"within {GOOD_POSE_DEG}deg")
_AP_COLUMNS = (CENTRE_COLUMN, "15deg10cm")


def closing_tables(evaluation: Path | None, real: Mapping[str, Path], tracking: Path | None = None) -> str:
    """From the folders of the test split's scores, each real set's and the clips'."""
    sets = {name: read_scores(folder) for name, folder in real.items()}
    tables = (
        _test_split(read_scores(evaluation)) if evaluation else "",
        _real(sets) if sets else "",
        _tracking(read_tracking(tracking)["scores"]) if tracking else "",
    )
    return "\n\n".join(filter(None, tables))


def _tracking(scores: dict[str, Any]) -> str:
    rows = [["", *TRACKING_COLUMNS], *([label, *cells] for label, cells in tracking_cells(scores).items())]
    title = f"Rendered clips: {scores['clips']:,}, with {scores['frames']:,} frames."
    return f"{title} Errors are medians. Jitter is the error's change from frame to frame.\n{aligned(rows)}"


def _test_split(scores: Scores) -> str:
    counts, error = scores.detections, scores.detections.get("calibration_error")
    return (
        f"Unseen test objects. {scores.headline_title}\n{format_table(scores.headline, scores.headline_intervals)}\n"
        f"At confidence {counts['min_confidence']:g}: found {counts['found']:,} of {counts['containers']:,}, "
        f"wrong category {counts['wrong_category']:,}, false detections a frame {counts['false_per_frame']:.2f}."
        + ("" if error is None else f" Calibration error {error:.1f}%.")
    )


def _real(sets: Mapping[str, Scores]) -> str:
    rows, notes = [["", *_HEADER, *(f"AP {column}" for column in _AP_COLUMNS)]], []
    for name, scores in sets.items():
        counts = _count_cells(scores.detections)
        rows.append([name, *counts, *(figure(scores.headline["mean"].get(column)) for column in _AP_COLUMNS)])
        notes += [f"{name}: {note}" for note in scores.summary.get("notes", ())]
        if upside_down := scores.detections.get("upside_down"):
            notes.append(
                f"{name}: bad poses that are only upside down: {upside_down:,} of {scores.detections['bad_pose']:,}. "
                "If a can or a box has no top, give its truth a `solid`."
            )
    title = f"Real frames, at the default confidence. Found: the right category, and the centre within {FOUND_CM} cm."
    return "\n".join([title, aligned(rows), *notes])


def _count_cells(counts: dict[str, Any]) -> list[str]:
    return [
        f"{counts['frames']:,}",
        f"{counts['found']:,} of {counts['containers']:,}",
        figure(counts["recall"]),
        span(counts.get("intervals", {}).get("recall")),
        f"{counts['wrong_category']:,}",
        figure(counts["false_per_frame"], 2),
        figure(counts[f"within_{GOOD_POSE_DEG}deg"]),
    ]
