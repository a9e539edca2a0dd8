"""All that is known of one container."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.geometry.symmetry import SOLIDS, default_symmetry_deg
from hoc_pipeline.models.detection import Detection, TrackPrior
from hoc_pipeline.models.prediction import Prediction
from hoc_pipeline.models.tracking.averages import MovingAverage, MovingVote
from hoc_pipeline.models.tracking.kalman import ImmFilter
from hoc_pipeline.models.tracking.orientation import SHAPE_MEMORY_S, ObservedOrientation, Orientation

CONFIRMING_HITS = 3  # what has shown in fewer frames may be false
_NOISE_M = 0.005
_LEAST_WEIGHT = 0.01
_RECENT_S = 0.5  # for confidence and colour, which change with the view
_CLASS_HYSTERESIS = 1.2
_HELD_MEMORY_S, _HELD_HYSTERESIS = 0.06, 1.5  # at 30 frames a second, a change shows one frame late


@dataclass(frozen=True, eq=False)
class Observation:
    """One container in one frame."""

    detection: Detection
    prediction: Prediction
    color: np.ndarray  # (3,) mean RGB

    @classmethod
    def in_frame(cls, rgb: np.ndarray, detection: Detection, prediction: Prediction) -> "Observation":
        color = cv2.mean(rgb[detection.window.slices], detection.mask.astype(np.uint8))
        return cls(detection, prediction, np.array(color[:3]))

    @property
    def is_measured(self) -> bool:
        """Whether depth gave its size and distance. Otherwise only their ratio is known."""
        return self.prediction.solver == "umeyama"

    @property
    def diagonal_m(self) -> float:
        return float(np.linalg.norm(self.prediction.size))

    @property
    def weight(self) -> float:
        return max(self.prediction.confidence, _LEAST_WEIGHT)

    def centre_at(self, diagonal_m: float) -> np.ndarray:
        """Where it would be, were it of that size."""
        return self.prediction.pose[:3, 3] * diagonal_m / self.diagonal_m


class Track:
    def __init__(self, number: int, seen: Observation, time_s: float, prior_diagonals_m: dict[str, float]) -> None:
        self.number, self.last, self.seen_s = number, seen, time_s
        self._priors_m, self.observations = prior_diagonals_m, 0
        self.category = MovingVote(SHAPE_MEMORY_S, _CLASS_HYSTERESIS, seen.prediction.category)
        self._solid = MovingVote(SHAPE_MEMORY_S, _CLASS_HYSTERESIS, seen.detection.solid)
        self._held = MovingVote(_HELD_MEMORY_S, _HELD_HYSTERESIS, seen.prediction.held)
        self._diagonal_m, self.color = MovingAverage(SHAPE_MEMORY_S), MovingAverage(_RECENT_S)
        self._recent_confidence, self._confidence = MovingAverage(_RECENT_S), 0.0
        self._update_averages(seen, 0)
        self.motion = ImmFilter(self._centre(seen), time_s, _NOISE_M)
        self._orientation = Orientation(self._orientation_in(seen), seen.weight, time_s)

    @property
    def is_measured(self) -> bool:
        return self._diagonal_m.weight > 0

    @property
    def diagonal_m(self) -> float:
        return float(self._diagonal_m.value) if self.is_measured else self._priors_m[self.category.winner]

    def expected(self, time_s: float) -> TrackPrior:
        centre, rotation, heat = self.motion.at(time_s), self._orientation.rotation, self.last.detection.heat
        solid, held = self._solid.winner, bool(self._held.winner)
        return TrackPrior(centre, rotation, self.diagonal_m, solid, heat, self.observations, held)

    def update(self, seen: Observation, time_s: float) -> None:
        guess_m = None if self.is_measured else self.diagonal_m
        self._update_averages(seen, time_s - self.seen_s)
        if guess_m:  # a new idea of its size puts it at another distance, which is no movement
            self.motion.shift(self.motion.value * (self.diagonal_m / guess_m - 1))
        self.motion.update(self._centre(seen), time_s)
        self._orientation.update(self._orientation_in(seen), seen.weight, time_s)
        self.last, self.seen_s = seen, time_s

    def prediction(self) -> Prediction:
        """The masks are the last sighting's own."""
        return replace(
            self.last.prediction,
            category=self.category.winner,
            pose=pose_matrix(self._orientation.rotation, self.motion.value),
            size=self._orientation.extents * self.diagonal_m,
            confidence=self._confidence,
            solver="epnp_u" if self.is_measured and not self.last.is_measured else self.last.prediction.solver,
            held=self._held.winner,
            track=self.number,
            velocity=self.motion.rate,
        )

    def _update_averages(self, seen: Observation, step_s: float) -> None:
        self.observations += 1
        self.category.add(seen.prediction.category, seen.weight, step_s)
        self._solid.add(seen.detection.solid, seen.weight, step_s)
        self._held.add(seen.prediction.held, 1, step_s)
        self._recent_confidence.add(seen.prediction.confidence, 1, step_s)
        recent = float(self._recent_confidence.value)
        # What clear views have shown still holds while a hand covers or blurs it, so confidence falls slowly.
        fading = math.exp(-step_s / SHAPE_MEMORY_S) * (self.observations > CONFIRMING_HITS)
        self._confidence = recent + fading * max(self._confidence - recent, 0)
        self.color.add(seen.color, 1, step_s)
        if seen.is_measured:
            self._diagonal_m.add(seen.diagonal_m, seen.weight, step_s)

    def _centre(self, seen: Observation) -> np.ndarray:
        return seen.centre_at(seen.diagonal_m if seen.is_measured else self.diagonal_m)

    def _orientation_in(self, seen: Observation) -> ObservedOrientation:
        found, symmetry_deg = seen.prediction, seen.detection.symmetry_deg
        if symmetry_deg is None:
            symmetry_deg = default_symmetry_deg(found.category, found.size)
        # A frame that takes a plain box for one with a top must not turn it over.
        solid = max(seen.detection.solid, self._solid.winner, key=SOLIDS.index)
        return ObservedOrientation(found.pose[:3, :3], found.size / seen.diagonal_m, symmetry_deg, solid)
