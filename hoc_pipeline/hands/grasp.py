"""A posed hand and forearm in its container's frame."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

FreeTurn = Literal["none", "half", "any"]


@dataclass(frozen=True, eq=False)
class Grasp:
    name: str  # one of `GRASP_NAMES`
    vertices: np.ndarray  # (V, 3) float32, bare skin
    faces: np.ndarray  # (F, 3) int32
    joints: np.ndarray  # (21, 3): wrist, then thumb to little finger, base to tip; NaN for a user's mesh
    forearm: np.ndarray  # (3,) unit, from the elbow towards the hand
    envelope: np.ndarray  # (N, 3), a few hundred evenly spread points around the arm in its loosest sleeve
    free_turn: FreeTurn  # how the container may turn about z in the hand and still be held
    arm: int | None = None  # which of the baked arms; None for a user's mesh
    grasp_from_forearm: np.ndarray | None = None  # (4, 4), where a sleeve goes; a reflection for a left arm


@dataclass(frozen=True)
class Measures:
    """How well a grasp holds. A user's mesh has no digits that we know of, so only its penetration is measured."""

    penetration_mm: float
    thumb_gap_mm: float | None = None
    fingers_touching: int | None = None
    opposition_deg: float | None = None
    resists_forces: bool | None = None
    fingers_cross: bool | None = None


@dataclass(frozen=True, eq=False)
class GraspSet:
    """One container's grasps. Each of `GRASP_NAMES` is in `grasps` or in `failed`."""

    grasps: dict[str, Grasp]
    failed: dict[str, str]  # the reason
    measures: dict[str, Measures]
    styles: dict[str, str]  # as in `approaches.Style`; "mesh" for a user's
