"""Surfaces of revolution about z. A profile is (N, 2) radius and z, with the solid on its left."""

import numpy as np

from hoc_pipeline.geometry.pose import normalized

# A 9 cm circle then strays 0.1 mm from round, and 6, 8, 12 or 16 facets divide it evenly.
SEGMENTS = 48
ANGLES = np.arange(SEGMENTS) * 2 * np.pi / SEGMENTS
DIRECTIONS = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)


def profile_normals(profile: np.ndarray) -> np.ndarray:
    """(N, 2) unit normals on the profile's right. Longer segments weigh more, so that flat runs stay flat."""
    tangents = np.gradient(profile, axis=0)
    normals = normalized(np.stack([tangents[:, 1], -tangents[:, 0]], axis=1))
    on_axis = profile[:, 0] == 0
    normals[on_axis] = np.sign(normals[on_axis]) * (0, 1)
    return normals


def revolved(profile: np.ndarray, radial_scale: np.ndarray | float = 1.0) -> np.ndarray:
    """(N, SEGMENTS + 1, 3) points. The last column repeats the first, so that a texture can wrap.

    `radial_scale` is (N, SEGMENTS), for facets and ribs.
    """
    xy = (profile[:, :1] * radial_scale)[..., None] * DIRECTIONS
    points = np.dstack([xy, np.broadcast_to(profile[:, 1:], xy.shape[:2])])
    return np.concatenate([points, points[:, :1]], axis=1)


def arc(centre: tuple[float, float], radius: float, start_deg: float, end_deg: float, count: int) -> np.ndarray:
    """(count, 2) points of a circle in the profile's plane."""
    angles = np.radians(np.linspace(start_deg, end_deg, count))
    return np.stack([np.cos(angles), np.sin(angles)], axis=1) * radius + centre
