"""How far off each frame's container is."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.evaluation.matching import Comparison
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
    def badness(self) -> float:
        """Degrees plus centimetres, as in matching."""
        if self.rotation_deg is None or self.translation_cm is None:
            return np.inf
        return self.rotation_deg + self.translation_cm

    @property
    def caption(self) -> str:
        if self.iou is not None:
            return (
                f"{self.truth.category}: {self.rotation_deg:.1f} deg, {self.translation_cm:.1f} cm, IoU {self.iou:.2f}"
            )
        others = ", ".join(sorted({prediction.category for prediction in self.predictions}))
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
    """One for each truth, worst first."""
    in_frame = defaultdict(list)
    for prediction in comparison.predictions:
        in_frame[prediction.frame].append(prediction)
    errors = [FrameError(truth, in_frame[truth.frame]) for truth in comparison.truths]
    for pair in np.argsort(-(comparison.rotation_deg + comparison.translation_cm), kind="stable"):  # the nearest last
        row = comparison.truth_row[pair]
        errors[row] = FrameError(
            errors[row].truth,
            errors[row].predictions,
            comparison.predictions[comparison.prediction_row[pair]].score,
            float(comparison.iou[pair]),
            float(comparison.rotation_deg[pair]),
            float(comparison.translation_cm[pair]),
        )
    return sorted(errors, key=lambda error: (-error.badness, error.truth.frame))
