"""A file's pieces to parts that render well: facing outwards, with sound normals, and glass that is a solid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import trimesh

from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.pose import normalized, transform_points
from hoc_pipeline.geometry.triangles import area_vectors, edge_ids, face_areas, welded_ids
from hoc_pipeline.objects.pieces import Piece, merged_pieces
from hoc_pipeline.objects.shading import shaded_part

_GLASS_WALL_M = 0.0015
_OPEN_EDGE_M = 0.05  # glass with more boundary than this is a sheet, not a solid with a crack


def glass_share(parts: Sequence[Part]) -> float:
    """The share of the surface that light passes through."""
    areas = [face_areas(part.vertices, part.faces).sum() for part in parts]
    return float(np.average([part.material.transmission > 0 for part in parts], weights=areas))


def placed_parts(pieces: Sequence[Piece], source_to_canonical: np.ndarray) -> tuple[list[Part], list[str]]:
    """The parts in the canonical frame, and notes on what was mended."""
    pieces = [
        replace(
            piece,
            vertices=transform_points(source_to_canonical, piece.vertices),
            normals=None
            if piece.normals is None
            else normalized(normalized(piece.normals) @ source_to_canonical[:3, :3].T),
        )
        for piece in pieces
    ]
    vertices, faces = merged_pieces(pieces)
    is_glass = np.concatenate([np.full(len(piece.faces), piece.material.transmission > 0) for piece in pieces])
    places = welded_ids(vertices)[faces]
    # Refraction needs every face to point out of the solid. Elsewhere a renderer shows either side alike.
    flipped = _inconsistent_winding(places) if is_glass.any() else np.zeros(len(faces), bool)
    outward = area_vectors(vertices, faces) * np.where(flipped, -1, 1)[:, None]
    if np.sum(outward * vertices[faces[:, 0]]) < 0:
        flipped = ~flipped
    boundary = _boundary_edges(vertices, faces) & is_glass[:, None]
    lengths = np.linalg.norm(vertices[faces] - vertices[np.roll(faces, -1, axis=1)], axis=-1)
    is_sheet = lengths[boundary].sum() > _OPEN_EDGE_M

    parts, ends = [], np.cumsum([len(piece.faces) for piece in pieces])
    for piece, flips in zip(pieces, np.split(flipped, ends[:-1]), strict=True):
        piece = replace(piece, faces=np.where(flips[:, None], piece.faces[:, ::-1], piece.faces))
        parts.append(_part(_solidified(piece) if is_sheet and piece.material.transmission > 0 else piece))
    notes = [f"its glass had no thickness, and was given {1000 * _GLASS_WALL_M:g} mm"] if is_sheet else []
    return [part for part in parts if len(part.faces)], notes


def _inconsistent_winding(places: np.ndarray) -> np.ndarray:
    """(F,) bool: the faces to turn over so that neighbours agree."""
    mesh = trimesh.Trimesh(np.zeros((places.max() + 1, 3)), places.copy(), process=False)
    trimesh.repair.fix_winding(mesh)
    return np.asarray(mesh.faces != places).any(axis=1)


def _boundary_edges(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3) bool: whether the edge from each corner to the next belongs to no other face."""
    edges = edge_ids(vertices, faces)
    return np.bincount(edges.ravel())[edges] == 1


def _solidified(piece: Piece) -> Piece:
    """A sheet, a copy of it a wall's thickness behind, and a rim that joins their boundaries."""
    ids, faces, count = welded_ids(piece.vertices), piece.faces, len(piece.vertices)
    normals = np.zeros((ids.max() + 1, 3))
    np.add.at(normals, ids[faces], normalized(area_vectors(piece.vertices, faces))[:, None])
    free = _boundary_edges(piece.vertices, faces)
    start, end = faces[free], np.roll(faces, -1, axis=1)[free]
    rim = np.stack([end, start, start + count, end, start + count, end + count], axis=1).reshape(-1, 3)
    vertices = np.vstack([piece.vertices, piece.vertices - _GLASS_WALL_M * normalized(normals)[ids]])
    uv, colors = (None if values is None else np.vstack([values, values]) for values in (piece.uv, piece.colors))
    return Piece(vertices, np.vstack([faces, faces[:, ::-1] + count, rim]), piece.material, None, uv, colors)


def _part(piece: Piece) -> Part:
    """Keeps the file's normals if they are sound. Glass always gets new ones, which are split at sharp edges."""
    material = piece.material
    if piece.uv is None:
        material = replace(material, normal_texture=None, roughness_metallic_texture=None)
    if piece.normals is not None and material.transmission == 0:
        facing = np.einsum("fcd,fd->fc", piece.normals[piece.faces], area_vectors(piece.vertices, piece.faces))
        if np.mean(facing > 0) > 0.98 and np.linalg.norm(piece.normals, axis=1).min() > 0.5:
            uv, colors = (None if values is None else values.astype(np.float32) for values in (piece.uv, piece.colors))
            vertices, normals = piece.vertices.astype(np.float32), piece.normals.astype(np.float32)
            return Part(vertices, piece.faces.astype(np.int32), normals, material, uv, colors)
    return shaded_part(piece.vertices, piece.faces, material, piece.uv, piece.colors)
