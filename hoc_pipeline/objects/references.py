"""The other files that a mesh names. It imports no mesh library, so that `hoc status` stays quick."""

import glob
import json
import os
import re
import struct
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.objects.blender_references import ANY_TILE, written_names
from hoc_pipeline.storage.file_names import folded
from hoc_pipeline.storage.files import visible_entries

MAX_FILE_BYTES = 500 * 2**20
EXPORT_AGAIN = "Copy or export it again."
GRASPS_FOLDER = "grasps"
BLENDER_SUFFIXES = (".blend", ".fbx", ".usdz", ".usd", ".usdc", ".usda", ".dae", ".abc")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tga", ".bmp", ".tif", ".tiff")
_LAYERED = ((".usd", ".usda", ".usdc", ".usdz"), (".blend",))
_BLENDER_LEAVES = (*IMAGE_SUFFIXES, ".exr", ".hdr", ".dds", ".psd", ".mtlx")  # side files that name no others
_MAX_DEPTH = 4  # of sub-folders, which also ends a loop of links
# The MTL statements whose pictures are read.
MTL_MAPS = ("map_kd", "map_ka", "map_ke", "map_d", "map_pr", "map_pm", "norm", "map_bump", "bump")
_MTL_OPTION = re.compile(r"-(?:([ost]|mm)((?:\s+[-+\d.e]+(?=\s)){1,3})|([a-z]+)\s+(\S+))\s+")


