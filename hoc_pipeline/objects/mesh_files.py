"""Any mesh file to checked pieces, in the file's own axes and units."""

import io
import struct
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.triangles import area_vectors
from hoc_pipeline.objects.gltf import read_gltf
from hoc_pipeline.objects.pieces import (
    PLAIN,
    Convert,
    Piece,
    reported_as,
    require_triangle_limit,
    without_unused_vertices,
)
from hoc_pipeline.objects.ply import read_ply
from hoc_pipeline.objects.references import EXPORT_AGAIN, read_bytes
from hoc_pipeline.objects.scenery import Choice, without_scenery
from hoc_pipeline.objects.see_through import split_by_opacity
from hoc_pipeline.objects.texture_mapping import with_unmapped_faces_colored
from hoc_pipeline.objects.wavefront import read_obj

_FLATTEST = 0.005  # the thinnest spread of a solid's vertices, as a share of the widest
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def read_model(
    path: Path, home: Path | None, convert: Convert, scenery: Choice | None = None
) -> tuple[list[Piece], list[str]]:
    """A container's pieces, each either glass or opaque, and notes on what the file holds that they do not.

    `home` is the folder to search for the files that it names. `scenery` is object.yaml's.
    """
    pieces, scenery_notes = without_scenery(_read(path, home, convert, with_materials=True), path, scenery)
    _require_solid(pieces, path)
    lost = list(dict.fromkeys(part for piece in pieces for part in piece.lost))
    pieces, bare_notes = with_unmapped_faces_colored(pieces)
    pieces, glass_notes = split_by_opacity(pieces)
    lost_notes = [f"is drawn without {', '.join(lost)}"] if lost else []
    return pieces, [*scenery_notes, *lost_notes, *bare_notes, *glass_notes]


def read_pieces(path: Path, home: Path | None, convert: Convert, with_materials: bool = True) -> list[Piece]:
    """All that a file holds: at least one piece, together more than flat."""
    pieces = _read(path, home, convert, with_materials)
    _require_solid(pieces, path)
    return pieces


def _read(path: Path, home: Path | None, convert: Convert, with_materials: bool) -> list[Piece]:
    try:
        with warnings.catch_warnings(action="ignore"):
            pieces = [_checked(piece, path) for piece in _parsed(path, home, convert, with_materials)]
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # What parsers raise when a count or an index points at something that is not there.
        raise HocError(f"{path}: damaged or cut short ({type(error).__name__}: {error}). {EXPORT_AGAIN}") from None
    pieces = [piece for piece in pieces if len(piece.faces)]
    if not pieces:
        raise HocError(f"{path}: no triangles: it is empty, cut short or only points. Export a surface mesh.")
    require_triangle_limit(path, sum(len(piece.faces) for piece in pieces))
    return pieces


def _require_solid(pieces: list[Piece], path: Path) -> None:
    spread = np.linalg.eigvalsh(np.cov(np.concatenate([piece.vertices for piece in pieces]).T))
    if spread[0] <= _FLATTEST**2 * spread[-1]:
        raise HocError(f"{path}: the mesh is flat. Export the whole solid object.")


def _parsed(path: Path, home: Path | None, convert: Convert, with_materials: bool) -> list[Piece]:
    match path.suffix.lower():
        case ".glb" | ".gltf":
            return read_gltf(path, home, convert, with_materials)
        case ".obj":
            return read_obj(path, home, convert, with_materials)
        case ".ply":
            return read_ply(path, home, with_materials)
        case ".stl":
            return _read_stl(path)
    read_bytes(path)  # refuses an empty or huge file before Blender starts
    with tempfile.TemporaryDirectory(prefix="hoc-mesh-") as folder:
        plain = Path(folder, "plain.glb")
        convert(path, plain)
        with reported_as(path, plain):
            return read_gltf(plain, None, convert, with_materials)


def _read_stl(path: Path) -> list[Piece]:
    data = read_bytes(path)
    (count,) = struct.unpack_from("<80xI", data.ljust(_STL_HEADER_BYTES))
    if len(data) != _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * count:
        if b"endsolid" not in data[-1024:].lower():
            raise HocError(f"{path}: not an STL file, or cut short. {EXPORT_AGAIN}")
        count = data.lower().count(b"endfacet")
    require_triangle_limit(path, count)
    mesh = trimesh.load_mesh(io.BytesIO(data), "stl", process=False)
    return [Piece(np.array(mesh.vertices), np.array(mesh.faces).reshape(-1, 3))]


def _checked(piece: Piece, path: Path) -> Piece:
    """The piece less its faces of no area and its unused vertices."""
    if piece.faces.size and piece.faces.min() < 0:
        raise IndexError("a face has a negative vertex number")
    if not np.isfinite(piece.vertices[piece.faces]).all():
        raise HocError(f"{path}: some vertices are not finite numbers. {EXPORT_AGAIN}")
    faces = piece.faces[area_vectors(piece.vertices, piece.faces).any(axis=1)]
    normals, uv, colors = (
        None if values is None else np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0)
        for values in (piece.normals, piece.uv, piece.colors)
    )
    material = piece.material
    if material is PLAIN and colors is not None:
        material = replace(PLAIN, color=(1.0, 1.0, 1.0))
    piece = replace(piece, vertices=piece.vertices.astype(float), faces=faces, material=material)
    return without_unused_vertices(replace(piece, normals=normals, uv=uv, colors=colors))
