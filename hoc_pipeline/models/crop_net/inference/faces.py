"""Turning a box's estimated rotation so that its faces lie flat on the measured points."""

import cv2
import numpy as np

_ROUNDS = 5
_LEAST_POINTS = 30
_LEAST_FACING = 0.15  # the cosine at which a face is seen too obliquely to have been measured
_INLIER_SHARE = 0.12  # of the diagonal: points further from every face are of something else
_PRIOR_SIGMA_RAD = np.radians(6)  # the network's usual error; a turn that the faces do not fix stays the network's
_INDEPENDENT_POINTS = 12  # a sensor errs in patches, so the points on a box say about this much between them
_LEAST_NOISE_M = 0.0005


def aligned_to_faces(
    rotation: np.ndarray, translation: np.ndarray, size: np.ndarray, points_m: np.ndarray
) -> np.ndarray:
    """The (3, 3) rotation nearest the given one in which (N, 3) camera-frame points lie on planes across its axes."""
    turned, limit_m = np.zeros(3), _INLIER_SHARE * np.linalg.norm(size)
    offsets_m, centred_m, sight = size / 2, (points_m - translation).T, translation / np.linalg.norm(translation)
    prior = np.array([_PRIOR_SIGMA_RAD**-2] * 3 + [limit_m**-2] * 3)
    for _ in range(_ROUNDS):
        towards_camera = -sight @ rotation
        sides, local = np.sign(towards_camera)[:, None], rotation.T @ centred_m  # (3, N), as rows are quicker
        gaps = local * sides - np.where(np.abs(towards_camera) > _LEAST_FACING, offsets_m, np.inf)[:, None]
        outermost = gaps.max(axis=0)  # a point on a convex solid lies on the face that it is least inside
        near = np.flatnonzero(np.abs(outermost) < limit_m)
        if len(near) < _LEAST_POINTS:
            break
        local, on_face, outermost = local[:, near], (gaps == outermost)[:, near], outermost[near]
        shifts_m = np.array([_median(outermost[points]) for points in on_face])
        offsets_m, residuals = offsets_m + shifts_m, outermost - shifts_m @ on_face
        noise_m = max(1.5 * _median(np.abs(residuals)), _LEAST_NOISE_M)
        weights = _INDEPENDENT_POINTS / len(near) / (noise_m**2 + residuals**2 / 2)
        # The unknowns are a small turn in the box's frame, and each face's offset.
        (nx, ny, nz), (x, y, z) = on_face * sides, local
        jacobian = np.array([ny * z - nz * y, nz * x - nx * z, nx * y - ny * x, *(-1.0 * on_face)])
        weighted = jacobian * weights
        pull = weighted @ residuals
        pull[:3] += prior[:3] * turned
        step = -np.linalg.solve(weighted @ jacobian.T + np.diag(prior), pull)
        rotation, turned, offsets_m = rotation @ cv2.Rodrigues(step[:3])[0], turned + step[:3], offsets_m + step[3:]
    return rotation


def _median(values: np.ndarray) -> float:
    """0 for none. On so few values `np.median` takes ten times as long, for every box in every frame."""
    ordered = np.sort(values)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2 if len(values) else 0.0
