"""Shading normals that are smooth over curves and split at sharp edges."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.triangles import area_vectors, welded_ids

# Smoothing over a sharper edge bends rays into the solid, which gives glass a black rim.
CREASE_DEG = 38.0


def shaded_part(
    vertices: np.ndarray,
    faces: np.ndarray,
    material: Material,
    uv: np.ndarray | None = None,
    colors: np.ndarray | None = None,
    crease_deg: float = CREASE_DEG,
) -> Part:
    """A part with normals worked out from its shape, less its collapsed faces and unused vertices."""
    places = welded_ids(vertices)[faces]
    whole = np.all(places != np.roll(places, 1, axis=1), axis=1)
    faces, places = faces[whole], places[whole]
    areas = area_vectors(vertices, faces)
    face_normals = normalized(areas / np.abs(areas).max(initial=1e-30))
    groups = _smooth_groups(places, face_normals, crease_deg)

    # Weighting by area keeps a large face flat beside its bevel; by angle, it ignores how quads were split.
    onward = normalized(vertices[np.roll(faces, -1, axis=1)] - vertices[faces])
    angles = np.arccos(np.clip(-np.sum(onward * np.roll(onward, 1, axis=1), axis=-1), -1, 1))
    weighted = (areas[:, None] * angles[..., None]).reshape(-1, 3)
    sums = np.stack([np.bincount(groups, axis) for axis in weighted.T], axis=1)
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    normals = np.divide(sums, lengths, out=np.tile((0, 0, 1.0), (len(sums), 1)), where=lengths > 0)

    # Around the tip of a cone every edge is blunt, and yet no one normal suits its faces.
    flat = np.repeat(face_normals, 3, axis=0)
    astray = np.sum(normals[groups] * flat, axis=1) < np.cos(np.radians(crease_deg))
    groups[astray] = len(normals) + np.arange(astray.sum())
    normals = np.vstack([normals, flat[astray]])

    keys = faces.ravel().astype(np.int64) * len(normals) + groups
    _, corners, new_faces = np.unique(keys, return_index=True, return_inverse=True)
    source = faces.ravel()[corners]
    return Part(
        vertices[source].astype(np.float32),
        new_faces.reshape(-1, 3).astype(np.int32),
        normals[groups[corners]].astype(np.float32),
        material,
        None if uv is None else uv[source].astype(np.float32),
        None if colors is None else colors[source].astype(np.float32),
    )


def _smooth_groups(places: np.ndarray, face_normals: np.ndarray, crease_deg: float) -> np.ndarray:
    """(3F,) labels, shared by the corners at one place that blunt edges connect."""
    corners = np.arange(places.size)
    following = np.roll(corners.reshape(-1, 3), -1, axis=1).ravel()
    start, end = places.ravel(), places.ravel()[following]
    edges, reversed_edges = start * places.size + end, end * places.size + start
    order = np.argsort(edges, kind="stable")
    twins = order[np.minimum(np.searchsorted(edges[order], reversed_edges), len(order) - 1)]
    blunt = np.sum(face_normals[corners // 3] * face_normals[twins // 3], axis=1) > np.cos(np.radians(crease_deg))
    joined = blunt & (edges[twins] == reversed_edges)
    links = coo_array((np.ones(joined.sum()), (corners[joined], following[twins[joined]])), shape=(places.size,) * 2)
    return connected_components(links, directed=False)[1]
