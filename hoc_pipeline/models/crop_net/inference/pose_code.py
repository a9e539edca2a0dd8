"""Rotation and proportions as numbers that a network can regress: equal for symmetric poses, and with no jumps.

The rotation is the z axis, plus the turn about it as three harmonics. Each is zero where symmetry leaves it undefined:
once a turn points at a handle, twice a turn at the wider side (scaled by how much wider it is, so that it fades out
on a square box), and four times a turn at a box's faces.

Where z itself does not show, a pose has one code for each way that z may point: two for a can, and six for a plain box.
"""

from functools import cache

import numpy as np

from hoc_pipeline.geometry.symmetry import (
    ANY_ANGLE,
    HALF_TURN,
    NO_SYMMETRY,
    QUARTER_TURN,
    Solid,
    exact_turns,
    is_square,
    turned_sizes,
)

CODE_SIZE = 10
MOST_TOPS = 6
AXIS, ONCE, TWICE, FOUR_TIMES, SLENDERNESS = slice(0, 3), slice(3, 5), slice(5, 7), slice(7, 9), slice(9, 10)
HANDLE_THRESHOLD = 0.3  # the length of `ONCE` from which a container is taken to have a front
_MAX_LOG_RATIO = 3.0

# Turns are measured in a frame carried from this typical pose (upright, seen from above) by the shortest rotation.
# That frame is smooth everywhere but opposite the typical axis, where the container is upside down.
TYPICAL_AXIS = np.array([0.0, -0.8, -0.6])
TYPICAL_XY = np.array([[1.0, 0.0, 0.0], [0.0, -0.6, 0.8]])


def encode(rotation: np.ndarray, size: np.ndarray, symmetry_deg: int) -> np.ndarray:
    """(3, 3) object to view, and (3,) extents in any unit, to a (CODE_SIZE,) code. x need not be the wider side."""
    code = np.zeros(CODE_SIZE, np.float32)
    code[AXIS] = rotation[:, 2]
    code[SLENDERNESS] = np.log(size[2] / np.sqrt(size[0] * size[1]))
    if symmetry_deg != ANY_ANGLE:
        turn = complex(*(_level_axes(rotation[:, 2]) @ rotation[:, 0]))
        once, twice, four_times = turn * (symmetry_deg == NO_SYMMETRY), turn**2 * np.log(size[0] / size[1]), turn**4
        code[ONCE.start : FOUR_TIMES.stop] = np.array([once, twice, four_times]).view(float)
    return code


def decode(code: np.ndarray, has_faces: bool) -> tuple[np.ndarray, np.ndarray]:
    """The (3, 3) rotation, and the (3,) extents over their diagonal."""
    code = code.astype(float)
    axis = code[AXIS] / np.linalg.norm(code[AXIS]) if code[AXIS].any() else TYPICAL_AXIS
    once, twice, four_times = (complex(*code[part]) for part in (ONCE, TWICE, FOUR_TIMES))
    has_front = abs(once) > HANDLE_THRESHOLD
    if has_faces:
        # With no front, a turn and its opposite tie, and rounding would pick between them.
        faces = np.exp(1j * (np.angle(four_times) / 4 + np.arange(4 if has_front else 2) * np.pi / 2))
        turn = faces[np.argmax((faces * once.conjugate() if has_front else faces**2 * twice.conjugate()).real)]
    else:
        turn = np.exp(1j * (np.angle(once) if has_front else np.angle(twice) / 2))
    x, y = np.array([[turn.real, turn.imag], [-turn.imag, turn.real]]) @ _level_axes(axis)
    widening = (twice * turn.conjugate() ** 2).real
    extents = np.exp(np.clip([widening / 2, -widening / 2, code[SLENDERNESS][0]], -_MAX_LOG_RATIO, _MAX_LOG_RATIO))
    return np.array([x, y, axis]).T, extents / np.linalg.norm(extents)


def symmetry_shown(code: np.ndarray, extents: np.ndarray, has_faces: bool) -> int:
    """The smallest turn about z that the code cannot tell from none. `extents` are those that it decodes to."""
    if np.linalg.norm(code[ONCE]) > HANDLE_THRESHOLD:
        return NO_SYMMETRY
    if not is_square(extents):
        return HALF_TURN
    return QUARTER_TURN if has_faces else ANY_ANGLE


def equivalent_codes(rotation: np.ndarray, size: np.ndarray, symmetry_deg: int, solid: Solid) -> np.ndarray:
    """(K, CODE_SIZE): the codes of the poses that give the same solid, starting with this one's."""
    turns = other_tops(solid)
    sizes = turned_sizes(size, solid, turns)
    return np.array([encode(rotation @ turn, size, symmetry_deg) for turn, size in zip(turns, sizes, strict=True)])


def with_axis_near(axis: np.ndarray, code: np.ndarray, solid: Solid, has_faces: bool) -> np.ndarray:
    """The code of the same solid whose z is nearest the (3,) `axis`."""
    if solid == "upright":
        return code
    has_front = solid != "cuboid" and np.linalg.norm(code[ONCE]) > HANDLE_THRESHOLD
    codes = equivalent_codes(*decode(code, has_faces), NO_SYMMETRY if has_front else HALF_TURN, solid)
    nearest = np.argmax(codes[:, AXIS] @ axis)
    return codes[nearest] if nearest else code


def canonical_pose(rotation: np.ndarray, extents: np.ndarray, solid: Solid) -> tuple[np.ndarray, np.ndarray]:
    """The one that is reported among the poses of the same solid, so that frames agree as far as they can.

    z points up or towards the camera. A cuboid has z along its longest side, and x to the right along the next.
    """
    turns = exact_turns(NO_SYMMETRY, solid)
    rotations, sizes = rotation @ turns, turned_sizes(extents, solid, turns)
    merit = rotations[:, :, 2] @ TYPICAL_AXIS + 1e-3 * rotations[:, 0, 0]
    if solid == "cuboid":
        merit[(sizes[:, 2] < sizes[:, 0]) | (sizes[:, 0] < sizes[:, 1])] = -np.inf
    return rotations[merit.argmax()], sizes[merit.argmax()]


def mirrored(code: np.ndarray) -> np.ndarray:
    """The code of the same container in the view flipped left to right, where a turn of t becomes pi - t."""
    return code * (-1, 1, 1, -1, 1, 1, -1, 1, -1, 1)


@cache
def other_tops(solid: Solid) -> np.ndarray:
    """(K, 3, 3): one of `exact_turns` for each direction that z can take, the identity first."""
    turns = exact_turns(NO_SYMMETRY, solid)
    return turns[np.sort(np.unique(turns[:, :, 2] @ (1, 2, 3), return_index=True)[1])]


def _level_axes(axis: np.ndarray) -> np.ndarray:
    """(2, 3): the x and y that go with the unit z `axis` at a turn of zero."""
    halfway = axis + TYPICAL_AXIS
    if halfway @ halfway < 1e-12:
        return TYPICAL_XY * [[1], [-1]]
    return TYPICAL_XY - 2 * np.outer(TYPICAL_XY @ halfway, halfway) / (halfway @ halfway)
