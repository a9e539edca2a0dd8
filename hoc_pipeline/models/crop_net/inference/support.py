"""Standing a container that nobody holds on the plane that is measured around it.

A table gives its normal to a fraction of a degree, and its distance even where the container is glass.
"""

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import normalized

_REACH_RADII, _GRID = 2.3, 22  # where depth is read, around the container's centre in the picture
_NEARBY_RADII = 3.0
_LEAST_POINTS, _LEAST_SHARE = 30, 0.3  # on the plane
_TRIPLES = np.random.default_rng(0).random((3, 48))  # RANSAC's, as shares of the points
_INLIER_M, _INLIER_SHARE = 0.003, 0.005  # and that share of the distance
_MOST_LEAN_DEG = 20.0
_MOST_GAP_RADII = 0.5  # between the plane and the container's base
_BASE_SIGMA_RADII, _DISTANCE_SIGMA_RADII = 0.05, 0.1


def stood_on_plane(
    rotation: np.ndarray,
    centre: np.ndarray,
    size: np.ndarray,
    has_faces: bool,
    points_m: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The (3, 3) rotation with an end or a face flat on the plane, and the factor on distance and size that meets it.

    Both are unchanged unless enough of the (N, 3) points lie on a plane that the container nearly stands on.
    """
    if len(points_m) < _LEAST_POINTS:
        return rotation, 1.0
    radius_m, local = np.linalg.norm(size) / 2, (points_m - centre) @ rotation
    first, second, third = local[(_TRIPLES * len(local)).astype(int)]
    normals = np.cross(second - first, third - first)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    offsets_m = (normals * first).sum(axis=1)
    cosines = np.abs(normals) * ((1, 1, 1) if has_faces else (0, 0, 1))
    axes = cosines.argmax(axis=1)
    could_carry = cosines.max(axis=1) > np.cos(np.radians(_MOST_LEAN_DEG))
    could_carry &= np.abs(np.abs(offsets_m) - size[axes] / 2) < _MOST_GAP_RADII * radius_m
    limit_m = _INLIER_M + _INLIER_SHARE * centre[2]
    counts = (np.abs(local @ normals.T - offsets_m) < limit_m).sum(axis=0) * could_carry
    best = int(counts.argmax())
    if counts[best] < max(_LEAST_POINTS, _LEAST_SHARE * len(local)):
        return rotation, 1.0
    normal, offset_m, axis = normals[best], offsets_m[best], axes[best]
    for _ in range(3):
        on_plane = local[np.abs(local @ normal - offset_m) < limit_m]
        middle = on_plane.mean(axis=0)
        normal = np.linalg.eigh((on_plane - middle).T @ (on_plane - middle))[1][:, 0]
        offset_m = normal @ middle
    down = normal * np.sign(offset_m)
    sight = centre @ rotation @ down + size[axis] / 2  # the camera's height above the base
    gap_m = abs(offset_m) - size[axis] / 2
    if sight <= 0 or abs(down[axis]) < np.cos(np.radians(_MOST_LEAN_DEG)):
        return rotation, 1.0
    turn = np.cross(np.eye(3)[axis] * np.sign(down[axis]), down)
    turn = normalized(turn) * np.arcsin(np.linalg.norm(turn))
    slope = sight / np.linalg.norm(centre) * _DISTANCE_SIGMA_RADII
    say = slope**2 / (slope**2 + _BASE_SIGMA_RADII**2)
    return rotation @ cv2.Rodrigues(turn)[0], 1 + say * gap_m / sight


def points_around(
    centre: np.ndarray, diagonal_m: float, window: Window, mask: np.ndarray, depth_m: np.ndarray, camera: Camera
) -> np.ndarray:
    """(N, 3): some of what is measured near a container, outside its `mask` over `window`."""
    reach_px = _REACH_RADII * camera.fx * diagonal_m / 2 / centre[2]
    middle, limits = camera.project(centre), np.array([camera.width, camera.height]) - 1
    corners = np.clip([middle - reach_px, middle + reach_px], 0, limits)
    columns, rows = np.linspace(corners[0], corners[1], _GRID).astype(int).T
    own = np.zeros(camera.shape, bool)
    own[window.slices] = mask
    grid = np.ix_(rows, columns)
    z = depth_m[grid] * ~own[grid]
    points = np.stack([(columns - camera.cx) / camera.fx * z, (rows[:, None] - camera.cy) / camera.fy * z, z], axis=2)
    return points[(z > 0) & (np.linalg.norm(points - centre, axis=2) < _NEARBY_RADII * diagonal_m / 2)]