def read_bytes(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise HocError(f"{path}: {size >> 20:,} MB, and the limit is {MAX_FILE_BYTES >> 20}. Simplify it.")
        data = path.read_bytes()
    except OSError as error:
        raise HocError(f"{path}: {error.strerror}.") from None
    if not data:
        raise HocError(f"{path}: the file is empty. {EXPORT_AGAIN}")
    if data.startswith(b"version https://git-lfs"):
        raise HocError(f"{path}: a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    return data


def read_lines(path: Path) -> str:
    """An OBJ or MTL file with Unix line ends. Only names can hold anything but ASCII, so odd bytes are let through."""
    return read_bytes(path).decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")


def files_under(folder: Path, depth: int = _MAX_DEPTH) -> list[Path]:
    """The visible files in a folder and its sub-folders, less grasps."""
    found = []
    for entry in visible_entries(folder):
        if not entry.is_dir():
            found.append(entry)
        elif depth and entry.name.lower() != GRASPS_FOLDER:
            found += files_under(entry, depth - 1)
    return found


def refuse_broken_links(folder: Path) -> None:
    """Refuses a link at or under `folder` whose target is missing, which would else pass for a file that is absent."""
    problems, paths = Problems(), [folder]
    for _ in range(_MAX_DEPTH + 4):  # the folder itself, a category, an object and what is in the last sub-folder
        for path in paths:
            if path.is_symlink() and not os.path.exists(path):  # noqa: PTH110, as `Path.exists` can raise
                problems.add(
                    f"{path}: a link to {path.readlink()}, which is not there. Mount its drive, or mend the link."
                )
        paths = [entry for path in paths if os.path.isdir(path) for entry in visible_entries(path)]  # noqa: PTH112
    problems.raise_if_any()


def find_referenced(name: str, beside: Path, home: Path | None) -> Path | None:
    """The file that `beside` calls `name`.

    Exporters write paths from their own machine, in any letter case. So failing that path, it is the one file of
    that name beside it, or else anywhere in `home`, the object's own folder.
    """
    written = PureWindowsPath(name.strip().strip('"'))
    if os.path.isfile(path := beside.parent / written.as_posix()):  # noqa: PTH113, as `is_file` raises on a long name
        return path
    for entries in (visible_entries(beside.parent), files_under(home) if home else []):
        matches = [entry for entry in entries if folded(entry.name) == folded(written.name) and entry.is_file()]
        if len(matches) == 1:
            return matches[0]
    return None


def require_referenced(name: str, beside: Path, home: Path | None) -> Path:
    if (path := find_referenced(name, beside, home)) is None:
        raise HocError(f"{beside}: it needs {name}, which is missing. Put that file beside it.")
    return path


def material_libraries(text: str, path: Path, home: Path | None) -> list[Path]:
    """The MTL files that an OBJ names and that exist. A line may be one name with spaces, or several names."""
    found: list[Path | None] = []
    for line in re.findall(r"mtllib[ \t]+(.+)", text):
        whole = find_referenced(line, path, home)
        found += [whole] if whole else [find_referenced(name, path, home) for name in line.split()]
    return list(dict.fromkeys(filter(None, found)))


def parse_mtl(path: Path) -> dict[str, dict[str, str]]:
    """Each material's statements, by lower-case key."""
    materials: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for key, value in re.findall(r"^[ \t]*(\w+)[ \t]+(.*\S)", read_lines(path), re.MULTILINE):
        if key.lower() == "newmtl":
            current = materials.setdefault(" ".join(value.split()), {})
        else:
            current[key.lower()] = value
    return materials


def split_map_statement(value: str) -> tuple[str, dict[str, str]]:
    """The file name in an MTL `map_*` statement, and the options before it."""
    options = {}
    while match := _MTL_OPTION.match(value):
        options[match[1] or match[3]] = match[2] or match[4]
        value = value[match.end() :]
    return value, options


def ply_texture_names(header: bytes) -> list[str]:
    """A scan's texture pages, in the order in which its faces number them."""
    return [os.fsdecode(name) for name in re.findall(rb"(?i)comment texturefile[ \t]+(.*\S)", header)]


def split_gltf(path: Path) -> tuple[dict[str, Any], bytes]:
    """The JSON document of a .gltf or .glb, and a .glb's binary chunk."""
    text, binary = read_bytes(path), b""
    if text.startswith(b"glTF"):
        version, length, json_length = struct.unpack_from("<4xIII", text.ljust(20))
        if length > len(text):
            raise HocError(f"{path}: cut short, at {len(text):,} bytes. {EXPORT_AGAIN}")
        if version != 2:
            raise HocError(f"{path}: glTF version {version}. Export it as glTF 2.")
        text, binary = text[20 : 20 + json_length], text[28 + json_length : length]
    try:
        document = json.loads(text)
        version_text = str(document["asset"]["version"])
    except (ValueError, KeyError, TypeError):
        raise HocError(f"{path}: not glTF, or cut short. {EXPORT_AGAIN}") from None
    if not version_text.startswith("2"):
        raise HocError(f"{path}: glTF version {version_text}. Export it as glTF 2.")
    return document, binary


def referenced_files(mesh: Path, home: Path | None) -> list[Path]:
    """The existing files that a mesh names. Reading the mesh is what reports the missing ones."""
    found: list[Path | None] = []
    if mesh.suffix.lower() == ".obj":
        for library in material_libraries(read_lines(mesh), mesh, home):
            maps = [item for material in parse_mtl(library).values() for item in material.items()]
            names = [split_map_statement(value)[0] for key, value in maps if key in MTL_MAPS]
            found += [library, *(find_referenced(name, library, home) for name in names)]
    elif mesh.suffix.lower() in (".gltf", ".glb"):
        document = split_gltf(mesh)[0]
        lists = [document[key] for key in ("buffers", "images") if isinstance(document.get(key), list)]
        entries = [entry for listed in lists for entry in listed]
        uris = [str(entry["uri"]) for entry in entries if isinstance(entry, dict) and "uri" in entry]
        found += [find_referenced(unquote(uri), mesh, home) for uri in uris if not uri.startswith("data:")]
    elif mesh.suffix.lower() == ".ply":
        found += [
            find_referenced(name, mesh, home)
            for name in ply_texture_names(read_bytes(mesh).partition(b"end_header")[0])
        ]
    elif mesh.suffix.lower() in BLENDER_SUFFIXES:
        found += _blender_side_files(mesh)
    return [path for path in found if path]


def _blender_side_files(mesh: Path) -> list[Path]:
    """Layers, linked libraries and pictures, however deeply they are nested."""
    # Blender looks for a missing picture anywhere under the mesh's folder.
    found = {path.resolve(): path for path in files_under(mesh.parent) if path.suffix.lower() in IMAGE_SUFFIXES}
    # Layers are of the mesh's own kind. An FBX only names the .blend that it was exported from.
    layers = next((suffixes for suffixes in _LAYERED if mesh.suffix.lower() in suffixes), ())
    pending = [mesh]
    while pending:
        layer = pending.pop()
        for name in written_names(read_bytes(layer), layers + _BLENDER_LEAVES):
            pattern = "[0-9]*".join(map(glob.escape, PureWindowsPath(name).as_posix().split(ANY_TILE)))
            for path in (layer.parent / match for match in glob.glob(pattern, root_dir=layer.parent)):  # noqa: PTH207
                if path.is_file() and path.resolve() not in found and not path.samefile(mesh):
                    found[path.resolve()] = path
                    pending += [path] if path.suffix.lower() in layers else []
    return sorted(found.values())
