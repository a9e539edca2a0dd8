"""`hoc score`: the table for any method's pose records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import OTHER
from hoc_pipeline.evaluation.intervals import bootstrap, table_intervals
from hoc_pipeline.evaluation.matching import compare
from hoc_pipeline.evaluation.precision import matched_columns, metric_table
from hoc_pipeline.evaluation.printing import PROTOCOLS, Intervals, Protocol, Table
from hoc_pipeline.evaluation.records import PoseRecord, read_predictions, read_truths, require_metres

_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Score:
    table: Table
    intervals: Intervals | None  # if the truths name their objects
    passed_over: int  # predictions that count neither way
    notes: list[str]  # what to print with the table


def score_files(truth: Path, predictions: Path, protocol: Protocol = "exact", complete: bool = True) -> Score:
    problems = Problems()
    with problems.collect():
        truths = read_truths(truth)
        require_metres(truth, truths)
    with problems.collect():
        predicted = read_predictions(predictions)
        require_metres(predictions, predicted)
    problems.raise_if_any()
    if predicted and {record.frame for record in predicted}.isdisjoint(record.frame for record in truths):
        raise HocError(
            f"{predictions}: no frame is also in {truth}. This file has {predicted[0].frame!r} and that one has "
            f"{truths[0].frame!r}. Name the frames alike in both."
        )
    return score_records(truths, predicted, protocol, complete)


def score_records(
    truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], protocol: Protocol = "exact", complete: bool = True
) -> Score:
    """`complete` says that every container in view has a truth."""
    if protocol not in PROTOCOLS:
        raise ValueError(f"unknown protocol {protocol!r}: choose from {', '.join(PROTOCOLS)}")
    comparison = compare(truths, predictions, protocol, complete)
    columns, resamples = matched_columns(comparison), bootstrap(comparison.truths)
    table = metric_table(comparison, columns)
    frames = {truth.frame for truth in truths}
    strays = sum(prediction.frame not in frames for prediction in predictions)

    optional = len(truths) - len(comparison.truths)
    where = "in ignore regions" if complete else "away from every truth"
    unknown = Counter(prediction.category for prediction in predictions if prediction.category not in table)
    noted = {
        f"Truths that need not be found, being barely visible or `{OTHER}`: {{}}.": optional,
        "Truths with only a centre, which count in the last column alone: {}.": sum(
            not truth.has_pose for truth in comparison.truths
        ),
        "Predictions on frames that the truth does not name, so false: {}.": complete and strays,
        "Records behind the camera: {}. Use OpenCV's axes, where z points forward.": sum(
            bool(record.translation[2] < 0) for record in (*truths, *predictions)
        ),
        "Predictions of categories that the truth does not have: {}.": ", ".join(
            f"{name} ({count})" for name, count in unknown.most_common(_NAMES_SHOWN)
        ),
        "Left out of the mean for having no truth: {}.": ", ".join(
            row for row, cells in table.items() if row != "mean" and set(cells.values()) == {None}
        ),
    }
    notes = [
        f"Predictions: {len(predictions)}. Truths: {len(truths)}.",
        f"Predictions passed over for lying {where}{' or on such truths as need not be found' if optional else ''}: "
        f"{comparison.passed_over}.",
        *(note.format(value) for note, value in noted.items() if value),
    ]
    intervals = table_intervals(comparison, columns, resamples) if resamples else None
    return Score(table, intervals, comparison.passed_over, notes)
