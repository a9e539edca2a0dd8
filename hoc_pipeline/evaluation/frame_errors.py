"""How far off each container is."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.evaluation.ignored_predictions import MATCH_RADIUS_CM
from hoc_pipeline.evaluation.matching import Comparison
from hoc_pipeline.evaluation.pairs import NONE
from hoc_pipeline.evaluation.records import PoseRecord


@dataclass(frozen=True, eq=False)
class FrameError:
    """A truth and the nearest prediction of its category. With no such prediction, the measures are None."""

    truth: PoseRecord
    predictions: list[PoseRecord]  # all that count in the frame, of any category
    score: float | None = None
    iou: float | None = None
    rotation_deg: float | None = None
    translation_cm: float | None = None

    @property
    def severity(self) -> float:
        """Degrees plus centimetres, as in matching."""
        return np.inf if self.translation_cm is None else (self.rotation_deg or 0) + self.translation_cm

    @property
    def caption(self) -> str:
        if self.iou is not None:
            return (
                f"{self.truth.category}: {self.rotation_deg:.1f} deg, {self.translation_cm:.1f} cm, IoU {self.iou:.2f}"
            )
        if self.translation_cm is not None:
            return f"{self.truth.category}: {self.translation_cm:.1f} cm"
        near = [
            p
            for p in self.predictions
            if 100 * np.linalg.norm(p.translation - self.truth.translation) < MATCH_RADIUS_CM
        ]
        others = ", ".join(sorted({prediction.category for prediction in near} - {self.truth.category}))
        return f"{self.truth.category}: missed" + (f", found {others}" if others else "")

    def as_json(self) -> dict[str, object]:
        measures = {name: getattr(self, name) for name in ("score", "iou", "rotation_deg", "translation_cm")}
        return {
            "frame": self.truth.frame,
            "category": self.truth.category,
            "predictions": len(self.predictions),
            **{name: None if value is None else round(value, 4) for name, value in measures.items()},
            "caption": self.caption,
        }


def frame_errors(comparison: Comparison) -> list[FrameError]:
    """One for each truth, worst first. Misses are in a seeded order, so that the first few are a fair sample."""
    in_frame = defaultdict(list)
    for prediction in comparison.predictions:
        in_frame[prediction.frame].append(prediction)
    errors = [FrameError(truth, in_frame[truth.frame]) for truth in comparison.truths]
    pairs, cost = comparison.pairs, np.nan_to_num(comparison.rotation_deg) + comparison.translation_cm
    own = pairs.cheapest(comparison.translation_cm)  # so that a missed container is not lent its neighbour's prediction
    own = own[own != NONE]
    nearest = {pairs.truth_row[pair]: pair for pair in own[np.argsort(-cost[own], kind="stable")]}  # the last stays
    ious = comparison.overlaps.of(np.array(list(nearest.values()), int))
    for (row, pair), iou in zip(nearest.items(), ious, strict=True):
        score = comparison.predictions[pairs.prediction_row[pair]].score
        errors[row] = replace(errors[row], score=score, translation_cm=float(comparison.translation_cm[pair]))
        if errors[row].truth.has_pose:
            errors[row] = replace(errors[row], iou=float(iou), rotation_deg=float(comparison.rotation_deg[pair]))
    return sorted(errors, key=lambda error: (-error.severity, derive_seed("worst", error.truth.frame)))
