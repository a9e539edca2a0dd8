"""A detector's raw scores as probabilities, its default cut, and how far it searches. `calibrating` fits them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hoc_pipeline.models.detection import Detection

_EPSILON = 1e-6  # keeps the log-odds of a score of 0 or 1 finite
LOWEST_HEAT, HIGHEST_HEAT = 0.2, 0.3  # the range of `least_heat`. Under it, nearly every mark is false


class PlattCurve(NamedTuple):
    """A straight line from a raw score's log-odds to those of being right. It rises, so it keeps the order."""

    slope: float
    bias: float

    def probability(self, score: float) -> float:
        return (1 + math.tanh((self.slope * log_odds(score) + self.bias) / 2)) / 2


@dataclass(frozen=True)
class Calibration:
    """The defaults are for weights that were never calibrated: their scores stay as they are."""

    with_depth: PlattCurve | None = None
    without_depth: PlattCurve | None = None
    min_confidence: float = 0.3
    least_heat: float = HIGHEST_HEAT  # a place that a detector's search marks more faintly is not looked at

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Calibration":
        """The inverse of `dataclasses.asdict`."""
        with_depth, without_depth = (
            PlattCurve(*stored[key]) if stored.get(key) else None for key in ("with_depth", "without_depth")
        )
        limits = {key: stored[key] for key in ("min_confidence", "least_heat") if key in stored}
        return cls(with_depth, without_depth, **limits)

    def confidence(self, score: float, has_depth: bool) -> float:
        curve = self.with_depth if has_depth else self.without_depth
        return curve.probability(score) if curve else score

    def applied(self, detections: Iterable[Detection]) -> list[Detection]:
        """With confidences for their raw scores, surest first."""
        scored = (replace(found, score=self.confidence(found.score, found.has_depth)) for found in detections)
        return sorted(scored, key=lambda found: -found.score)


def log_odds(probability: float) -> float:
    probability = min(max(probability, _EPSILON), 1 - _EPSILON)
    return math.log(probability / (1 - probability))
