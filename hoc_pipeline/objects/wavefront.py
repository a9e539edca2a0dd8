"""OBJ and MTL. trimesh parses the triangles; it would pass over a missing texture or a file cut short."""

import io
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from trimesh.exchange.obj import load_obj

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.objects.gltf import read_gltf
from hoc_pipeline.objects.pieces import (
    PLAIN,
    Convert,
    Piece,
    decode_texture,
    reported_as,
    require_triangle_limit,
    with_alpha,
)
from hoc_pipeline.objects.references import (
    EXPORT_AGAIN,
    MTL_TEXTURES,
    material_libraries,
    parse_mtl,
    read_bytes,
    read_lines,
    required,
    split_map_statement,
)
from hoc_pipeline.pictures.images import linear_from_srgb


def read_obj(path: Path, home: Path | None, convert: Convert, with_materials: bool = True) -> list[Piece]:
    text = read_lines(path)
    require_triangle_limit(path, text.count("\nf "))
    statements = [" ".join(line.split()) for line in text.replace("\\\n", " ").split("\n")]
    groups, shared = _grouped(statements)
    faces = [face for group in groups.values() for face in group]
    if not faces:
        return []
    if not text.endswith("\n"):
        _require_whole(path, faces, statements)
    # trimesh fans out a polygon that may be concave, and counts a relative index from the end of the file.
    intricate = any(face.count(" ") > 4 or "-" in face for face in faces)

    libraries = material_libraries(text, path, home) if with_materials else []
    defined = {name: (entry, library) for library in libraries for name, entry in parse_mtl(library).items()}
    shapes = _by_blender(path, statements, list(groups), convert) if intricate else _by_trimesh(shared, groups)
    pieces, problems = [], Problems()
    for name, piece in shapes:
        if name is None and len(defined) == 1:
            name = next(iter(defined))  # some exporters leave out `usemtl`
        with problems.collect():
            pieces.append(_with_material(piece, *defined[name], home) if name in defined else piece)
    problems.raise_if_any()
    return pieces


def _grouped(statements: list[str]) -> tuple[dict[str | None, list[str]], list[str]]:
    """The face statements under each material's name, and the statements that they all index."""
    groups: dict[str | None, list[str]] = {}
    shared, material = [], None
    for statement in statements:
        if statement.startswith("usemtl "):
            material = statement.removeprefix("usemtl ")
        elif statement.startswith("f "):
            groups.setdefault(material, []).append(statement.partition(" #")[0])
        elif statement.startswith(("v ", "vt ", "vn ")):
            shared.append(statement.partition(" #")[0])
    return groups, shared


def _require_whole(path: Path, faces: list[str], statements: list[str]) -> None:
    """OBJ has no end mark. A file that stops in mid-line is cut if that line is broken or its last vertex unused."""
    last = statements[-1]
    corners = last.split()[1:]
    broken = last.startswith("f") and (len(corners) < 3 or len({corner.count("/") for corner in corners}) > 1)
    count = sum(statement.startswith("v ") for statement in statements)
    last_vertex = re.compile(rf" (?:{count}|-1)(?:/| |$)")
    if broken or last.endswith("/") or not any(map(last_vertex.search, reversed(faces))):
        raise HocError(f"{path}: cut short, as it stops before all its vertices are used. {EXPORT_AGAIN}")


def _by_trimesh(shared: list[str], groups: dict[str | None, list[str]]) -> list[tuple[str | None, Piece]]:
    # A material library of our own, with numbers for names, brings each group back apart from the others.
    library = "".join(f"newmtl {number}\n" for number in range(len(groups)))
    lines = ["mtllib library", *shared]
    for number, group in enumerate(groups.values()):
        lines += [f"usemtl {number}", *group]
    loaded = load_obj(io.StringIO("\n".join(lines)), resolver={"library": library})["geometry"].values()
    names, pieces = list(groups), []
    for mesh in sorted(loaded, key=lambda mesh: int(mesh["visual"].material.name)):
        faces, colors = np.asarray(mesh["faces"]), mesh.get("vertex_colors")
        if faces.shape[1] == 4:
            faces = faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        if colors is not None:
            colors = linear_from_srgb(colors[:, :3] / (255 if colors.max() > 1 else 1))
        piece = Piece(mesh["vertices"], faces, PLAIN, mesh.get("vertex_normals"), mesh["visual"].uv, colors)
        pieces.append((names[int(mesh["visual"].material.name)], piece))
    return pieces


def _by_blender(
    path: Path, statements: list[str], names: list[str | None], convert: Convert
) -> list[tuple[str | None, Piece]]:
    # Each group's number rides through Blender in its material's red channel.
    library = "".join(f"newmtl {number}\nKd {number / len(names)} 0 0\n" for number in range(len(names)))
    numbers = {f"usemtl {name}": f"usemtl {number}" for number, name in enumerate(names)}
    kept = [numbers.get(line, line) for line in statements if line in numbers or line.startswith(("v", "f ", "s "))]
    with tempfile.TemporaryDirectory(prefix="hoc-mesh-") as folder:
        source, plain = Path(folder, "bare.obj"), Path(folder, "plain.glb")
        source.with_suffix(".mtl").write_text(library)
        source.write_text("\n".join(["mtllib bare.mtl", "usemtl 0", *kept, ""]), errors="replace")
        with reported_as(path, source):
            convert(source, plain)
        pieces = read_gltf(plain, None, convert)
    return [(names[round(piece.material.color[0] * len(names))], replace(piece, material=PLAIN)) for piece in pieces]


def _with_material(piece: Piece, entry: dict[str, str], library: Path, home: Path | None) -> Piece:
    def numbers(text: str, count: int) -> np.ndarray:
        try:
            return np.resize(np.asarray_chkfinite(text.partition("#")[0].split(), float), count)
        except ValueError:
            raise HocError(f"{library}: {text!r} is not a list of numbers. Mend that line.") from None

    textures, uv = {}, piece.uv
    for key in sorted(MTL_TEXTURES.keys() & entry.keys()):
        name, options = split_map_statement(entry[key])
        path = required(name, library, home)
        textures[MTL_TEXTURES[key]] = decode_texture(read_bytes(path), path)[0]
        if key == "map_kd" and uv is not None:
            uv = uv * numbers(options.get("s", "1"), 2) + numbers(options.get("o", "0"), 2)
    # As in Blender, a texture replaces the colour, and the specular exponent stands for roughness.
    red, green, blue = np.clip(numbers("1" if "texture" in textures else entry.get("kd", "0.8"), 3), 0, 1).tolist()
    gloss = np.sqrt(np.clip(numbers(entry.get("ns", "250"), 1)[0] / 1000, 0, 1))
    roughness = numbers(entry["pr"], 1)[0] if "pr" in entry else 1 - gloss
    metallic = numbers(entry.get("pm", "0"), 1)[0]
    material = Material(
        (red, green, blue),
        textures.get("texture"),
        float(roughness),
        float(metallic),
        normal_texture=textures.get("normal_texture"),
    )
    alpha = numbers(entry["d"], 1)[0] if "d" in entry else 1 - numbers(entry.get("tr", "0"), 1)[0]
    # No one models an invisible container: an alpha of 0 is an exporter that has the key's sense reversed.
    return replace(piece, material=with_alpha(material, float(alpha) or 1.0), uv=uv)
