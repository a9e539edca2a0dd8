"""A posed hand and forearm in its container's frame."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Grasp:
    name: str  # one of `GRASP_NAMES`
    vertices: np.ndarray  # (V, 3) float32, bare skin
    faces: np.ndarray  # (F, 3) int32
    joints: np.ndarray  # (21, 3): wrist, then thumb to little finger, base to tip; NaN for a user's mesh
    forearm: np.ndarray  # (3,) unit, from the elbow towards the hand
    envelope: np.ndarray  # (N, 3), a few hundred evenly spread points around the arm in its loosest sleeve
    free_turn: Literal["none", "half", "any"]  # how the container may turn about z in the hand and still be held
