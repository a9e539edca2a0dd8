"""Inverse kinematics of arms and legs, a batch at a time."""

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.people.skeleton import HIGHEST_RAD, LOWEST_RAD, angles_of, rotations_of

ELBOW, KNEE = 1, -1  # the sign of the angle as each bends


def limb_lengths_m(joints_m: np.ndarray, upper: int) -> np.ndarray:
    """(2,) of the limb whose first bone is `upper`. Its other two bones follow that one."""
    return np.linalg.norm(np.diff(joints_m[upper : upper + 3], axis=0), axis=1)


def bent_limb(reach_m: np.ndarray, pole: np.ndarray, lengths_m: np.ndarray, bend: int) -> tuple[np.ndarray, np.ndarray]:
    """The upper bone's (K, 3, 3) rotation and the lower one's (K, 3) angles, with the hinge pointing towards `pole`.

    `reach_m` (K, 3) runs from the limb's root to its wrist or ankle. A limb that is too short is straight.
    """
    first, second = lengths_m
    along, span = normalized(reach_m), np.linalg.norm(reach_m, axis=-1, keepdims=True)
    out = normalized(pole - along * (pole * along).sum(axis=-1, keepdims=True))
    at_root = np.arccos(np.clip((first**2 + span**2 - second**2) / (2 * first * span), -1, 1))
    z = -np.cos(at_root) * along - np.sin(at_root) * out
    y = bend * (np.sin(at_root) * along - np.cos(at_root) * out)
    flexion = np.arccos(np.clip((span**2 - first**2 - second**2) / (2 * first * second), -1, 1))
    return np.stack([np.cross(y, z), y, z], axis=-1), flexion * (bend, 0, 0)


def angles_between(parent: np.ndarray, child: np.ndarray) -> np.ndarray:
    """(..., 3) of the bone whose (..., 3, 3) rotation is `child`, in the frame in which its parent's is `parent`."""
    return angles_of(np.swapaxes(parent, -1, -2) @ child)


def rotation_through(root: np.ndarray, angles_rad: np.ndarray, bones: list[int]) -> np.ndarray:
    """(K, 3, 3) of the last of a chain of bones that starts from the (K, 3, 3) root."""
    for turn in np.moveaxis(rotations_of(angles_rad[:, bones]), 1, 0):
        root = root @ turn
    return root


def within_limits(angles_rad: np.ndarray) -> np.ndarray:
    """(K,) bool for (K, bones, 3)."""
    return np.asarray(((angles_rad >= LOWEST_RAD - 1e-9) & (angles_rad <= HIGHEST_RAD + 1e-9)).all(axis=(1, 2)))


def clamp_to_limits(angles_rad: np.ndarray, bones: int | list[int]) -> np.ndarray:
    return np.clip(angles_rad, LOWEST_RAD[bones], HIGHEST_RAD[bones])
