"""Comparing predictions with truths under a protocol, and matching them by IoU, pose or centre."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.evaluation.choc_measure import choc_iou
from hoc_pipeline.evaluation.ignored_predictions import MATCH_RADIUS_CM, are_ignored
from hoc_pipeline.evaluation.overlaps import Measure, Overlaps
from hoc_pipeline.evaluation.pairs import NONE, Pairs
from hoc_pipeline.evaluation.printing import Protocol
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.boxes import Boxes, iou_ceiling, solid_rotation_error_deg, symmetric_iou
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, HALF_TURN, default_symmetry_deg

CHOC_POSE_MIN_IOU = 0.1  # under `choc`, only what is matched above this "IoU" has its pose scored
_CHUNK = 8192  # pairs at a time, so that the working arrays stay in the CPU's cache


@dataclass(frozen=True, eq=False)
class Matches:
    """The outcome at T thresholds, for P predictions (best score first) and G truths."""

    truth_rows: np.ndarray  # (T, P), or `NONE`
    counted_predictions: np.ndarray  # (P,) bool
    counted_truths: np.ndarray  # (G,) bool


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every prediction against every truth of its frame and category, under one protocol."""

    protocol: Protocol
    truths: Sequence[PoseRecord]  # those that have to be found
    predictions: Sequence[PoseRecord]  # best score first, less those passed over
    passed_over: int
    pairs: Pairs
    # For each pair. Against a truth that is only a centre, the IoU is 0 and the rotation error NaN.
    overlaps: Overlaps
    rotation_deg: np.ndarray
    translation_cm: np.ndarray

    def match_by_iou(self, thresholds: Sequence[float] | np.ndarray) -> Matches:
        return Matches(self.pairs.truths_of(self.overlaps.greedy(np.asarray(thresholds))), *self._posed)

    def match_by_pose(self, degrees_and_cm: Sequence[tuple[float, float]]) -> Matches:
        degrees, cm = np.transpose(degrees_and_cm)[..., None]
        predictions, truths = self._overlapping if self.protocol == "choc" else self._posed
        allowed = (self.rotation_deg < degrees) & (self.translation_cm < cm)
        allowed &= predictions[self.pairs.prediction_row] & truths[self.pairs.truth_row]
        chosen = self.pairs.greedy(allowed, self.rotation_deg + self.translation_cm)
        return Matches(self.pairs.truths_of(chosen), predictions, truths)

    def match_by_centre(self, cm: Sequence[float]) -> Matches:
        chosen = self.pairs.greedy(self.translation_cm < np.array(cm)[:, None], self.translation_cm)
        return Matches(
            self.pairs.truths_of(chosen), np.ones(len(self.predictions), bool), np.ones(len(self.truths), bool)
        )

    @cached_property
    def nearest_truths(self) -> np.ndarray:
        """(P,) the nearest truth of any category in each prediction's frame, or `NONE`."""
        pairs = Pairs.within(self.truths, self.predictions, lambda record: record.frame)
        return pairs.truths_of(pairs.cheapest(pairs.distances_cm(self.truths, self.predictions)))

    @cached_property
    def _posed(self) -> tuple[np.ndarray, np.ndarray]:
        """What counts where a pose is judged: neither a truth that is only a centre, nor the prediction of it."""
        posed = np.array([truth.has_pose for truth in self.truths], bool)
        if posed.all():
            return np.ones(len(self.predictions), bool), posed
        return np.append(posed, True)[self.match_by_centre([MATCH_RADIUS_CM]).truth_rows[0]], posed

    @cached_property
    def _overlapping(self) -> tuple[np.ndarray, np.ndarray]:
        (rows,) = self.match_by_iou([np.nextafter(CHOC_POSE_MIN_IOU, 1)]).truth_rows
        return rows != NONE, np.isin(np.arange(len(self.truths)), rows)


