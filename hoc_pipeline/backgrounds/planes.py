"""Planes in a depth image, by Open3D's RANSAC.

The fit is in (x / z, y / z, 1 / z). Planes stay planes there, and the noise of a stereo or structured-light sensor,
which grows with the square of range in metres, is the same everywhere. So one threshold suits near and far.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import open3d as o3d
from threadpoolctl import threadpool_limits

from hoc_pipeline.backgrounds.point_map import PointMap

INLIER_INVERSE_M = 0.008  # 2 mm along the ray at 0.5 m, 3 cm at 2 m: two to three sigma of a D435 or a Kinect
AGREE_COS = float(np.cos(np.radians(30)))  # a pixel's own normal is about this noisy
_SAMPLE_POINTS = 6000
_MIN_POINTS = 30
_RANSAC_ROUNDS = 300
_OUTLIER_NEIGHBOURS, _OUTLIER_SIGMAS = 8, 2.5
# Flattens the third axis so that Open3D's distance to a plane is a difference in 1 / z alone.
_SQUASH = 0.01
_REFITS = 4
_MIN_NOISE_INVERSE_M = 0.0005


@dataclass(frozen=True, eq=False)
class Plane:
    """`normal . p + distance_m = 0`, with the normal on the camera's side."""

    normal: np.ndarray
    distance_m: float
    noise_inverse_m: float  # the robust standard deviation of 1 / z about it

    def heights_m(self, cloud: PointMap) -> np.ndarray:
        """(H, W) how far each pixel's point is above the plane."""
        return cloud.rays @ self.normal.astype(np.float32) * cloud.depth_m + np.float32(self.distance_m)

    def inverse_depth(self, rays: np.ndarray) -> np.ndarray:
        """1 / z where (..., 3) rays meet the plane. It is 0 or less beyond the horizon."""
        return rays @ (-self.normal / self.distance_m).astype(np.float32)

    def ground_m(self, points_m: np.ndarray) -> np.ndarray:
        """(N, 3) points to (N, 2) coordinates in the plane."""
        across = np.cross(self.normal, np.eye(3)[np.argmin(np.abs(self.normal))])
        across /= np.linalg.norm(across)
        return (points_m @ np.column_stack([across, np.cross(self.normal, across)])).astype(np.float32)

    def area_m2(self, cloud: PointMap, where: np.ndarray) -> float:
        """The area of the plane that the marked pixels cover."""
        depth_m = 1 / self.inverse_depth(cloud.rays[where]).astype(np.float64)
        return float(np.sum(depth_m**3) / (cloud.camera.fx * cloud.camera.fy * self.distance_m))


def planes_in(cloud: PointMap, where: np.ndarray, limit: int) -> Iterator[Plane]:
    """Up to `limit` planes through the marked pixels, the one with the most first."""
    pixels = _sample(where & cloud.measured)
    if len(pixels) < _MIN_POINTS:
        return
    rays, depth_m = cloud.rays.reshape(-1, 3)[pixels].astype(np.float64), cloud.depth_m.ravel()[pixels]
    _use_one_thread()
    # Outliers are judged with the logarithm of depth, or every distant point would be one.
    kept = _open3d_cloud(rays, np.log(depth_m)).remove_statistical_outlier(_OUTLIER_NEIGHBOURS, _OUTLIER_SIGMAS)[1]
    rays, inverse, normals = rays[kept], 1 / depth_m[kept], cloud.normals.reshape(-1, 3)[pixels[kept]]

    for _ in range(limit):
        if len(rays) < _MIN_POINTS:
            return
        o3d.utility.random.seed(0)
        squashed = _open3d_cloud(rays, inverse * _SQUASH)
        inliers = np.array(squashed.segment_plane(INLIER_INVERSE_M * _SQUASH, 3, _RANSAC_ROUNDS, 0.9999)[1], int)
        if len(inliers) < _MIN_POINTS:
            return
        plane = _fit(rays[inliers], inverse[inliers])
        # A slice through clutter collects points too, but they face other ways.
        facing = inliers[normals[inliers] @ plane.normal > AGREE_COS]
        if len(facing) >= max(_MIN_POINTS, len(inliers) / 3):
            plane = _fit(rays[facing], inverse[facing])
            yield plane
        rest = np.abs(inverse - plane.inverse_depth(rays)) > 1.5 * INLIER_INVERSE_M
        rest[inliers] = False
        rays, inverse, normals = rays[rest], inverse[rest], normals[rest]


def refitted(cloud: PointMap, where: np.ndarray) -> Plane | None:
    """The robust fit to the marked pixels, if there are enough."""
    pixels = _sample(where & cloud.measured)
    if len(pixels) < _MIN_POINTS:
        return None
    return _fit(cloud.rays.reshape(-1, 3)[pixels].astype(np.float64), 1 / cloud.depth_m.ravel()[pixels])


def _use_one_thread() -> None:
    """With more, RANSAC's result depends on which thread finishes first."""
    if hasattr(o3d.utility, "set_max_threads"):
        o3d.utility.set_max_threads(1)
    else:  # Open3D before 0.20, which an older glibc gets, runs on OpenMP
        threadpool_limits(1, user_api="openmp")


def _sample(where: np.ndarray) -> np.ndarray:
    pixels = np.flatnonzero(where)
    if len(pixels) <= _SAMPLE_POINTS:
        return pixels
    # Not a stride, which could line up with the image's width. The seed is fixed: a photo has one surface.
    return np.random.default_rng(0).choice(pixels, _SAMPLE_POINTS, replace=False)


def _open3d_cloud(rays: np.ndarray, third: np.ndarray) -> o3d.geometry.PointCloud:
    return o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.column_stack([rays[:, :2], third])))


def _fit(rays: np.ndarray, inverse: np.ndarray) -> Plane:
    """Least squares, reweighted with a Cauchy loss."""
    weights = np.ones(len(rays))
    for _ in range(_REFITS):
        weighted = rays * weights[:, None]
        coefficients = np.linalg.lstsq(weighted.T @ rays, weighted.T @ inverse, rcond=None)[0]
        residuals = inverse - rays @ coefficients
        noise = max(1.4826 * float(np.median(np.abs(residuals))), _MIN_NOISE_INVERSE_M)
        weights = 1 / (1 + (residuals / (2.5 * noise)) ** 2)
    length = float(np.linalg.norm(coefficients))
    return Plane(-coefficients / length, 1 / length, noise)
