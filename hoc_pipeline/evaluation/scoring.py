"""Average precision, and the table of it, for any method's pose records."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import CATEGORIES
from hoc_pipeline.evaluation.matching import Comparison, Matches, compare
from hoc_pipeline.evaluation.printing import COLUMNS, IOU_COLUMNS, POSE_COLUMNS, PROTOCOLS, Protocol, Table
from hoc_pipeline.evaluation.records import PoseRecord, read_predictions, read_truths, require_metres

_DECIMALS = 3


@dataclass(frozen=True)
class Score:
    table: Table
    truths: int
    predictions: int
    passed_over: int  # predictions in ignore regions, which count neither way
    on_other_frames: int  # predictions on frames that the truth does not name, which are false
    behind_camera: int  # records of either kind

    @property
    def notes(self) -> list[str]:
        """What to print with the table."""
        notes = [
            f"Predictions: {self.predictions}. Truths: {self.truths}.",
            f"Predictions passed over for lying in ignore regions: {self.passed_over}.",
        ]
        if self.on_other_frames:
            notes.append(f"Predictions on frames that the truth does not name, so false: {self.on_other_frames}.")
        if self.behind_camera:
            notes.append(f"Records behind the camera: {self.behind_camera}. Use OpenCV's axes, where z points forward.")
        if absent := [category for category in CATEGORIES if self.table[category][COLUMNS[0]] is None]:
            notes.append(f"Left out of the mean for having no truth: {', '.join(absent)}.")
        return notes


def score_files(truth: Path, predictions: Path, protocol: Protocol = "exact") -> Score:
    problems = Problems()
    with problems.collect():
        truths = read_truths(truth)
        require_metres(truth, truths)
    with problems.collect():
        predicted = read_predictions(predictions)
        require_metres(predictions, predicted)
    problems.raise_if_any()
    score = score_records(truths, predicted, protocol)
    if predicted and score.on_other_frames == len(predicted):
        raise HocError(
            f"{predictions}: no frame is also in {truth}. This file has {predicted[0].frame!r} and that one has "
            f"{truths[0].frame!r}. Name the frames alike in both."
        )
    return score


def score_records(
    truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], protocol: Protocol = "exact"
) -> Score:
    if protocol not in PROTOCOLS:
        raise ValueError(f"unknown protocol {protocol!r}: choose from {', '.join(PROTOCOLS)}")
    comparison = compare(truths, predictions, protocol)
    frames = {truth.frame for truth in truths}
    strays = sum(prediction.frame not in frames for prediction in predictions)
    behind = sum(bool(record.translation[2] < 0) for record in (*truths, *predictions))
    return Score(metric_table(comparison), len(truths), len(predictions), comparison.passed_over, strays, behind)


def metric_table(comparison: Comparison, frames: Collection[str] | None = None) -> Table:
    """The table over all frames, or over `frames` alone."""
    by_iou = ap_percent(comparison, comparison.match_by_iou(list(IOU_COLUMNS.values())), frames)
    by_pose = ap_percent(comparison, comparison.match_by_pose(list(POSE_COLUMNS.values())), frames)
    return {
        row: dict(zip(COLUMNS, by_iou[row] + by_pose[row], strict=True)) if row in by_iou else dict.fromkeys(COLUMNS)
        for row in (*CATEGORIES, "mean")
    }


def ap_percent(
    comparison: Comparison, matches: Matches, frames: Collection[str] | None = None
) -> dict[str, list[float]]:
    """AP at each threshold, for each category that has a truth and for their "mean"."""
    true_category, predicted_category = (
        np.array([record.category if frames is None or record.frame in frames else "" for record in records], str)
        for records in (comparison.truths, comparison.predictions)
    )
    scores = np.array([prediction.score or 0 for prediction in comparison.predictions])
    found: dict[str, np.ndarray] = {}
    for category in CATEGORIES:
        if category in true_category:
            rows = (predicted_category == category) & matches.counted_predictions
            count = int(((true_category == category) & matches.counted_truths).sum())
            found[category] = average_precision(matches.hits[:, rows], scores[rows], count)
    if found:
        found["mean"] = np.mean(list(found.values()), axis=0)
    return {row: np.round(values * 100, _DECIMALS).tolist() for row, values in found.items()}


def average_precision(hits: np.ndarray, scores: np.ndarray, truth_count: int) -> np.ndarray:
    """(T,) all-point interpolated AP from (T, P) hits, given (P,) scores in falling order.

    No threshold on the score can part equal scores, so they enter the precision-recall curve together.
    """
    if not len(scores) or not truth_count:
        return np.zeros(len(hits))
    ends = np.flatnonzero(np.append(np.diff(scores) != 0, True))
    found = hits.cumsum(axis=1)[:, ends]
    precision = np.maximum.accumulate((found / (ends + 1))[:, ::-1], axis=1)[:, ::-1]
    return (np.diff(found, axis=1, prepend=0) * precision).sum(axis=1) / truth_count