def compare(
    truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], protocol: Protocol, complete: bool = True
) -> Comparison:
    """`complete` says that every container in view has a truth."""
    kept = [p for p, passed in zip(predictions, are_ignored(truths, predictions, complete), strict=True) if not passed]
    # Position settles equal scores, so the order of a file's lines never matters.
    kept.sort(key=lambda prediction: (-(prediction.score or 0), prediction.translation.tolist()))
    truths = [truth for truth in truths if truth.counts]
    pairs = Pairs.within(truths, kept, lambda record: (record.frame, record.category))

    predicted, true = boxes_of(kept), boxes_of(truths)
    symmetry_deg = np.array([symmetry_deg_of(truth, protocol) for truth in truths], int)
    solid = np.array([truth.solid if protocol == "exact" else "upright" for truth in truths], str)
    posed = np.array([truth.has_pose for truth in truths], bool)
    true_identity = _identities(true, symmetry_deg, np.unique(solid, return_inverse=True)[1], posed)
    first_equal = _first_equal_rows(
        _identities(predicted)[pairs.prediction_row] * len(truths) + true_identity[pairs.truth_row]
    )

    def measure(function: Callable[..., np.ndarray], unposed: float, *of_truths: np.ndarray) -> Measure:
        def measured(rows: np.ndarray) -> np.ndarray:
            values = np.empty(len(rows))
            for start in range(0, len(rows), _CHUNK):
                chunk = slice(start, start + _CHUNK)
                p, t = pairs.prediction_row[rows[chunk]], pairs.truth_row[rows[chunk]]
                values[chunk] = np.where(posed[t], function(predicted[p], true[t], *(a[t] for a in of_truths)), unposed)
            return values

        return measured

    def for_every_pair(measured: Measure) -> np.ndarray:
        values, distinct = np.empty(len(pairs)), np.flatnonzero(first_equal == np.arange(len(pairs)))
        values[distinct] = measured(distinct)
        return values[first_equal]

    if protocol == "choc":
        overlaps = Overlaps(pairs, first_equal, measure(choc_iou, 0, symmetry_deg == ANY_ANGLE), None)
    else:
        upper_bounds = for_every_pair(measure(iou_ceiling, 0, symmetry_deg))
        overlaps = Overlaps(pairs, first_equal, measure(symmetric_iou, 0, symmetry_deg), upper_bounds)
    rotation_deg = for_every_pair(measure(solid_rotation_error_deg, np.nan, symmetry_deg, solid))
    passed_over = len(predictions) - len(kept)
    return Comparison(
        protocol, truths, kept, passed_over, pairs, overlaps, rotation_deg, pairs.distances_cm(truths, kept)
    )


def boxes_of(records: Sequence[PoseRecord]) -> Boxes:
    """The records' boxes, with what rounding did to their rotations undone. A centre alone gives a unit cube."""
    rotations = np.array([record.rotation if record.has_pose else np.eye(3) for record in records], float)
    left, _, right = np.linalg.svd(rotations.reshape(-1, 3, 3))
    translations = np.array([record.translation for record in records], float).reshape(-1, 3)
    sizes = np.array([record.size for record in records], float).reshape(-1, 3)
    return Boxes(left @ right, translations, np.nan_to_num(sizes, nan=1))


def symmetry_deg_of(truth: PoseRecord, protocol: Protocol) -> int:
    if protocol == "choc":
        return HALF_TURN if truth.category == "box" else ANY_ANGLE
    if truth.solid == "cuboid":  # its turns exchange its sides, so each leaves the box as it is
        return HALF_TURN
    return default_symmetry_deg(truth.category, truth.size) if truth.symmetry_deg is None else truth.symmetry_deg


def _identities(boxes: Boxes, *traits: np.ndarray) -> np.ndarray:
    """(N,) numbers under N, equal for equal boxes with equal (N,) traits."""
    rows = np.column_stack([boxes.rotation.reshape(-1, 9), boxes.translation, boxes.size, *traits])
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()


def _first_equal_rows(keys: np.ndarray) -> np.ndarray:
    """For each of (N,) keys, the first row that has the same."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]
