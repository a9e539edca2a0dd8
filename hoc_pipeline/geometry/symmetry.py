"""Which poses of an object are the same pose.

`symmetry_deg` is the smallest turn about its z axis that leaves it the same, and `solid` says whether z itself shows.
"""

import itertools
from functools import cache
from typing import Literal, get_args

import numpy as np

# upright: one end is the top. reversible: either end is, as on a can. cuboid: any face is, as on a plain box.
Solid = Literal["upright", "reversible", "cuboid"]
SOLIDS: tuple[Solid, ...] = get_args(Solid)

ANY_ANGLE = 0
QUARTER_TURN = 90
HALF_TURN = 180
NO_SYMMETRY = 360
SYMMETRIES = (ANY_ANGLE, QUARTER_TURN, HALF_TURN, NO_SYMMETRY)

# Sides this close in length cannot be told apart in an image, so neither can be called "the wider".
SQUARE_TOLERANCE = 0.1


def is_square(size: np.ndarray) -> bool:
    return bool(abs(size[0] - size[1]) <= SQUARE_TOLERANCE * max(size[0], size[1]))


def default_symmetry_deg(category: str, size: np.ndarray) -> int:
    """The symmetry that category and extents imply. A handle, which only the mesh shows, removes it."""
    if category != "box":
        return ANY_ANGLE
    return QUARTER_TURN if is_square(size) else HALF_TURN


def symmetry_angles_rad(symmetry_deg: int, steps: int) -> np.ndarray:
    """The equivalent turns, starting with none. `ANY_ANGLE` is sampled in `steps` equal turns."""
    count = steps if symmetry_deg == ANY_ANGLE else 360 // symmetry_deg
    return np.arange(count) * 2 * np.pi / count


def equivalent_turns(symmetry_deg: int, solid: Solid, steps: int) -> np.ndarray:
    """(K, 3, 3), the identity first. For each turn T, the pose `rotation @ T` gives the same solid as `rotation`.

    A cuboid's turns exchange its axes, so its size is then `turned_sizes`.
    """
    if solid == "cuboid":
        signs = np.array(list(itertools.product((1.0, -1.0), repeat=3)))
        turns = np.concatenate([np.eye(3)[:, order] * signs[:, None] for order in itertools.permutations(range(3))])
        return turns[np.linalg.det(turns) > 0]
    angles = symmetry_angles_rad(symmetry_deg, steps)
    turns = np.tile(np.eye(3), (len(angles), 1, 1))
    turns[:, 0, 0] = turns[:, 1, 1] = np.cos(angles)
    turns[:, 1, 0], turns[:, 0, 1] = np.sin(angles), -np.sin(angles)
    return np.concatenate([turns, turns * (1, -1, -1)]) if solid == "reversible" else turns


@cache
def exact_turns(symmetry_deg: int, solid: Solid) -> np.ndarray:
    """`equivalent_turns`, with no samples of `ANY_ANGLE`. The array is shared, so it cannot be written to."""
    turns = equivalent_turns(symmetry_deg, solid, 1)
    turns.flags.writeable = False
    return turns


def turned_sizes(size: np.ndarray, solid: Solid, turns: np.ndarray) -> np.ndarray:
    """(K, 3): the extents that go with each of `equivalent_turns`."""
    return np.asarray(size) @ np.abs(turns) if solid == "cuboid" else np.tile(size, (len(turns), 1))
