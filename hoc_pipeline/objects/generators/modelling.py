"""The few forms that generated objects are put together from: turned profiles, tubes and slabs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hoc_pipeline.geometry.mesh import Material, Part, merged_triangles
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.lathe import SEGMENTS, arc, revolved
from hoc_pipeline.objects.shading import shaded_part

_EDGE_UV = (0.01, 0.99)  # short of the edges, where a repeating texture would bleed from the other end


def rounded_lip(outer: np.ndarray, cavity: np.ndarray, count: int = 5) -> np.ndarray:
    """`count` points of a half circle between the top ends of two profiles."""
    centre, across = (outer[-1] + cavity[-1]) / 2, (outer[-1] - cavity[-1]) / 2
    start_deg = np.degrees(np.arctan2(across[1], across[0]))
    return arc(tuple(centre), float(np.linalg.norm(across)), start_deg, start_deg + 180, count + 2)[1:-1]


def evenly(curve: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points at `shares` of the length of an (N, 2) curve."""
    length = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    return np.stack([np.interp(shares * length[-1], length, values) for values in curve.T], axis=1)


def turned_part(
    profile: ArrayLike, material: Material, radial_scale: np.ndarray | float = 1.0, segments: int = SEGMENTS
) -> Part:
    """A revolved profile. A texture wraps once around it, and spans its height. `segments` divides `SEGMENTS`."""
    profile = np.asarray(profile, float)
    points = revolved(profile, radial_scale)[:, :: SEGMENTS // segments]
    uv = None
    if material.texture is not None:
        v = np.interp(profile[:, 1], (profile[:, 1].min(), profile[:, 1].max()), _EDGE_UV)
        uv = np.dstack(np.meshgrid(np.linspace(0, 1, segments + 1), v)).reshape(-1, 2)
    return shaded_part(points.reshape(-1, 3), grid_faces(*points.shape[:2]), material, uv)


def tube(path: ArrayLike, radii: ArrayLike, material: Material, sides: int = 10) -> Part:
    """A closed tube along an (N, 3) path that is nowhere vertical. A texture's u runs around it and its v along it.

    `radii` broadcasts to (N, 2): half its level width, and half its thickness.
    """
    path = np.asarray(path, float)
    along = normalized(np.gradient(path, axis=0))
    level = normalized(np.cross((0, 0, 1.0), along))
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.broadcast_to(radii, (len(path), 2))[:, None]
    rings = path[:, None] + circle @ np.stack([level, np.cross(along, level)], axis=1)
    points = np.concatenate([np.tile(path[0], (1, sides + 1, 1)), rings, np.tile(path[-1], (1, sides + 1, 1))])
    uv = np.dstack(np.meshgrid(np.linspace(0, 1, sides + 1), np.linspace(*_EDGE_UV, len(points)))).reshape(-1, 2)
    uv_used = None if material.texture is None else uv
    return shaded_part(points.reshape(-1, 3), grid_faces(*points.shape[:2]), material, uv_used, crease_deg=62)


def rod(stations: ArrayLike, material: Material, sides: int = 10) -> Part:
    """A straight tube along x. Each station is x and a radius, or x, half the width and half the thickness."""
    stations = np.asarray(stations, float)
    return tube(stations[:, :1] * (1, 0, 0), stations[:, 1:], material, sides)


def slab(size: ArrayLike, material: Material, corner_m: float = 0.003, edge_m: float = 0.001) -> Part:
    """A block on z = 0 with rounded corners and bevelled edges. A texture is laid on from above."""
    length, width, height = np.asarray(size, float)
    centres = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (length / 2 - corner_m, width / 2 - corner_m)

    def ring(radius: float) -> np.ndarray:
        return np.vstack([arc(centre, radius, 90 * turn, 90 * turn + 90, 4) for turn, centre in enumerate(centres)])

    outer, inner = ring(corner_m), ring(max(corner_m - edge_m, 0.2 * corner_m))
    rings = np.array([0 * inner, inner, outer, outer, inner, 0 * inner])
    z = np.array([0, 0, edge_m, height - edge_m, height, height])
    points = np.column_stack([rings.reshape(-1, 2), np.repeat(z, len(outer))])
    uv = None if material.texture is None else np.clip(points[:, :2] / (length, width) + 0.5, *_EDGE_UV)
    return shaded_part(points, grid_faces(*rings.shape[:2], closed=True), material, uv, crease_deg=50)


def moved(part: Part, offset: ArrayLike = (0, 0, 0), rotation: np.ndarray | None = None) -> Part:
    """Turned about the origin, then shifted."""
    turn = np.eye(3) if rotation is None else rotation
    vertices, normals = part.vertices @ turn.T + offset, part.normals @ turn.T
    return replace(part, vertices=vertices.astype(np.float32), normals=normals.astype(np.float32))


def tight_box(parts: Sequence[Part]) -> tuple[np.ndarray, np.ndarray]:
    """Its (3,) centre and (3,) extents."""
    vertices = merged_triangles(parts)[0].astype(float)
    return (vertices.min(axis=0) + vertices.max(axis=0)) / 2, np.ptp(vertices, axis=0)
