"""From a detection's NOCS samples to a pose and size, by the paper's four strategies.

The fits work on the object at a box diagonal of 1, so each strategy is a pose and a source for that diagonal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.detection import Detection

Solver = Literal["umeyama", "epnp_a", "epnp_g", "epnp_u"]
SOLVERS: tuple[Solver, ...] = get_args(Solver)
DEPTH_FREE_SOLVERS: tuple[Solver, ...] = ("epnp_a", "epnp_g")

_MIN_SAMPLES = 6
_MAX_SAMPLES = 600  # errors of neighbouring pixels go together, so more samples add time and no accuracy
_HYPOTHESES = 96  # with half the samples wrong, all 96 sets of four hold a wrong one once in 500 detections
_SCORED_SAMPLES = 128  # samples that vote on each hypothesis
_INLIER_SHARE = 0.1  # of the container's diagonal: a sample that misses by more has no say
_SCALE_RANGE = 5.0  # a fit this many times larger or smaller than the category's mean has found a wall or a speck
_REFITS = 6
_TUKEY_MEDIANS = 3.5  # samples lose all weight at this many times the inliers' median residual
_TUKEY_FLOOR = 0.02  # of the inlier limit, so that perfect data keeps its samples
_MIN_EXTENT = 0.01


class Solution(NamedTuple):
    rotation: np.ndarray  # (3, 3), object to camera
    translation: np.ndarray  # (3,) metres
    size: np.ndarray  # (3,) metres


@dataclass(frozen=True, eq=False)
class _Samples:
    points: np.ndarray  # (N, 3) in the object frame, in box diagonals
    rays: np.ndarray  # (N, 3) with z = 1
    depth_m: np.ndarray  # (N,)
    weights: np.ndarray  # (N,) summing to 1


@dataclass(frozen=True, eq=False)
class _UnitPose:
    rotation: np.ndarray  # (3, 3)
    translation: np.ndarray  # (3,) in box diagonals


def solve(
    detection: Detection, camera: Camera, solver: Solver, true_diagonal_m: float | None = None, seed: int = 0
) -> Solution | None:
    """The container's pose and size, or None where the samples do not fix one.

    `umeyama` fits NOCS to depth. The others fit NOCS to pixels, and take the scale from the category's average
    (`epnp_a`), from Umeyama (`epnp_u`), or from `true_diagonal_m` (`epnp_g`, an oracle that no user has).
    """
    return solve_each(detection, camera, [solver], true_diagonal_m, seed).get(solver)


def solve_each(
    detection: Detection, camera: Camera, solvers: Sequence[Solver], true_diagonal_m: float | None = None, seed: int = 0
) -> dict[Solver, Solution]:
    """What `solve` gives for each solver that succeeds, with the fits that they share made once."""
    if unknown := set(solvers) - set(SOLVERS):
        raise ValueError(f"unknown solver {min(unknown)!r}: choose from {', '.join(SOLVERS)}")
    if "epnp_g" in solvers and true_diagonal_m is None:
        raise ValueError("epnp_g is an oracle: it needs true_diagonal_m")
    from_depth = from_pixels = fitted_diagonal_m = None
    if regressed := detection.regressed:  # each fit would only give it back
        from_pixels = _UnitPose(regressed.rotation, regressed.translation / regressed.diagonal_m)
        if detection.has_depth and _plausible(np.array(regressed.diagonal_m), detection.prior_diagonal_m):
            from_depth, fitted_diagonal_m = from_pixels, regressed.diagonal_m
    if not regressed and {"umeyama", "epnp_u"} & set(solvers):
        rng = derive_rng(seed, "umeyama")
        samples = _usable_samples(detection, camera, np.isfinite(detection.depth_m) & (detection.depth_m > 0), rng)
        if samples and (fit := _fit_to_depth(samples, detection.prior_diagonal_m, rng)):
            from_depth, fitted_diagonal_m = fit
    if not regressed and set(solvers) - {"umeyama"}:
        rng = derive_rng(seed, "epnp")
        if samples := _usable_samples(detection, camera, np.ones(len(detection.pixels), bool), rng):
            from_pixels = _fit_to_pixels(samples, rng)

    recipes = {
        "umeyama": (from_depth, fitted_diagonal_m),
        "epnp_a": (from_pixels, detection.prior_diagonal_m),
        "epnp_g": (from_pixels, true_diagonal_m),
        "epnp_u": (from_pixels, fitted_diagonal_m),
    }
    extents = np.maximum(np.asarray(detection.extents, float), _MIN_EXTENT)
    solutions = {}
    for solver in solvers:
        pose, diagonal_m = recipes[solver]
        if pose and diagonal_m and pose.translation[2] > 0 and np.isfinite(extents).all():
            solutions[solver] = Solution(pose.rotation, pose.translation * diagonal_m, extents * diagonal_m)
    return solutions


def umeyama(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The least-squares (scale, rotation, translation) from (..., N, 3) points to others, with (..., N) weights."""
    share = (weights / weights.sum(axis=-1, keepdims=True))[..., None]
    source_mean, target_mean = (share * source).sum(axis=-2), (share * target).sum(axis=-2)
    source, target = source - source_mean[..., None, :], target - target_mean[..., None, :]
    left, singular, right = np.linalg.svd(np.swapaxes(share * target, -1, -2) @ source)
    signs = np.ones_like(singular)
    signs[..., 2] = np.sign(np.linalg.det(left @ right))  # never a mirror image
    rotation = left * signs[..., None, :] @ right
    scale = (singular * signs).sum(axis=-1) / np.maximum((share * source**2).sum(axis=(-1, -2)), 1e-12)
    return scale, rotation, target_mean - scale[..., None] * (rotation @ source_mean[..., None])[..., 0]


