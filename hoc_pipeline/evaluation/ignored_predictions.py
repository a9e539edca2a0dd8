"""Which predictions count neither for nor against a method, as they may well be of something that has no label."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hoc_pipeline.evaluation.pairs import NONE, Pairs
from hoc_pipeline.evaluation.printing import FOUND_CM
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.pose import box_corners

MATCH_RADIUS_CM = (
    10.0  # the table's loosest limit: a prediction farther than this from a truth is not taken to be of it
)
_CENTRE_ONLY_CORNERS_M = box_corners(np.full(3, 0.1))  # a typical container, where the truth gives no size


def are_ignored(truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], complete: bool) -> np.ndarray:
    """(P,) bool. If the truths are not `complete`, the whole image is an ignore region.

    A bad pose of a container that has to be found is never ignored, whatever stands behind that container.
    """
    truths_in, rows_in = defaultdict(list), defaultdict(list)
    for truth in truths:
        truths_in[truth.frame].append(truth)
    for row, prediction in enumerate(predictions):
        rows_in[prediction.frame].append(row)
    centres_m = np.reshape([prediction.translation for prediction in predictions], (-1, 3))

    passed = np.zeros(len(predictions), bool) if complete else centres_m[:, 2] > 0
    for frame, rows in rows_in.items():
        for regions in {truth.ignore.key: truth.ignore for truth in truths_in[frame] if truth.ignore}.values():
            passed[rows] |= [regions.covers(centre) for centre in centres_m[rows]]
        if candidates := [row for row in rows if passed[row]]:
            passed[candidates] = ~_inside_true_boxes(
                centres_m[candidates], [truth for truth in truths_in[frame] if truth.counts]
            )
    return passed if all(truth.counts for truth in truths) else passed | _match_optional_truths(truths, predictions)


def _inside_true_boxes(points_m: np.ndarray, truths: Sequence[PoseRecord]) -> np.ndarray:
    """Whether each of (P, 3) points is seen inside the image rectangle around some truth's box."""
    offsets = [box_corners(t.size) @ t.rotation.T if t.has_pose else _CENTRE_ONLY_CORNERS_M for t in truths]
    corners = np.reshape(offsets, (-1, 8, 3)) + np.reshape([truth.translation for truth in truths], (-1, 1, 3))
    seen, points = corners[..., :2] / np.maximum(corners[..., 2:], 1e-6), (points_m[:, :2] / points_m[:, 2:])[:, None]
    return ((seen.min(axis=1) <= points) & (points <= seen.max(axis=1))).all(axis=2).any(axis=1)


def _match_optional_truths(truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord]) -> np.ndarray:
    """Whether the nearest truth is one that need not be found, and no other would count the prediction as found."""
    pairs = Pairs.within(truths, predictions, lambda record: record.frame)
    distance_cm = pairs.distances_cm(truths, predictions)
    optional = np.array([not truth.counts for truth in truths] + [False])  # the last is for `NONE`
    passed = optional[pairs.truths_of(pairs.cheapest(np.where(distance_cm < MATCH_RADIUS_CM, distance_cm, np.inf)))]
    finds = (distance_cm < FOUND_CM) & ~optional[pairs.truth_row] & pairs.same_category(truths, predictions)
    return passed & (pairs.cheapest(np.where(finds, 0, np.inf)) == NONE)
