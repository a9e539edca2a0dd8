"""Turning a box's estimated rotation so that its faces lie flat on the measured points."""

import cv2
import numpy as np

_ROUNDS = 5
_LEAST_POINTS = 30
_LEAST_FACING = 0.15  # the cosine at which a face is seen too obliquely to have been measured
_REACH = 0.12  # of the diagonal: points further from every face are of something else
_TRUST_RAD = np.radians(6)  # the network's usual error; a turn that the faces do not fix stays the network's
_INDEPENDENT_POINTS = 12  # a sensor errs in patches, so the points on a box say about this much between them
_LEAST_NOISE_M = 0.0005


def flattened(rotation: np.ndarray, translation: np.ndarray, size: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """The (3, 3) rotation nearest the given one in which (N, 3) camera-frame points lie on planes across its axes."""
    turned, reach_m = np.zeros(3), _REACH * np.linalg.norm(size)
    offsets_m = size / 2
    for _ in range(_ROUNDS):
        towards_camera = -translation @ rotation / np.linalg.norm(translation)
        sides, local = np.sign(towards_camera), (points_m - translation) @ rotation
        gaps = np.where(np.abs(towards_camera) > _LEAST_FACING, local * sides - offsets_m, -np.inf)
        faces = gaps.argmax(axis=1)  # a point on a convex solid lies on the face that it is least inside
        near = np.abs(gaps.max(axis=1)) < reach_m
        if near.sum() < _LEAST_POINTS:
            break
        local, faces = local[near], faces[near]
        normals = (np.eye(3) * sides)[faces]
        heights = (local * normals).sum(axis=1)
        offsets_m = np.array([_median(heights[faces == face], offsets_m[face]) for face in range(3)])
        residuals = heights - offsets_m[faces]
        noise_m = max(1.5 * _median(np.abs(residuals), 0), _LEAST_NOISE_M)
        weights = _INDEPENDENT_POINTS / len(faces) / (noise_m**2 + residuals**2 / 2)
        # The unknowns are a small turn in the box's frame, and each face's offset.
        jacobian = np.column_stack([np.cross(normals, local), -np.eye(3)[faces]])
        prior = np.array([_TRUST_RAD**-2] * 3 + [reach_m**-2] * 3)
        weighted = jacobian.T * weights
        pull = weighted @ residuals + prior * np.append(turned, np.zeros(3))
        step = -np.linalg.solve(weighted @ jacobian + np.diag(prior), pull)
        rotation, turned, offsets_m = rotation @ cv2.Rodrigues(step[:3])[0], turned + step[:3], offsets_m + step[3:]
    return rotation


def _median(values: np.ndarray, of_none: float) -> float:
    """On so few values `np.median` takes ten times as long, which a tracker pays for every box in every frame."""
    ordered = np.sort(values)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2 if len(values) else of_none
