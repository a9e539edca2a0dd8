"""Oriented boxes: their true overlap, and the errors between two poses of a symmetric object."""

import itertools
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY, QUARTER_TURN, SQUARE_TOLERANCE, equivalent_turns

# Faces that lie in one plane would be counted twice. A turn of 1e-8 rad about no special axis parts them, moves an IoU
# by less than the rounding below, and spares every special case.
_NUDGE = rotation_about(0, 0.53e-8) @ rotation_about(1, 0.71e-8) @ rotation_about(2, 0.97e-8)
_IOU_DECIMALS = 6
_CHUNK = 2048  # pairs at a time, so that the working arrays stay in the CPU's cache
# A box repeats every half turn. Over that, the IoU has a peak every 45 degrees at most, and 15 degree steps find it.
_COARSE_TURNS = 12
_HALVINGS = 5  # down to half a degree
_CUBOID_TURNS = equivalent_turns(NO_SYMMETRY, "cuboid", 1)
_CUBOID_SIDES = np.abs(_CUBOID_TURNS).argmax(axis=1)  # (24, 3): which side each turn lays along x, y and z


@dataclass(frozen=True, eq=False)
class Boxes:
    rotation: np.ndarray  # (N, 3, 3), object to camera
    translation: np.ndarray  # (N, 3)
    size: np.ndarray  # (N, 3)

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, rows: np.ndarray | slice) -> "Boxes":
        return Boxes(self.rotation[rows], self.translation[rows], self.size[rows])

    def turned(self, angle_rad: float | np.ndarray) -> "Boxes":
        """Each box turned about its own z axis."""
        return Boxes(self.rotation @ rotation_about(2, angle_rad), self.translation, self.size)


def iou(a: Boxes, b: Boxes) -> np.ndarray:
    """(N,) shared volume over joint volume of each pair as posed, to six decimals."""
    shared = np.zeros(len(a))
    reach = (np.linalg.norm(a.size, axis=1) + np.linalg.norm(b.size, axis=1)) / 2
    near = np.flatnonzero(np.linalg.norm(a.translation - b.translation, axis=1) < reach)
    for start in range(0, len(near), _CHUNK):
        rows = near[start : start + _CHUNK]
        shared[rows] = _shared_volume(a[rows], b[rows])
    joint = a.size.prod(axis=1) + b.size.prod(axis=1) - shared
    return np.clip(np.round(shared / joint, _IOU_DECIMALS), 0, 1)


def symmetric_iou(predicted: Boxes, true: Boxes, symmetry_deg: np.ndarray) -> np.ndarray:
    """(N,) the best `iou` over the turns that leave each true object the same."""
    best = iou(predicted, true)  # a half turn gives the same box
    square, round_ = symmetry_deg == QUARTER_TURN, symmetry_deg == ANY_ANGLE
    best[square] = np.maximum(best[square], iou(predicted[square], true[square].turned(np.pi / 2)))
    best[round_] = np.maximum(best[round_], _iou_at_best_turn(predicted[round_], true[round_]))
    return best


def iou_ceiling(predicted: Boxes, true: Boxes, symmetry_deg: np.ndarray) -> np.ndarray:
    """(N,) no less than `symmetric_iou`, and many times cheaper."""
    volume, true_volume = predicted.size.prod(axis=1), true.size.prod(axis=1)
    offset = np.abs(np.einsum("ni,nij->nj", true.translation - predicted.translation, predicted.rotation))
    # At any turn, the true box shares as much with the prediction as with the prediction's mirror image in its centre.
    shared = (true_volume + np.maximum(predicted.size - 2 * offset, 0).prod(axis=1)) / 2
    # And it lies within its own reach along each of the prediction's axes.
    axes = np.abs(np.swapaxes(predicted.rotation, 1, 2) @ true.rotation)
    x, y, z = true.size.T[..., None]
    across = axes[..., 0] * x + axes[..., 1] * y
    square, round_ = (symmetry_deg[:, None] == symmetry for symmetry in (QUARTER_TURN, ANY_ANGLE))
    across = np.where(square, np.maximum(across, axes[..., 0] * y + axes[..., 1] * x), across)
    across = np.where(round_, np.sqrt((axes[..., 0] ** 2 + axes[..., 1] ** 2) * (x**2 + y**2)), across)
    reach = across + axes[..., 2] * z
    overlap = np.minimum((predicted.size + reach) / 2 - offset, np.minimum(predicted.size, reach))
    shared = np.minimum(np.minimum(shared, np.maximum(overlap, 0).prod(axis=1)), true_volume)
    return np.minimum(shared / (volume + true_volume - shared) + 2 * 10.0**-_IOU_DECIMALS, 1)


