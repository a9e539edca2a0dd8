"""Rigid transforms as 4x4 matrices, and the object frame's box and NOCS coordinates."""

import itertools

import numpy as np

_CORNER_SIGNS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


def pose_matrix(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """(..., 3, 3) and (..., 3) to (..., 4, 4)."""
    pose = np.zeros((*np.shape(rotation)[:-2], 4, 4))
    pose[..., :3, :3] = rotation
    pose[..., :3, 3] = translation
    pose[..., 3, 3] = 1
    return pose


def invert_pose(pose: np.ndarray) -> np.ndarray:
    """(..., 4, 4) a_from_b to b_from_a."""
    rotation = np.swapaxes(pose[..., :3, :3], -1, -2)
    return pose_matrix(rotation, -(rotation @ pose[..., :3, 3:])[..., 0])


def transform_points(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., 4, 4) applied to (..., N, 3)."""
    return points @ np.swapaxes(pose[..., :3, :3], -1, -2) + pose[..., None, :3, 3]


def rotation_about(axis: int, angle_rad: float | np.ndarray) -> np.ndarray:
    """(..., 3, 3) right-handed turns about x (0), y (1) or z (2)."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    a, b = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.zeros((*np.shape(angle_rad), 3, 3))
    rotation[..., axis, axis] = 1
    rotation[..., a, a], rotation[..., a, b] = cos, -sin
    rotation[..., b, a], rotation[..., b, b] = sin, cos
    return rotation


def normalized(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) at unit length. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def frame_with_z(z_axis: np.ndarray) -> np.ndarray:
    """A (3, 3) rotation whose third column points along `z_axis`, and whose first is as near to x as it can be."""
    z = normalized(np.asarray(z_axis, float))
    guide = np.array([1.0, 0, 0]) if abs(z[0]) < 0.9 else np.array([0, 1.0, 0])
    x = normalized(guide - z * (guide @ z))
    return np.stack([x, np.cross(z, x), z], axis=1)


def box_corners(size: np.ndarray) -> np.ndarray:
    """(..., 3) extents to (..., 8, 3) corners in the object frame. Corner i's signs are the bits of i, x first."""
    return _CORNER_SIGNS * np.asarray(size)[..., None, :] / 2


def nocs_from_object(points_m: np.ndarray, size: np.ndarray) -> np.ndarray:
    return points_m / float(np.linalg.norm(size)) + 0.5


def object_from_nocs(nocs: np.ndarray, size: np.ndarray) -> np.ndarray:
    return (nocs - 0.5) * float(np.linalg.norm(size))
