"""Quick ray-cast pictures of parts, with no renderer."""

from collections.abc import Sequence

import cv2
import numpy as np

from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.objects.container import Container
from hoc_pipeline.pictures.images import linear_from_srgb, srgb_from_linear, to_bytes

_BACKDROP = (0.5, 0.52, 0.55)  # linear
_MAX_LAYERS = 7  # both walls of a glass, the water in it, and what lies behind
_SUPERSAMPLING = 1.5


def preview_parts(
    parts: Sequence[Part],
    size_px: int = 256,
    azimuth_deg: float = -60.0,
    elevation_deg: float = 20.0,
    frame: tuple[np.ndarray, float] | None = None,
) -> np.ndarray:
    """A square (size_px, size_px, 3) uint8 orthographic view with +z up. Glass is see-through but does not refract.

    The viewer stands at `azimuth_deg` from +x towards +y. `frame` is the (3,) point at the picture's centre and the
    picture's width, in metres; by default everything fits.
    """
    vertices, faces = merged_triangles(parts)
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    toward = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    view = np.stack([right, np.cross(toward, right), toward])
    seen = vertices @ view.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    centre, span = ((low + high) / 2, 1.1 * (high - low)[:2].max()) if frame is None else (view @ frame[0], frame[1])

    side = round(size_px * _SUPERSAMPLING)
    steps = ((np.arange(side) + 0.5) / side - 0.5) * span
    u, v = np.meshgrid(centre[0] + steps, centre[1] - steps)
    origins = np.stack([u.ravel(), v.ravel(), np.full(u.size, high[2] + 0.01 * span)], axis=1) @ view
    light = normalized(np.array([-0.4, 0.6, 0.7])) @ view
    triangles, first_faces = Triangles(vertices, faces), np.cumsum([0] + [len(part.faces) for part in parts])
    color, passing, rays = np.zeros((u.size, 3)), np.ones((u.size, 3)), np.arange(u.size)
    for _ in range(_MAX_LAYERS):
        hits = triangles.cast(origins[rays], -toward)
        met = np.isfinite(hits["t_hit"])
        rays, face_ids, weights = rays[met], hits["primitive_ids"][met], hits["primitive_uvs"][met]
        origins[rays] -= (hits["t_hit"][met, None] + 1e-4 * span) * toward
        for part, first in zip(parts, first_faces, strict=False):
            mine = (face_ids >= first) & (face_ids < first + len(part.faces))
            reflected, transmitted = _shade(part, face_ids[mine] - first, weights[mine], toward, light)
            color[rays[mine]] += passing[rays[mine]] * reflected
            passing[rays[mine]] *= transmitted
        rays = rays[passing[rays].any(axis=1)]
        if not len(rays):
            break
    image = to_bytes(srgb_from_linear(color + passing * _BACKDROP)).reshape(side, side, 3)
    return cv2.resize(image, (size_px, size_px), interpolation=cv2.INTER_AREA)


def preview_container(container: Container, size_px: int = 256) -> np.ndarray:
    """The upright container and its filling from the front right and the back left, side by side."""
    parts = container.parts_at(np.array([0, 0, 1.0]))
    return np.hstack([preview_parts(parts, size_px, azimuth_deg) for azimuth_deg in (-60, 120)])


def _shade(
    part: Part, face_ids: np.ndarray, weights: np.ndarray, toward: np.ndarray, light: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 3) light that leaves each hit for the viewer, and the (N, 3) share that passes through it."""
    barycentric = np.column_stack([1 - weights.sum(axis=1), weights])

    def at_hits(values: np.ndarray) -> np.ndarray:
        return np.einsum("nc,ncd->nd", barycentric, values[part.faces[face_ids]])

    material, normals = part.material, normalized(at_hits(part.normals))
    albedo = np.tile(np.array(material.color, float), (len(face_ids), 1))
    if material.texture is not None and part.uv is not None:
        height, width = material.texture.shape[:2]
        column, row = np.floor(at_hits(part.uv) * (width, -height)).astype(int).T
        albedo *= linear_from_srgb(material.texture[row % height, column % width])
    if part.colors is not None:
        albedo *= at_hits(part.colors)
    facing = (normals @ toward)[:, None]
    normals *= np.sign(facing)
    gloss = (1 - material.roughness) ** 2 * np.maximum(normals @ normalized(light + toward), 0)[:, None] ** 60
    diffuse = albedo * (0.3 + 0.75 * np.maximum(normals @ light, 0)[:, None])
    clear = material.transmission
    return (1 - clear) * diffuse + 0.25 * gloss, clear * albedo * (0.95 - 0.6 * (1 - np.abs(facing)) ** 3)
