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
_LOOKS = 16
_OPEN_AIR = 2.0  # what a look that meets nothing counts for, in the mesh's extents


def without_twins(pieces: Sequence[Piece]) -> list[Piece]:
    """Keeps one face at each place: of two back to back, the one with more room in front of it."""
    vertices, faces = merged_pieces(pieces)
    vertices = (vertices - vertices.min(axis=0)) / np.ptp(vertices, axis=0).max()
    corners, normals = vertices[faces], normalized(area_vectors(vertices, faces))
    centres = corners.mean(axis=1)
    # With every face moved forwards a little, a face's twin lies just behind its centre.
    apart = Triangles((corners + _GAP * normals[:, None]).reshape(-1, 3), np.arange(faces.size).reshape(-1, 3))
    hits = apart.cast(centres, -normals)
    backed = np.flatnonzero(hits["t_hit"] < 2 * _GAP)
    backed = backed[np.sum(normals[backed] * normals[hits["primitive_ids"][backed]], axis=1) < -0.999]

    hidden = np.zeros(len(faces), bool)
    if len(backed):
        looks = normalized(np.random.default_rng(0).normal(size=(_LOOKS, 3)))
        looks = np.vstack([looks, -looks])
        ahead = np.sign(normals[backed] @ looks.T)
        origins = centres[backed, None] + 3 * _GAP * ahead[..., None] * normals[backed, None]
        lead = np.sum(ahead * np.minimum(apart.cast(origins, looks)["t_hit"], _OPEN_AIR), axis=1)
        hidden[backed] = lead + _GAP * ahead[:, 0] < 0  # the first look breaks a tie
        # The two sides may be cut into triangles differently. Where both lose, both stay.
        hidden[backed] &= ~hidden[hits["primitive_ids"][backed]]

    shown, keep = np.flatnonzero(~hidden), np.zeros(len(faces), bool)
    keep[shown[np.unique(np.sort(welded_ids(vertices)[faces[shown]], axis=1), axis=0, return_index=True)[1]]] = True
    return only_faces(pieces, keep)
