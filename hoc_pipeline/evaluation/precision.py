"""Average precision and the table of it: over all truths, over a group of them, or over a resample."""

from collections.abc import Mapping

import numpy as np

from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES, ordered_categories
from hoc_pipeline.evaluation.matching import Comparison, Matches
from hoc_pipeline.evaluation.pairs import NONE
from hoc_pipeline.evaluation.printing import CENTRE_COLUMN, FOUND_CM, IOU_COLUMNS, POSE_COLUMNS, Table

Columns = Mapping[tuple[str, ...], Matches]  # by the names of their thresholds

DECIMALS = 3


def matched_columns(comparison: Comparison, centres: bool = False) -> Columns:
    """The centre-distance column is there if `centres` asks for it, or some truth has only a centre."""
    columns = {
        tuple(IOU_COLUMNS): comparison.match_by_iou(list(IOU_COLUMNS.values())),
        tuple(POSE_COLUMNS): comparison.match_by_pose(list(POSE_COLUMNS.values())),
    }
    if centres or not all(truth.has_pose for truth in comparison.truths):
        columns[CENTRE_COLUMN,] = comparison.match_by_centre([FOUND_CM])
    return columns


def metric_table(comparison: Comparison, columns: Columns, group: np.ndarray | None = None) -> Table:
    """Over all truths, or over those of a (G,) bool `group` and the predictions that are nearest to them."""
    weights = None if group is None else np.append(group, False)[None].astype(float)
    cells = weighted_cells(comparison, columns, weights)
    return {
        row: {name: None if values is None else float(values[0].round(DECIMALS)) for name, values in found.items()}
        for row, found in cells.items()
    }


def weighted_cells(
    comparison: Comparison, columns: Columns, weights: np.ndarray | None
) -> dict[str, dict[str, np.ndarray | None]]:
    """By row and column, (B,) AP in percent for `ap_percent`'s weights, or None where there is no truth."""
    rows = (*ordered_categories([*PAPER_CATEGORIES, *(truth.category for truth in comparison.truths)]), "mean")
    cells: dict[str, dict[str, np.ndarray | None]] = {row: {} for row in rows}
    for names, matches in columns.items():
        found = ap_percent(comparison, matches, weights)
        for row in rows:
            cells[row] |= {name: found[row][index] if row in found else None for index, name in enumerate(names)}
    return cells


def ap_percent(comparison: Comparison, matches: Matches, weights: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """(T, B) AP at each threshold, for each category that has a truth and for their "mean". NaN if it weighs 0.

    `weights` is (B, G + 1): how often each truth counts, and last, a prediction in a frame that has none.
    Any other prediction counts as often as the truth that it matches or, failing that, the nearest.
    """
    owners = matches.truth_rows
    if weights is None:
        weights = np.ones((1, len(comparison.truths) + 1))
    else:
        owners = np.where(owners == NONE, comparison.nearest_truths, owners)
    true_category, predicted_category = (
        np.array([record.category for record in records], str)
        for records in (comparison.truths, comparison.predictions)
    )
    scores = np.array([prediction.score or 0 for prediction in comparison.predictions])
    present = np.array([truth.has_pose for truth in comparison.truths], bool) | matches.counted_truths
    found = {}
    for category in ordered_categories(true_category[present & weights[:, :-1].any(axis=0)].tolist()):
        rows = (predicted_category == category) & matches.counted_predictions
        counts = weights[:, :-1] @ ((true_category == category) & matches.counted_truths)
        found[category] = 100 * np.array(
            [
                average_precision(truths[rows] != NONE, scores[rows], weights[:, owned[rows]], counts)
                for truths, owned in zip(matches.truth_rows, owners, strict=True)
            ]
        )
        found[category][:, weights[:, :-1] @ ((true_category == category) & present) == 0] = np.nan
    if found:
        found["mean"] = np.ma.masked_invalid(list(found.values())).mean(axis=0).filled(np.nan)
    return found


def average_precision(hits: np.ndarray, scores: np.ndarray, weights: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """(B,) all-point interpolated AP from (P,) hits and falling scores, (B, P) weights and (B,) counts of truths.

    No threshold on the score can part equal scores, so they enter the precision-recall curve together.
    """
    if not len(scores):
        return np.zeros(len(weights))
    ends = np.flatnonzero(np.append(np.diff(scores) != 0, True))
    found, made = (weights * hits).cumsum(axis=1)[:, ends], weights.cumsum(axis=1)[:, ends]
    precision = np.maximum.accumulate((found / np.where(made > 0, made, 1))[:, ::-1], axis=1)[:, ::-1]
    return (np.diff(found, axis=1, prepend=0) * precision).sum(axis=1) / np.where(truths > 0, truths, 1)
