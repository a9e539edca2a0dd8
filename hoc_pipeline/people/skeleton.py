"""The body's bones, their limits and forward kinematics.

The body frame has x to the person's right, y forward and z up, from the floor under the pelvis. In the zero pose the
person is upright, with arms and legs straight down and the palms to the thighs. There, every bone has the body's
axes and its origin at the bone's joint, so a limb runs along its own -z and elbows and knees bend about x.

A bone's three angles are a swing and a twist, by the right-hand rule: `parent_from_bone = exp([a, b, 0]) @ Rz(c)`.
"""

from typing import Literal

import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.geometry.trigonometry import arctan2

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")
MIRROR = np.array([-1.0, 1, 1])  # multiplies a point to give its image on the body's other side
MIRROR_ANGLES = -MIRROR  # the same for a bone's angles

_FIXED = (0, 0)
# A bone's parent, and the range of each of its angles in degrees: what most adults manage without strain.
_TRUNK = {
    "pelvis": (None, _FIXED, _FIXED, _FIXED),  # the root: `camera_from_body` turns it
    "waist": ("pelvis", (-35, 12), (-15, 15), (-12, 12)),
    "chest": ("waist", (-25, 10), (-15, 15), (-28, 28)),
    "neck": ("chest", (-30, 20), (-18, 18), (-30, 30)),
    "head": ("neck", (-25, 25), (-14, 14), (-40, 40)),
}
# For the right side. A positive first angle swings a limb forward, and a positive second one towards the midline.
_LIMBS = {
    "collar": ("chest", _FIXED, (-25, 6), (-15, 22)),
    "upper_arm": ("collar", (-45, 135), (-110, 35), (-70, 80)),
    "forearm": ("upper_arm", (0, 140), _FIXED, (-85, 85)),
    "hand": ("forearm", (-30, 18), (-60, 60), _FIXED),
    "thigh": ("pelvis", (-20, 115), (-40, 15), (-35, 30)),
    "shin": ("thigh", (-130, 0), _FIXED, _FIXED),
    "foot": ("shin", (-40, 22), (-12, 12), (-12, 12)),
}


def _table() -> dict[str, tuple[str | None, np.ndarray]]:
    table = {name: (parent, np.array(ranges)) for name, (parent, *ranges) in _TRUNK.items()}
    for side, signs in zip(SIDES, (MIRROR_ANGLES, np.ones(3)), strict=True):
        for name, (parent, *ranges) in _LIMBS.items():
            sided = parent if parent in _TRUNK else f"{side}_{parent}"
            table[f"{side}_{name}"] = (sided, np.sort(np.array(ranges) * signs[:, None]))
    return table


BONES = {name: index for index, name in enumerate(_table())}  # parents come before their children
PARENTS = [-1 if parent is None else BONES[parent] for parent, _ in _table().values()]
# Each bone's image on the other side of the body.
OPPOSITES = [BONES[name.replace(*(SIDES if name.startswith("left") else SIDES[::-1]))] for name in BONES]
LOWEST_RAD, HIGHEST_RAD = np.moveaxis(np.radians([ranges for _, ranges in _table().values()]), -1, 0)  # (bones, 3)


def _swing(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    turn = np.hypot(a, b)
    sine, versine = np.sinc(turn / np.pi), np.sinc(turn / (2 * np.pi)) ** 2 / 2  # over the turn, and over its square
    rows = (
        (1 - versine * b * b, versine * a * b, sine * b),
        (versine * a * b, 1 - versine * a * a, -sine * a),
        (-sine * b, sine * a, np.cos(turn)),
    )
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def rotations_of(angles_rad: np.ndarray) -> np.ndarray:
    """(..., 3) swings and twists to (..., 3, 3) parent_from_bone."""
    return _swing(angles_rad[..., 0], angles_rad[..., 1]) @ rotation_about(2, angles_rad[..., 2])


def angles_of(rotations: np.ndarray) -> np.ndarray:
    """The inverse of `rotations_of`, for swings under a half turn."""
    x, y, z = np.moveaxis(rotations[..., 2], -1, 0)
    per_sine = 1 / np.sinc(arctan2(np.hypot(x, y), z) / np.pi)
    twist = arctan2(rotations[..., 1, 0] - rotations[..., 0, 1], rotations[..., 0, 0] + rotations[..., 1, 1])
    return np.stack([-y * per_sine, x * per_sine, twist], axis=-1)


def bone_poses(joints_m: np.ndarray, camera_from_body: np.ndarray, angles_rad: np.ndarray) -> np.ndarray:
    """(..., bones, 4, 4) camera_from_bone, from a build's (bones, 3) joints, (..., 4, 4) and (..., bones, 3)."""
    offsets_m = joints_m - np.vstack([joints_m, np.zeros(3)])[PARENTS]
    local = pose_matrix(rotations_of(angles_rad), offsets_m)
    poses = [camera_from_body @ local[..., 0, :, :]]
    for bone, parent in enumerate(PARENTS[1:], start=1):
        poses.append(poses[parent] @ local[..., bone, :, :])
    return np.stack(poses, axis=-3)
