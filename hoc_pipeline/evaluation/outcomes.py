"""What became of each container at one confidence, and the counts that a robot lives with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.evaluation.intervals import Bootstrap
from hoc_pipeline.evaluation.matching import Comparison, symmetry_deg_of
from hoc_pipeline.evaluation.pairs import NONE, Pairs
from hoc_pipeline.evaluation.precision import DECIMALS
from hoc_pipeline.evaluation.printing import FOUND_CM, GOOD_POSE_DEG, OutcomeKind
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.boxes import rotation_error_deg

_CONFIDENCE_BINS = 10


@dataclass(frozen=True, eq=False)
class Outcome:
    kind: OutcomeKind
    truth: PoseRecord | None  # None for a false detection
    prediction: PoseRecord | None  # None for a miss
    truth_row: int  # in the comparison. For a false detection, that of the nearest truth, or `NONE`
    rotation_deg: float | None = None  # where a truth with a pose was found

    @property
    def record(self) -> PoseRecord:
        """What the outcome is about."""
        record = self.truth or self.prediction
        assert record is not None
        return record

    @property
    def is_found(self) -> bool:
        return self.kind in ("right", "bad_pose")

    @property
    def is_upside_down(self) -> bool:
        """Whether it is a bad pose that would be right with its top and its base exchanged."""
        if self.kind != "bad_pose" or self.truth is None or self.prediction is None:
            return False
        inverted, symmetry_deg = self.truth.rotation * (1, -1, -1), symmetry_deg_of(self.truth, "exact")
        (error_deg,) = rotation_error_deg(self.prediction.rotation[None], inverted[None], np.array([symmetry_deg]))
        return bool(error_deg < GOOD_POSE_DEG)

    @property
    def caption(self) -> str:
        category = self.record.category
        if self.prediction is None:
            return f"{category}: missed"
        if self.truth is None:
            return f"false {category}, confidence {self.prediction.score:.2f}"
        if self.kind == "wrong_category":
            return f"{category}: taken for {self.prediction.category}"
        return f"{category}: found" + ("" if self.rotation_deg is None else f", {self.rotation_deg:.0f} degrees off")


def outcomes_of(comparison: Comparison, complete: bool = True) -> list[Outcome]:
    """One for each truth, in their order. Then, if the truths are `complete`, one for each prediction left over."""
    truths, predictions, distance_cm = comparison.truths, comparison.predictions, comparison.translation_cm
    outcomes = [Outcome("missed", truth, None, row) for row, truth in enumerate(truths)]
    (chosen,) = comparison.pairs.greedy(distance_cm[None] < FOUND_CM, distance_cm)
    for row in np.flatnonzero(chosen != NONE):
        truth_row, angle = int(comparison.pairs.truth_row[chosen[row]]), float(comparison.rotation_deg[chosen[row]])
        kind: OutcomeKind = "bad_pose" if angle >= GOOD_POSE_DEG else "right"
        outcomes[truth_row] = Outcome(
            kind, truths[truth_row], predictions[row], truth_row, None if np.isnan(angle) else angle
        )

    pairs, unused = Pairs.within(truths, predictions, lambda record: record.frame), chosen == NONE
    distance_cm, missed = pairs.distances_cm(truths, predictions), np.array([not o.is_found for o in outcomes], bool)
    allowed = (distance_cm < FOUND_CM) & unused[pairs.prediction_row] & missed[pairs.truth_row]
    (mistaken,) = pairs.truths_of(pairs.greedy(allowed[None], distance_cm))
    for row in np.flatnonzero(unused):
        if (truth_row := int(mistaken[row])) != NONE:
            outcomes[truth_row] = Outcome("wrong_category", truths[truth_row], predictions[row], truth_row)
        elif complete:
            outcomes.append(Outcome("false", None, predictions[row], int(comparison.nearest_truths[row])))
    return outcomes


def calibration_error(comparison: Comparison) -> float | None:
    """Expected calibration error in percent: how far confidence is from the share that is right, in equal bins."""
    if not comparison.predictions:
        return None
    confidences = np.clip([prediction.score or 0 for prediction in comparison.predictions], 0, 1)
    is_right = comparison.match_by_centre([FOUND_CM]).truth_rows[0] != NONE
    gaps, _ = np.histogram(confidences, _CONFIDENCE_BINS, (0, 1), weights=confidences - is_right)
    return round(100 * float(np.abs(gaps).sum()) / len(confidences), DECIMALS)


def detection_counts(
    outcomes: Sequence[Outcome], frames: int, complete: bool = True, resamples: Bootstrap | None = None
) -> dict[str, Any]:
    """Counts and rates over all categories, and under "by_category" for each. docs/evaluation.md lists the keys."""
    categories = ordered_categories(outcome.record.category for outcome in outcomes)
    return {
        "frames": frames,
        **_counts(outcomes, frames, complete, resamples, None),
        "by_category": {name: _counts(outcomes, frames, complete, resamples, name) for name in categories},
    }


def _counts(
    every: Sequence[Outcome], frames: int, complete: bool, resamples: Bootstrap | None, category: str | None
) -> dict[str, Any]:
    outcomes = [outcome for outcome in every if category in (None, outcome.record.category)]
    kinds = Counter(outcome.kind for outcome in outcomes)
    labelled = [outcome for outcome in outcomes if outcome.truth]
    holds = {o: (o.truth.held, o.prediction.held) for o in labelled if o.is_found and o.truth and o.prediction}
    shares = {
        "recall": {o: o.is_found for o in labelled},
        "wrong_category_share": {o: o.kind == "wrong_category" for o in labelled},
        f"within_{GOOD_POSE_DEG}deg": {o: o.kind == "right" for o in labelled if o.rotation_deg is not None},
        "held_right": {o: held[0] == held[1] for o, held in holds.items() if None not in held},
    }
    false = [outcome.truth_row for outcome in outcomes if outcome.kind == "false"]
    counts: dict[str, Any] = {
        "containers": len(labelled),
        "found": kinds["right"] + kinds["bad_pose"],
        **{kind: kinds[kind] for kind in ("missed", "wrong_category", "bad_pose")},
        "upside_down": sum(outcome.is_upside_down for outcome in outcomes),
        "false": len(false) if complete else None,
        **{name: round(100 * sum(of.values()) / len(of), DECIMALS) if of else None for name, of in shares.items()},
        "false_per_frame": round(len(false) / frames, DECIMALS) if complete else None,
    }
    if resamples:
        resampled = {name: _percent(of, resamples.weights) for name, of in shares.items()}
        resampled["false_per_frame"] = _per_frame(false, every, frames, resamples.weights) if complete else None
        counts["intervals"] = {name: resamples.interval(values, category) for name, values in resampled.items()}
    return counts


def _percent(passed: dict[Outcome, bool], weights: np.ndarray) -> np.ndarray | None:
    """(B,) the share that passed in each resample, or NaN if it holds none of them."""
    own = weights[:, [outcome.truth_row for outcome in passed]]
    totals = own.sum(axis=1)
    return 100 * (own @ np.array(list(passed.values()), float)) / np.where(totals > 0, totals, np.nan)


def _per_frame(rows: list[int], outcomes: Sequence[Outcome], frames: int, weights: np.ndarray) -> np.ndarray:
    """(B,) false detections a frame. Each goes with the truth in its row, and a frame is shared among its truths."""
    frame_of = [outcome.truth.frame for outcome in outcomes if outcome.truth]
    truths_in = Counter(frame_of)
    shares = np.array([*(1 / truths_in[frame] for frame in frame_of), frames - len(truths_in)])
    return weights[:, rows].sum(axis=1) / (weights @ shares)
