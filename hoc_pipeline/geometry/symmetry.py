"""Symmetry about the object's z axis, as the smallest turn in degrees that leaves it the same."""

import numpy as np

ANY_ANGLE = 0
QUARTER_TURN = 90
HALF_TURN = 180
NO_SYMMETRY = 360
SYMMETRIES = (ANY_ANGLE, QUARTER_TURN, HALF_TURN, NO_SYMMETRY)

# Sides this close in length cannot be told apart in an image, so neither can be called "the wider".
SQUARE_TOLERANCE = 0.1


def default_symmetry_deg(category: str, size: np.ndarray) -> int:
    """The symmetry that category and extents imply. A handle, which only the mesh shows, removes it."""
    if category != "box":
        return ANY_ANGLE
    return QUARTER_TURN if abs(size[0] - size[1]) <= SQUARE_TOLERANCE * max(size[0], size[1]) else HALF_TURN


def symmetry_angles_rad(symmetry_deg: int, steps: int) -> np.ndarray:
    """The equivalent turns, starting with none. `ANY_ANGLE` is sampled in `steps` equal turns."""
    count = steps if symmetry_deg == ANY_ANGLE else 360 // symmetry_deg
    return np.arange(count) * 2 * np.pi / count
