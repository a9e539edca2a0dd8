"""A container's rotation and proportions over time, with no jumps between poses of the same solid."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hoc_pipeline.geometry.pose import normalized, rotation_about
from hoc_pipeline.geometry.symmetry import (
    ANY_ANGLE,
    HALF_TURN,
    NO_SYMMETRY,
    QUARTER_TURN,
    Solid,
    exact_turns,
    is_square,
)
from hoc_pipeline.models.tracking.averages import MovingAverage, MovingVote
from hoc_pipeline.models.tracking.kalman import ImmFilter

SHAPE_MEMORY_S = 3.0  # long, as a container does not change; finite, so that a better view wins in the end
_NOISE_RAD = math.radians(3)
_RAD_PER_M = 10.0  # a hand turns what it carries about as if it swung on the wrist
# A sighting further than this from the last rotation, plus what a wrist turns meanwhile, tells another story.
_GATE_RAD, _WRIST_RAD_S = math.radians(30), math.radians(90)
_SUPPORT_MEMORY_S = 0.6  # so a rival that is seen in every frame wins after 0.4 s


@dataclass(frozen=True, eq=False)
class ObservedOrientation:
    """What one frame says."""

    rotation: np.ndarray  # (3, 3) object to camera
    extents: np.ndarray  # (3,) size / box diagonal
    symmetry_deg: int
    solid: Solid


def nearest_equivalent(seen: ObservedOrientation, rotation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation and extents of the same solid as `seen` that lie nearest the (3, 3) `rotation`."""
    spins = seen.symmetry_deg == ANY_ANGLE and seen.solid != "cuboid"
    turns = exact_turns(NO_SYMMETRY if spins else seen.symmetry_deg, seen.solid)
    between = rotation.T @ seen.rotation @ turns
    if not spins:
        turn = turns[np.trace(between, axis1=1, axis2=2).argmax()]
        return seen.rotation @ turn, seen.extents @ np.abs(turn)
    best = between[:, 2, 2].argmax()
    (xx, xy), (yx, yy) = between[best, :2, :2]
    return seen.rotation @ turns[best] @ rotation_about(2, math.atan2(xy - yx, xx + yy)), seen.extents


class Orientation:
    """Sightings that contradict the rotation, such as upside-down ones, gather in a rival until that has more support.

    A mean of the two would be neither, and refusing them for good would keep a first frame's mistake.
    """

    def __init__(self, seen: ObservedOrientation, weight: float, time_s: float) -> None:
        self._best = _Hypothesis(seen.rotation, seen.extents, weight, time_s)
        self._alternative: _Hypothesis | None = None
        self._is_round, self._time_s = MovingVote(SHAPE_MEMORY_S, 1, seen.symmetry_deg == ANY_ANGLE), time_s

    @property
    def rotation(self) -> np.ndarray:
        return self._best.rotation

    @property
    def extents(self) -> np.ndarray:
        return normalized(self._best.extents.value)

    def update(self, seen: ObservedOrientation, weight: float, time_s: float) -> None:
        seen = replace(seen, symmetry_deg=self._voted_symmetry_deg(seen.symmetry_deg, weight, time_s))
        if self._best.update_if_consistent(seen, weight, time_s):
            return
        if self._alternative is None or not self._alternative.update_if_consistent(seen, weight, time_s):
            self._alternative = _Hypothesis(*nearest_equivalent(seen, self.rotation), weight, time_s)
        elif self._alternative.support(time_s) > self._best.support(time_s):
            self._best, self._alternative = self._alternative, self._best
            return
        self._best.update_tilt(seen, time_s)

    def _voted_symmetry_deg(self, seen_deg: int, weight: float, time_s: float) -> int:
        """A wider side or flat faces that only some frames see are noise, and must not turn it. A handle may hide."""
        if seen_deg in (ANY_ANGLE, QUARTER_TURN):
            self._is_round.add(seen_deg == ANY_ANGLE, weight, time_s - self._time_s)
            self._time_s = time_s
        if seen_deg in (HALF_TURN, QUARTER_TURN) and is_square(self.extents):
            return ANY_ANGLE if self._is_round.winner else QUARTER_TURN
        return seen_deg


class _Hypothesis:
    def __init__(self, rotation: np.ndarray, extents: np.ndarray, weight: float, time_s: float) -> None:
        self.rotation, self.extents = rotation, MovingAverage(SHAPE_MEMORY_S, extents, weight)
        self._turn = ImmFilter(np.zeros(3), time_s, _NOISE_RAD, _RAD_PER_M)  # from `rotation`, about the camera's axes
        self._support, self._supported_s = weight, time_s

    def support(self, time_s: float) -> float:
        return self._support * math.exp((self._supported_s - time_s) / _SUPPORT_MEMORY_S)

    def update_if_consistent(self, seen: ObservedOrientation, weight: float, time_s: float) -> bool:
        """Whether the sighting agrees, in which case it is taken in."""
        rotation, extents = nearest_equivalent(seen, self.rotation)
        if not self._update_rotation(rotation, time_s):
            return False
        self.extents.add(extents, weight, time_s - self._supported_s)
        self._support, self._supported_s = self.support(time_s) + weight, time_s
        return True

    def update_tilt(self, seen: ObservedOrientation, time_s: float) -> None:
        """A sighting that has the handle or the top wrong still shows how the container leans."""
        as_rod = ObservedOrientation(seen.rotation, seen.extents, ANY_ANGLE, "reversible")
        self._update_rotation(nearest_equivalent(as_rod, self.rotation)[0], time_s)

    def _update_rotation(self, rotation: np.ndarray, time_s: float) -> bool:
        turn = cv2.Rodrigues(rotation @ self.rotation.T)[0][:, 0]
        miss_rad = min(np.linalg.norm(turn), np.linalg.norm(turn - self._turn.at(time_s)))  # it stops, or turns on
        if miss_rad > _GATE_RAD + _WRIST_RAD_S * (time_s - self._turn.time_s):
            return False
        self._turn.update(turn, time_s)
        step = self._turn.value
        self.rotation = cv2.Rodrigues(step)[0] @ self.rotation
        self._turn.shift(-step)
        return True