def solid_rotation_error_deg(predicted: Boxes, true: Boxes, symmetry_deg: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """(N,) the least angle over all the poses that give the same solid, for the (N,) true objects' `Solid` names."""
    error = np.empty(len(true))
    cuboid, reversible = solid == "cuboid", solid == "reversible"
    error[~cuboid] = rotation_error_deg(predicted.rotation[~cuboid], true.rotation[~cuboid], symmetry_deg[~cuboid])
    upside_down = true.rotation[reversible] * (1, -1, -1)
    reversed_error = rotation_error_deg(predicted.rotation[reversible], upside_down, symmetry_deg[reversible])
    error[reversible] = np.minimum(error[reversible], reversed_error)
    error[cuboid] = _cuboid_error_deg(predicted[cuboid], true[cuboid])
    return error


def rotation_error_deg(predicted: np.ndarray, true: np.ndarray, symmetry_deg: np.ndarray) -> np.ndarray:
    """(N,) the least angle between (N, 3, 3) rotations over the symmetry; for any angle, that between the z axes."""
    relative = np.swapaxes(true, 1, 2) @ predicted
    turn = _aligning_turn_rad(relative)
    stepped = symmetry_deg != ANY_ANGLE
    step = np.radians(symmetry_deg[stepped])
    turn[stepped] = np.round(turn[stepped] / step) * step
    return _angle_between_deg(relative, rotation_about(2, turn))


def _cuboid_error_deg(predicted: Boxes, true: Boxes) -> np.ndarray:
    """Over the turns that pair longer sides with longer ones: a tall box in a wide one's place is another solid."""
    relative = np.swapaxes(true.rotation, 1, 2) @ predicted.rotation
    nearness = relative.reshape(-1, 9) @ _CUBOID_TURNS.reshape(-1, 9).T
    longer, truly_longer = (
        box.size[:, :, None] * (1 - SQUARE_TOLERANCE) > box.size[:, None] for box in (predicted, true)
    )
    for i, j in itertools.permutations(range(3), 2):
        nearness[longer[:, i, j, None] & truly_longer[:, _CUBOID_SIDES[:, j], _CUBOID_SIDES[:, i]]] = -np.inf
    return _angle_between_deg(relative, _CUBOID_TURNS[nearness.argmax(axis=1)])


def _angle_between_deg(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # The chord between rotations keeps its precision near zero, where the arccosine of the trace loses half of it.
    chord = np.linalg.norm(a - b, axis=(1, 2))
    return np.degrees(2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1)))


def _aligning_turn_rad(relative: np.ndarray) -> np.ndarray:
    """(N,) the turns about z that are nearest to (N, 3, 3) rotations."""
    return np.arctan2(relative[:, 1, 0] - relative[:, 0, 1], relative[:, 0, 0] + relative[:, 1, 1])


def _iou_at_best_turn(predicted: Boxes, true: Boxes) -> np.ndarray:
    # The search starts where the boxes line up, so a right answer scores exactly 1 at whatever turn it was given.
    best_turn = _aligning_turn_rad(np.swapaxes(true.rotation, 1, 2) @ predicted.rotation)
    best = np.zeros(len(true))
    step = np.pi / _COARSE_TURNS
    rounds = [np.arange(_COARSE_TURNS) * step] + [np.array([-step, step]) / 2**n for n in range(1, _HALVINGS + 1)]
    for offsets in rounds:
        turns, rows = best_turn + offsets[:, None], np.tile(np.arange(len(true)), len(offsets))
        ious = iou(predicted[rows], true[rows].turned(turns.ravel())).reshape(turns.shape)
        for turn, found in zip(turns, ious, strict=True):
            best_turn, best = np.where(found > best, turn, best_turn), np.maximum(found, best)
    return best


def _shared_volume(a: Boxes, b: Boxes) -> np.ndarray:
    """(N,) by Lasserre's recursion: a convex solid is pyramids on its faces, and a face is triangles on its edges.

    The solid is where six slabs meet, three from each box. Each edge lies where a wall of one slab meets a wall of
    another, cut short by the other four slabs. Arrays have the pairs last, and the origin is the centre of `a`.
    """
    b_axes = _NUDGE @ np.swapaxes(a.rotation, 1, 2) @ b.rotation
    b_centre = np.einsum("ni,nij,njk->kn", b.translation - a.translation, a.rotation, b_axes, optimize=True)
    normals = np.concatenate([np.broadcast_to(np.eye(3)[..., None], (3, 3, len(a))), b_axes.transpose(2, 1, 0)])
    centres, halves = np.concatenate([np.zeros_like(b_centre), b_centre]), np.concatenate([a.size.T, b.size.T]) / 2
    normals, centres, halves = (np.ascontiguousarray(array) for array in (normals, centres, halves))  # halves the time
    cosines = np.einsum("icn,jcn->ijn", normals, normals)
    walls = np.stack([centres - halves, centres + halves], axis=1)  # (6, 2, N) along each slab's normal
    facing = np.array([[1.0, -1.0], [-1.0, 1.0]])[..., None]  # +1 where both walls are low or both are high

    volume = np.zeros(len(a))
    for i, j in itertools.combinations(range(6), 2):
        others = [k for k in range(6) if k not in (i, j)]
        direction = np.cross(normals[i], normals[j], axis=0)
        sine, cosine = np.linalg.norm(direction, axis=0), cosines[i, j]
        wall_i, wall_j = walls[i][:, None], walls[j][None]
        across_i, across_j = (wall_j - cosine * wall_i) / sine, (wall_i - cosine * wall_j) / sine  # (2, 2, N)
        enter, leave = np.full_like(across_i, -np.inf), np.full_like(across_i, np.inf)
        for k in others:
            start = wall_i * cosines[i, k] + across_i * ((cosines[j, k] - cosine * cosines[i, k]) / sine)
            rate = (direction * normals[k]).sum(axis=0) / sine
            run = 1 / np.where(rate == 0, 1e-30, rate)
            middle, half = (centres[k] - start) * run, halves[k] * np.abs(run)
            enter, leave = np.maximum(enter, middle - half), np.minimum(leave, middle + half)
        length = np.maximum(leave - enter, 0)
        volume += (length * facing * (wall_i * across_i + wall_j * across_j)).sum(axis=(0, 1))
    return volume / 6