def _usable_samples(
    detection: Detection, camera: Camera, keep: np.ndarray, rng: np.random.Generator
) -> _Samples | None:
    """The finite samples among `keep`, in random order so that the first few stand for all."""
    finite = np.isfinite(detection.nocs.sum(axis=1) + detection.pixels.sum(axis=1) + detection.weights)
    rows = rng.permutation(np.flatnonzero(keep & finite & (detection.weights > 0)))[:_MAX_SAMPLES]
    if len(rows) < _MIN_SAMPLES:
        return None
    rays = np.ones((len(rows), 3))
    rays[:, :2] = (detection.pixels[rows] - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    weights = detection.weights[rows].astype(float)
    return _Samples(detection.nocs[rows].astype(float) - 0.5, rays, detection.depth_m[rows], weights / weights.sum())


def _fit_to_depth(samples: _Samples, prior_m: float, rng: np.random.Generator) -> tuple[_UnitPose, float] | None:
    """RANSAC over Umeyama's similarity, then reweighted refits. Also gives the box diagonal in metres."""
    points, targets = samples.points, samples.rays * samples.depth_m[:, None]
    picks = rng.choice(len(points), (_HYPOTHESES, 4), p=samples.weights)
    scales, rotations, translations = umeyama(points[picks], targets[picks], np.ones(picks.shape))
    placed = scales[:, None, None] * points[:_SCORED_SAMPLES] @ np.swapaxes(rotations, 1, 2) + translations[:, None]
    limit_m = _INLIER_SHARE * prior_m
    costs = _truncated_cost(
        np.linalg.norm(placed - targets[:_SCORED_SAMPLES], axis=2), samples.weights[:_SCORED_SAMPLES], limit_m
    )
    best = np.argmin(np.where(_plausible(scales, prior_m), costs, np.inf))
    scale, rotation, translation = scales[best], rotations[best], translations[best]
    for _ in range(_REFITS):
        residuals = np.linalg.norm(scale * points @ rotation.T + translation - targets, axis=1)
        weights = _robust_weights(residuals, samples.weights, limit_m)
        if weights is None or _is_degenerate(points[weights > 0]):
            return None
        scale, rotation, translation = umeyama(points, targets, weights)
    return (_UnitPose(rotation, translation / scale), float(scale)) if _plausible(scale, prior_m) else None


def _fit_to_pixels(samples: _Samples, rng: np.random.Generator) -> _UnitPose | None:
    """EPnP on the samples that RANSAC keeps, then reweighted Gauss-Newton steps on the reprojection error."""
    image = samples.rays[:, :2]
    limit = _INLIER_SHARE * float(np.linalg.norm(np.ptp(np.percentile(image, [2, 98], axis=0), axis=0)))
    if limit == 0:
        return None
    inliers = np.flatnonzero(_affine_consensus(samples, limit, rng))[:_SCORED_SAMPLES]
    points = samples.points[inliers]
    if _is_degenerate(points):
        return None

    # EPnP's control points collapse when only one face of a box shows. SQPnP has no such case, so it is a second start.
    starts = []
    for method in (cv2.SOLVEPNP_EPNP, cv2.SOLVEPNP_SQPNP):
        try:
            found, turn, shift = cv2.solvePnP(points, image[inliers], np.eye(3), np.zeros(4), flags=method)
        except cv2.error:  # SQPnP asserts that the pixels are spread out
            continue
        if found and np.isfinite(turn + shift).all() and shift[2, 0] > 0:
            starts.append(_UnitPose(cv2.Rodrigues(turn)[0], shift[:, 0]))
    if not starts:
        return None
    pose = min(starts, key=lambda start: _truncated_cost(_reprojection_errors(start, samples), samples.weights, limit))
    for _ in range(_REFITS):
        weights = _robust_weights(_reprojection_errors(pose, samples), samples.weights, limit)
        if weights is None:
            return None
        pose = _gauss_newton_step(pose, samples, weights)
    return pose


def _affine_consensus(samples: _Samples, limit: float, rng: np.random.Generator) -> np.ndarray:
    """(N,) bool: the samples that agree on one affine camera.

    A container is small beside its distance, so that camera tells right from wrong, and all hypotheses take one solve.
    """
    points, image = np.column_stack([samples.points, np.ones(len(samples.points))]), samples.rays[:, :2]
    picks = rng.choice(len(points), (_HYPOTHESES, 4), p=samples.weights)
    transposed = np.swapaxes(points[picks], 1, 2)
    ridge = np.diag([1e-5, 1e-5, 1e-5, 0])  # for picks in one plane
    cameras = np.linalg.solve(transposed @ points[picks] + ridge, transposed @ image[picks])
    residuals = np.linalg.norm(points[:_SCORED_SAMPLES] @ cameras - image[:_SCORED_SAMPLES], axis=2)
    best = cameras[np.argmin(_truncated_cost(residuals, samples.weights[:_SCORED_SAMPLES], limit))]
    return np.linalg.norm(points @ best - image, axis=1) < limit


def _reprojection_errors(pose: _UnitPose, samples: _Samples) -> np.ndarray:
    placed = samples.points @ pose.rotation.T + pose.translation
    return np.linalg.norm(placed[:, :2] / np.maximum(placed[:, 2:], 1e-6) - samples.rays[:, :2], axis=1)


def _gauss_newton_step(pose: _UnitPose, samples: _Samples, weights: np.ndarray) -> _UnitPose:
    turned = samples.points @ pose.rotation.T
    placed = turned + pose.translation
    z = np.maximum(placed[:, 2:], 1e-6)
    projected = placed[:, :2] / z
    by_shift = np.concatenate([np.broadcast_to(np.eye(2), (len(z), 2, 2)), -projected[..., None]], 2) / z[..., None]
    jacobian = np.concatenate([np.cross(turned[:, None], by_shift), by_shift], axis=2).reshape(-1, 6)
    weighted = jacobian.T * np.repeat(weights, 2)
    step = np.linalg.lstsq(weighted @ jacobian, weighted @ (samples.rays[:, :2] - projected).ravel(), rcond=None)[0]
    return _UnitPose(cv2.Rodrigues(step[:3])[0] @ pose.rotation, pose.translation + step[3:])


def _truncated_cost(residuals: np.ndarray, weights: np.ndarray, limit: float) -> np.ndarray:
    return np.minimum(residuals, limit) @ weights


def _robust_weights(residuals: np.ndarray, weights: np.ndarray, limit: float) -> np.ndarray | None:
    """`weights` times Tukey's biweight at a width that follows the noise, or None if too few samples are left."""
    inliers = residuals < limit
    if inliers.sum() < _MIN_SAMPLES:
        return None
    width = max(_TUKEY_MEDIANS * np.median(residuals[inliers]), _TUKEY_FLOOR * limit)
    return weights * np.maximum(1 - (residuals / width) ** 2, 0) ** 2


def _is_degenerate(points: np.ndarray) -> bool:
    """Whether (N, 3) points are too few, or lie on one line."""
    return len(points) < _MIN_SAMPLES or np.linalg.eigvalsh(np.cov(points.T))[1] < 1e-8


def _plausible(diagonal_m: np.ndarray, prior_m: float) -> np.ndarray:
    return (diagonal_m > prior_m / _SCALE_RANGE) & (diagonal_m < prior_m * _SCALE_RANGE)
