"""OBJ. One library parses each file: trimesh, or Blender where trimesh would get it wrong.

Neither says which faces had which `usemtl`, so each group of faces is first given a material that is its number.
"""

import io
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from trimesh.exchange.obj import load_obj

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.objects.gltf import read_gltf
from hoc_pipeline.objects.mtl import Materials
from hoc_pipeline.objects.pieces import PLAIN, Convert, Piece, reported_as, require_triangle_limit
from hoc_pipeline.objects.references import EXPORT_AGAIN, material_libraries, read_lines
from hoc_pipeline.pictures.images import linear_from_srgb

_Group = tuple[str | None, bool]  # a material's name, and whether these are its faces that lack uv

_STATEMENT = re.compile(r"^[ \t]*((?:usemtl(?=[ \t]).*\S)|(?:v[tn]?|f|s)[ \t][^#\n]*[^#\s])", re.MULTILINE)
_RUN = re.compile(
    r"^(?:usemtl (?P<name>.*)\n|(?:f -?\d+/-?\d.*\n)++|(?P<bare>(?:f (?!-?\d+/-?\d).*\n)++))", re.MULTILINE
)
# trimesh fans out a polygon that may be concave, and counts a relative index from the end of the file.
_NEEDS_BLENDER = re.compile(r"^f(?:(?: \S+){5}|.*-)", re.MULTILINE)


def read_obj(path: Path, home: Path | None, convert: Convert, with_materials: bool = True) -> list[Piece]:
    written = read_lines(path)
    require_triangle_limit(path, written.count("\nf "))
    materials = Materials(material_libraries(written, path, home) if with_materials else [], home)
    text = re.sub(r"[ \t]{2,}|\t", " ", "\n".join([*_STATEMENT.findall(written.replace("\\\n", " ")), ""]))
    text, groups = _with_numbered_groups(text, materials.may_need_uv)
    if not groups:
        return []
    if not written.endswith("\n"):
        _require_whole(path, text, written.rpartition("\n")[2])

    shapes = (
        _by_blender(path, text, len(groups), convert) if _NEEDS_BLENDER.search(text) else _by_trimesh(text, len(groups))
    )
    pieces, problems = [], Problems()
    for number, piece in shapes:
        name, bare = groups[number]
        with problems.collect():
            pieces.append(materials.applied_to(replace(piece, uv=None) if bare else piece, name))
    problems.raise_if_any()
    return pieces


def _with_numbered_groups(text: str, may_need_uv: Callable[[str | None], bool]) -> tuple[str, list[_Group]]:
    """The text with `usemtl <number>` before each run of faces, and what the numbers stand for."""
    groups: dict[_Group, int] = {}
    material = None

    def numbered(run: re.Match[str]) -> str:
        nonlocal material
        if run["name"]:
            material = run["name"]
            return ""
        group = material, bool(run["bare"]) and may_need_uv(material)
        return f"usemtl {groups.setdefault(group, len(groups))}\n{run[0]}"

    return _RUN.sub(numbered, text), list(groups)


def _require_whole(path: Path, text: str, last_line: str) -> None:
    """OBJ has no end mark. A file that stops in mid-line is cut if that line is broken or its last vertex unused."""
    key, *corners = last_line.split() or [""]
    broken = key == "f" and (len(corners) < 3 or len({corner.count("/") for corner in corners}) > 1)
    count = f"\n{text}".count("\nv ")
    if broken or last_line.endswith("/") or not re.search(rf"^f.* (?:{count}|-1)(?:/| |$)", text, re.MULTILINE):
        raise HocError(f"{path}: cut short, as it stops before all its vertices are used. {EXPORT_AGAIN}")


def _by_trimesh(text: str, groups: int) -> list[tuple[int, Piece]]:
    library = "".join(f"newmtl {number}\n" for number in range(groups))
    pieces = {}
    for mesh in load_obj(io.StringIO(f"mtllib library\n{text}"), resolver={"library": library})["geometry"].values():
        faces, colors = np.asarray(mesh["faces"]), mesh.get("vertex_colors")
        if faces.shape[1] == 4:
            faces = faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        if colors is not None:
            colors = linear_from_srgb(colors[:, :3] / (255 if colors.max() > 1 else 1))
        piece = Piece(mesh["vertices"], faces, PLAIN, mesh.get("vertex_normals"), mesh["visual"].uv, colors)
        pieces[int(mesh["visual"].material.name)] = piece
    return sorted(pieces.items())


def _by_blender(path: Path, text: str, groups: int, convert: Convert) -> list[tuple[int, Piece]]:
    # Each group's number rides through Blender in its material's red channel.
    library = "".join(f"newmtl {number}\nKd {number / groups} 0 0\n" for number in range(groups))
    with tempfile.TemporaryDirectory(prefix="hoc-mesh-") as folder:
        source, plain = Path(folder, "bare.obj"), Path(folder, "plain.glb")
        source.with_suffix(".mtl").write_text(library)
        source.write_text(f"mtllib bare.mtl\n{text}", errors="replace")
        with reported_as(path, source):
            convert(source, plain)
        pieces = read_gltf(plain, None, convert)
    return [(round(piece.material.color[0] * groups), replace(piece, material=PLAIN, names=())) for piece in pieces]
