"""Any mesh file to checked pieces, in the file's own axes and units."""

import io
import re
import struct
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.geometry.triangles import area_vectors
from hoc_pipeline.objects.gltf import read_gltf
from hoc_pipeline.objects.pieces import (
    PLAIN,
    Convert,
    Piece,
    decode_texture,
    reported_as,
    require_triangle_limit,
    trimmed,
)
from hoc_pipeline.objects.references import EXPORT_AGAIN, ply_texture_name, read_bytes, required
from hoc_pipeline.objects.wavefront import read_obj
from hoc_pipeline.pictures.images import linear_from_srgb

_FLATTEST = 0.005  # the thinnest spread of a solid's vertices, as a share of the widest
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def read_model(
    path: Path, home: Path | None, convert: Convert, scenery: str | None = None
) -> tuple[list[Piece], list[str]]:
    """A container's pieces, and notes on what was left out of them."""
    return read_pieces(path, home, convert), []


def read_pieces(path: Path, home: Path | None, convert: Convert, with_materials: bool = True) -> list[Piece]:
    """At least one piece, together more than flat. `home` is the folder to search for the files that it names."""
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
    spread = np.linalg.eigvalsh(np.cov(np.concatenate([piece.vertices for piece in pieces]).T))
    if spread[0] <= _FLATTEST**2 * spread[-1]:
        raise HocError(f"{path}: the mesh is flat. Export the whole solid object.")
    return pieces


def _parsed(path: Path, home: Path | None, convert: Convert, with_materials: bool) -> list[Piece]:
    match path.suffix.lower():
        case ".glb" | ".gltf":
            return read_gltf(path, home, convert, with_materials)
        case ".obj":
            return read_obj(path, home, convert, with_materials)
        case ".ply":
            return _read_ply(path, home, with_materials)
        case ".stl":
            return _read_stl(path)
    read_bytes(path)  # refuses an empty or huge file before Blender starts
    with tempfile.TemporaryDirectory(prefix="hoc-mesh-") as folder:
        plain = Path(folder, "plain.glb")
        convert(path, plain)
        with reported_as(path, plain):
            return read_gltf(plain, None, convert, with_materials)


def _read_ply(path: Path, home: Path | None, with_materials: bool) -> list[Piece]:
    data = read_bytes(path)
    header, _, body = data.partition(b"end_header")
    counts = {name: int(count) for name, count in re.findall(rb"element\s+(\w+)\s+(\d+)", header)}
    require_triangle_limit(path, counts.get(b"face", 0))
    if b"format ascii" in header and body.strip().count(b"\n") + 1 < sum(counts.values()):
        raise HocError(f"{path}: cut short, with fewer rows than its header counts. {EXPORT_AGAIN}")
    # Without the comment, trimesh does not go looking for the texture.
    mesh = trimesh.load(io.BytesIO(re.sub(rb"(?i)comment texturefile.*\n", b"", data)), "ply", process=False)
    if not isinstance(mesh, trimesh.Trimesh):
        return []
    if len(mesh.faces) < counts[b"face"]:
        raise HocError(f"{path}: cut short, with fewer faces than its header counts. {EXPORT_AGAIN}")
    colors = None
    if isinstance(mesh.visual, trimesh.visual.ColorVisuals) and mesh.visual.defined:
        if mesh.visual.kind == "face":
            mesh.unmerge_vertices()
        colors = linear_from_srgb(np.asarray(mesh.visual.vertex_colors)[:, :3])
    piece = Piece(np.array(mesh.vertices), np.array(mesh.faces), uv=getattr(mesh.visual, "uv", None), colors=colors)
    if with_materials and (name := ply_texture_name(header)):
        image = required(name, path, home)
        piece = replace(piece, material=Material(texture=decode_texture(read_bytes(image), image)[0]))
    return [piece]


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
    return trimmed(Piece(piece.vertices.astype(float), faces, material, normals, uv, colors))
