"""PLY. trimesh parses it; it would keep one texture page of several, and pass over a missing one."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from trimesh.exchange.ply import load_ply
from trimesh.geometry import triangulate_quads
from trimesh.visual.color import to_rgba

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.objects.pieces import PLAIN, Piece, decode_texture, require_triangle_limit
from hoc_pipeline.objects.references import EXPORT_AGAIN, ply_texture_names, read_bytes, require_referenced
from hoc_pipeline.pictures.images import linear_from_srgb


def read_ply(path: Path, home: Path | None, with_materials: bool = True) -> list[Piece]:
    header, end, body = read_bytes(path).partition(b"end_header")
    counts = {name: int(count) for name, count in re.findall(rb"element\s+(\w+)\s+(\d+)", header)}
    require_triangle_limit(path, counts.get(b"face", 0))
    if b"format ascii" in header and body.strip().count(b"\n") + 1 < sum(counts.values()):
        raise HocError(f"{path}: cut short, with fewer rows than its header counts. {EXPORT_AGAIN}")
    if b" red" not in header:
        header = re.sub(rb"diffuse_(?=red|green|blue)", b"", header)  # as PMVS and Bundler name their colours
    data = header + end + body
    try:
        mesh = load_ply(io.BytesIO(data), skip_materials=True)
    except ValueError as error:
        if "unexpected length" not in str(error):
            raise
        raise HocError(
            f"{path}: cut short, or its faces differ in their number of corners. Export it again, triangulated."
        ) from None
    if mesh.get("faces") is None:
        return []
    if len(mesh["faces"]) < counts[b"face"]:
        raise HocError(f"{path}: cut short, with fewer faces than its header counts. {EXPORT_AGAIN}")

    faces = triangulate_quads(mesh["faces"])
    piece = Piece(np.asarray(mesh["vertices"], float), faces, uv=mesh["visual"].uv if "visual" in mesh else None)
    if not with_materials:
        return [piece]
    if names := ply_texture_names(header):
        return _by_page(piece, _pages(mesh), names, path, home)
    return [_colored(piece, mesh, data)]


def _pages(mesh: dict[str, Any]) -> np.ndarray:
    """(F,) the page of each triangle. One that has none is negative."""
    element, polygons = mesh["metadata"]["_ply_raw"]["face"], np.asarray(mesh["faces"])
    if "texnumber" not in element["properties"]:
        return np.zeros(len(triangulate_quads(polygons)), int)
    pages = np.asarray(element["data"]["texnumber"], int).reshape(-1, 1)
    return pages[triangulate_quads(np.broadcast_to(np.arange(len(pages))[:, None], polygons.shape))[:, 0], 0]


def _by_page(piece: Piece, pages: np.ndarray, names: list[str], path: Path, home: Path | None) -> list[Piece]:
    if pages.max() >= len(names):
        raise HocError(
            f"{path}: its faces use {pages.max() + 1} texture pages, but it names {len(names)}. {EXPORT_AGAIN}"
        )
    pieces, problems = [], Problems()
    for page in np.unique(pages):
        with problems.collect():
            image = require_referenced(names[max(page, 0)], path, home)
            material = Material(texture=decode_texture(read_bytes(image), image)[0])
            uv = piece.uv if page >= 0 else None
            pieces.append(replace(piece, faces=piece.faces[pages == page], material=material, uv=uv))
    problems.raise_if_any()
    return pieces


def _colored(piece: Piece, mesh: dict[str, Any], data: bytes) -> Piece:
    by_vertex, by_face = (
        None if mesh.get(key) is None else linear_from_srgb(to_rgba(mesh[key])[:, :3])
        for key in ("vertex_colors", "face_colors")
    )
    if piece.uv is not None:
        # Exporters fill in one colour throughout where the look is a picture's, which may lie beside the file.
        by_vertex, by_face = (None if c is None or not np.ptp(c, axis=0).any() else c for c in (by_vertex, by_face))
    if by_vertex is not None and piece.uv is not None:
        # Vertices have been split where their uv differ, and their colours have not.
        unsplit = triangulate_quads(load_ply(io.BytesIO(data), fix_texture=False, skip_materials=True)["faces"])
        colors = np.zeros((len(piece.vertices), 3))
        colors[piece.faces] = by_vertex[unsplit]
        return replace(piece, colors=colors)
    if by_vertex is not None or by_face is None:
        return replace(piece, colors=by_vertex)
    corners = piece.faces.ravel()
    uv = None if piece.uv is None else piece.uv[corners]
    faces = np.arange(len(corners)).reshape(-1, 3)
    return Piece(piece.vertices[corners], faces, PLAIN, None, uv, np.repeat(by_face, 3, axis=0))
