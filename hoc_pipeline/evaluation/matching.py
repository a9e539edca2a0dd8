"""Pairing predictions with truths, and matching them greedily at many thresholds at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.evaluation.choc_measure import choc_iou
from hoc_pipeline.evaluation.printing import Protocol
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.boxes import Boxes, rotation_error_deg, symmetric_iou
from hoc_pipeline.geometry.pose import box_corners
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, HALF_TURN, default_symmetry_deg

CHOC_POSE_GATE = 0.1  # under `choc`, only what is matched above this "IoU" has its pose scored


@dataclass(frozen=True, eq=False)
class Matches:
    """The outcome at T thresholds, for P predictions (best score first) and G truths."""

    hits: np.ndarray  # (T, P) bool
    counted_predictions: np.ndarray  # (P,) bool
    counted_truths: np.ndarray  # (G,) bool


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every prediction against every truth of its frame and category, under one protocol."""

    protocol: Protocol
    truths: Sequence[PoseRecord]
    predictions: Sequence[PoseRecord]  # best score first, less those passed over
    passed_over: int  # predictions that lay in ignore regions
    # One entry per pair:
    prediction_row: np.ndarray
    truth_row: np.ndarray
    turn: np.ndarray  # the prediction's place, by score, among those of its frame and category
    iou: np.ndarray
    rotation_deg: np.ndarray
    translation_cm: np.ndarray

    def match_by_iou(self, thresholds: Sequence[float] | np.ndarray) -> Matches:
        hits, _ = self._greedy(self.iou >= np.asarray(thresholds)[:, None], -self.iou)
        return Matches(hits, np.ones(len(self.predictions), bool), np.ones(len(self.truths), bool))

    def match_by_pose(self, degrees_and_cm: Sequence[tuple[float, float]]) -> Matches:
        degrees, cm = np.transpose(degrees_and_cm)[..., None]
        allowed = (self.rotation_deg < degrees) & (self.translation_cm < cm)
        predictions, truths = np.ones(len(self.predictions), bool), np.ones(len(self.truths), bool)
        if self.protocol == "choc":
            (predictions,), (truths,) = self._greedy(self.iou[None] > CHOC_POSE_GATE, -self.iou)
            allowed &= predictions[self.prediction_row] & truths[self.truth_row]
        hits, _ = self._greedy(allowed, self.rotation_deg + self.translation_cm)
        return Matches(hits, predictions, truths)

    def _greedy(self, allowed: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In order of score, each prediction takes its cheapest free truth among the (T, pairs) `allowed`.

        Gives (T, P) and (T, G): which were matched. Frames do not compete, so all of them take each step together.
        """
        by_cost = np.lexsort((cost, self.prediction_row))
        choice = np.empty_like(by_cost)
        choice[by_cost] = np.arange(len(cost)) - np.searchsorted(self.prediction_row, self.prediction_row[by_cost])
        order = np.lexsort((choice, self.turn))
        order = order[allowed.any(axis=0)[order]]
        step_starts = np.flatnonzero(np.diff(self.turn[order]) | np.diff(choice[order])) + 1

        hits = np.zeros((len(allowed), len(self.predictions)), bool)
        taken = np.zeros((len(allowed), len(self.truths)), bool)
        for pairs in np.split(order, step_starts):
            predictions, truths = self.prediction_row[pairs], self.truth_row[pairs]
            matched = allowed[:, pairs] & ~hits[:, predictions] & ~taken[:, truths]
            hits[:, predictions] |= matched
            taken[:, truths] |= matched
        return hits, taken


def compare(truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], protocol: Protocol) -> Comparison:
    rows_of_frame = defaultdict(list)
    for row, truth in enumerate(truths):
        rows_of_frame[truth.frame].append(row)
    kept = [p for p in predictions if not _is_ignored(p, [truths[row] for row in rows_of_frame[p.frame]])]
    # Position settles equal scores, so the order of a file's lines never matters.
    kept.sort(key=lambda prediction: (-(prediction.score or 0), prediction.translation.tolist()))

    pairs: list[tuple[int, int, int]] = []
    turns: dict[tuple[str, str], int] = defaultdict(int)
    for row, prediction in enumerate(kept):
        group = prediction.frame, prediction.category
        pairs += [(row, t, turns[group]) for t in rows_of_frame[prediction.frame] if truths[t].category == group[1]]
        turns[group] += 1
    prediction_row, truth_row, turn = np.array(pairs, int).reshape(-1, 3).T

    predicted, true = boxes_of(kept)[prediction_row], boxes_of(truths)[truth_row]
    symmetry_deg = np.array([_symmetry_deg(truth, protocol) for truth in truths], int)[truth_row]
    if protocol == "choc":
        iou = choc_iou(predicted, true, symmetry_deg == ANY_ANGLE)
    else:
        iou = symmetric_iou(predicted, true, symmetry_deg)
    return Comparison(
        protocol,
        truths,
        kept,
        len(predictions) - len(kept),
        prediction_row,
        truth_row,
        turn,
        iou,
        rotation_error_deg(predicted.rotation, true.rotation, symmetry_deg),
        np.linalg.norm(predicted.translation - true.translation, axis=1) * 100,
    )


def boxes_of(records: Sequence[PoseRecord]) -> Boxes:
    """The records' boxes, with what rounding did to their rotations undone."""
    left, _, right = np.linalg.svd(np.array([record.rotation for record in records], float).reshape(-1, 3, 3))
    translations = np.array([record.translation for record in records], float).reshape(-1, 3)
    return Boxes(left @ right, translations, np.array([record.size for record in records], float).reshape(-1, 3))


def _symmetry_deg(truth: PoseRecord, protocol: Protocol) -> int:
    if protocol == "choc":
        return HALF_TURN if truth.category == "box" else ANY_ANGLE
    return default_symmetry_deg(truth.category, truth.size) if truth.symmetry_deg is None else truth.symmetry_deg


def _is_ignored(prediction: PoseRecord, truths: Sequence[PoseRecord]) -> bool:
    """A bad pose of a labelled container is never excused, whatever stands behind that container."""
    centre = prediction.translation
    in_region = any(truth.ignore and truth.ignore.covers(centre) for truth in truths)
    return in_region and not any(_is_seen_within(centre, truth) for truth in truths)


def _is_seen_within(point_m: np.ndarray, truth: PoseRecord) -> bool:
    """Whether the point is seen inside the image rectangle around the truth's box."""
    corners = box_corners(truth.size) @ truth.rotation.T + truth.translation
    seen, point = corners[:, :2] / np.maximum(corners[:, 2:], 1e-6), point_m[:2] / point_m[2]
    return bool(np.all((seen.min(axis=0) <= point) & (point <= seen.max(axis=0))))
