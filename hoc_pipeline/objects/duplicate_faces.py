"""Faces that lie on one another. SketchUp and ShapeNet models draw each surface twice, once for each side.

A viewer hides the one that faces away. A ray tracer shows both, in speckles.
"""

from collections.abc import Sequence

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors, welded_ids
from hoc_pipeline.objects.pieces import Piece, merged_pieces, only_faces

_GAP = 5e-5  # of the mesh's extent: far below any wall's thickness, and far above float32's rounding
_PROBE_RAYS = 16
_OPEN_AIR = 2.0  # what a ray that meets nothing counts for, in the mesh's extents


def without_duplicate_faces(pieces: Sequence[Piece]) -> list[Piece]:
    """Keeps one face at each place: of two back to back, the one with more room in front of it."""
    vertices, faces = merged_pieces(pieces)
    vertices = (vertices - vertices.min(axis=0)) / np.ptp(vertices, axis=0).max()
    corners, normals = vertices[faces], normalized(area_vectors(vertices, faces))
    centres = corners.mean(axis=1)
    # With every face moved forwards a little, a face's twin lies just behind its centre.
    apart = Triangles((corners + _GAP * normals[:, None]).reshape(-1, 3), np.arange(faces.size).reshape(-1, 3))
    hits = apart.cast(centres, -normals)
    back_to_back = np.flatnonzero(hits["t_hit"] < 2 * _GAP)
    cosines = np.sum(normals[back_to_back] * normals[hits["primitive_ids"][back_to_back]], axis=1)
    back_to_back = back_to_back[cosines < -0.999]

    hidden = np.zeros(len(faces), bool)
    if len(back_to_back):
        directions = normalized(np.random.default_rng(0).normal(size=(_PROBE_RAYS, 3)))
        directions = np.vstack([directions, -directions])
        ahead = np.sign(normals[back_to_back] @ directions.T)
        origins = centres[back_to_back, None] + 3 * _GAP * ahead[..., None] * normals[back_to_back, None]
        room_ahead = np.sum(ahead * np.minimum(apart.cast(origins, directions)["t_hit"], _OPEN_AIR), axis=1)
        hidden[back_to_back] = room_ahead + _GAP * ahead[:, 0] < 0  # the first ray breaks a tie
        # The two sides may be cut into triangles differently. Where both lose, both stay.
        hidden[back_to_back] &= ~hidden[hits["primitive_ids"][back_to_back]]

    shown, keep = np.flatnonzero(~hidden), np.zeros(len(faces), bool)
    keep[shown[np.unique(np.sort(welded_ids(vertices)[faces[shown]], axis=1), axis=0, return_index=True)[1]]] = True
    return only_faces(pieces, keep)
