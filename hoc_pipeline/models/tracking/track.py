"""All that is known of one container."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.geometry.symmetry import SOLIDS, default_symmetry_deg
from hoc_pipeline.models.detection import Detection, Expected
from hoc_pipeline.models.prediction import Prediction
from hoc_pipeline.models.tracking.motion import Motion
from hoc_pipeline.models.tracking.orientation import SHAPE_MEMORY_S, Attitude, Orientation
from hoc_pipeline.models.tracking.settling import Mean, Vote

_NOISE_M = 0.005
_LEAST_WEIGHT = 0.01
_RECENT_S = 0.5  # for confidence and colour, which change with the view
_KIND_LEAD = 1.2
_HELD_MEMORY_S, _HELD_LEAD = 0.15, 2.0  # a grasp or a release shows after 0.17 s, and a wrong frame or two never


@dataclass(frozen=True, eq=False)
class Sighting:
    """One container in one frame."""

    detection: Detection
    solved: Prediction
    color: np.ndarray  # (3,) mean RGB

    @classmethod
    def in_frame(cls, rgb: np.ndarray, detection: Detection, solved: Prediction) -> "Sighting":
        color = cv2.mean(rgb[detection.window.slices], detection.mask.astype(np.uint8))
        return cls(detection, solved, np.array(color[:3]))

    @property
    def is_measured(self) -> bool:
        """Whether depth gave its size and distance. Otherwise only their ratio is known."""
        return self.solved.solver == "umeyama"

    @property
    def diagonal_m(self) -> float:
        return float(np.linalg.norm(self.solved.size))

    @property
    def weight(self) -> float:
        return max(self.solved.confidence, _LEAST_WEIGHT)

    def centre_at(self, diagonal_m: float) -> np.ndarray:
        """Where it would be, were it of that size."""
        return self.solved.pose[:3, 3] * diagonal_m / self.diagonal_m


class Track:
    def __init__(self, number: int, seen: Sighting, time_s: float, prior_diagonals_m: dict[str, float]) -> None:
        self.number, self.last, self.seen_s = number, seen, time_s
        self._priors_m, self.sightings = prior_diagonals_m, 0
        self.category = Vote(SHAPE_MEMORY_S, _KIND_LEAD, seen.solved.category)
        self._solid = Vote(SHAPE_MEMORY_S, _KIND_LEAD, seen.detection.solid)
        self._held = Vote(_HELD_MEMORY_S, _HELD_LEAD, seen.solved.held)
        self._diagonal_m, self._confidence, self.color = Mean(SHAPE_MEMORY_S), Mean(_RECENT_S), Mean(_RECENT_S)
        self._settle(seen, 0)
        self.motion = Motion(self._centre(seen), time_s, _NOISE_M)
        self._orientation = Orientation(self._attitude(seen), seen.weight, time_s)

    @property
    def is_measured(self) -> bool:
        return self._diagonal_m.weight > 0

    @property
    def diagonal_m(self) -> float:
        return float(self._diagonal_m.value) if self.is_measured else self._priors_m[self.category.winner]

    def expected(self, time_s: float) -> Expected:
        rotation, heat = self._orientation.rotation, self.last.detection.heat
        return Expected(self.motion.at(time_s), rotation, self.diagonal_m, self._solid.winner, heat, self.sightings)

    def update(self, seen: Sighting, time_s: float) -> None:
        guess_m = None if self.is_measured else self.diagonal_m
        self._settle(seen, time_s - self.seen_s)
        if guess_m:  # a new idea of its size puts it at another distance, which is no movement
            self.motion.shift(self.motion.value * (self.diagonal_m / guess_m - 1))
        self.motion.update(self._centre(seen), time_s)
        self._orientation.update(self._attitude(seen), seen.weight, time_s)
        self.last, self.seen_s = seen, time_s

    def prediction(self) -> Prediction:
        """The masks are the last sighting's own."""
        return replace(
            self.last.solved,
            category=self.category.winner,
            pose=pose_matrix(self._orientation.rotation, self.motion.value),
            size=self._orientation.extents * self.diagonal_m,
            confidence=float(self._confidence.value),
            solver="epnp_u" if self.is_measured and not self.last.is_measured else self.last.solved.solver,
            held=self._held.winner,
            track=self.number,
            velocity=self.motion.rate,
        )

    def _settle(self, seen: Sighting, step_s: float) -> None:
        self.sightings += 1
        self.category.add(seen.solved.category, seen.weight, step_s)
        self._solid.add(seen.detection.solid, seen.weight, step_s)
        self._held.add(seen.solved.held, 1, step_s)
        self._confidence.add(seen.solved.confidence, 1, step_s)
        self.color.add(seen.color, 1, step_s)
        if seen.is_measured:
            self._diagonal_m.add(seen.diagonal_m, seen.weight, step_s)

    def _centre(self, seen: Sighting) -> np.ndarray:
        return seen.centre_at(seen.diagonal_m if seen.is_measured else self.diagonal_m)

    def _attitude(self, seen: Sighting) -> Attitude:
        found, symmetry_deg = seen.solved, seen.detection.symmetry_deg
        if symmetry_deg is None:
            symmetry_deg = default_symmetry_deg(found.category, found.size)
        # A frame that takes a plain box for one with a top must not turn it over.
        solid = max(seen.detection.solid, self._solid.winner, key=SOLIDS.index)
        return Attitude(found.pose[:3, :3], found.size / seen.diagonal_m, symmetry_deg, solid)
