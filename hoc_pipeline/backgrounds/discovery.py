"""Which files make up each photo. Only names are looked at, so that `hoc status` stays quick."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.file_names import composed, folded, is_printable, require_short_name
from hoc_pipeline.storage.files import visible_entries

MAX_PHOTOS = 10_000
RGB_SUFFIXES = (".png", ".jpg", ".jpeg")
DEPTH_SUFFIXES = (".png", ".exr", ".tif", ".tiff", ".npy")
CAMERA_SUFFIXES = (".json", ".yaml", ".yml", ".xml", ".txt", ".csv", ".npy")
_MASK_SUFFIXES = (*RGB_SUFFIXES, ".json")
_SUFFIXES = {
    "rgb": RGB_SUFFIXES,
    "depth": DEPTH_SUFFIXES,
    "camera": CAMERA_SUFFIXES,
    "surface": _MASK_SUFFIXES,
    "ignore": _MASK_SUFFIXES,
    "lights": (".yaml", ".yml"),
}
# What other tools call a camera file. The first of these serves where there is no `camera.*`.
_OTHER_CAMERA_NAMES = (
    "scene_camera.json", "cam_k.txt", "camera_intrinsic.json", "camera_intrinsics.json", "camera-intrinsics.txt",
    "intrinsic.json", "intrinsics.json", "intrinsics.txt", "camera_matrix.csv", "camera_info.yaml", "ost.yaml",
    "ost.txt", "camchain.yaml", "calibration.json",
)  # fmt: skip
_STARTER_NAME = re.compile(r"starter_\d+", re.IGNORECASE)


@dataclass(frozen=True)
class PhotoFiles:
    """One photo's files. `rgb`, `depth` and `camera` are None only where `problems` says why."""

    name: str
    rgb: Path | None = None
    depth: Path | None = None
    camera: Path | None = None
    surface: Path | None = None
    ignore: Path | None = None
    lights: Path | None = None
    problems: tuple[str, ...] = ()


def find_photos(folder: Path) -> dict[str, PhotoFiles]:
    """The photos in `inputs/backgrounds`, by name. A bad one is listed too, with its problems."""
    entries = visible_entries(folder)
    folders = [entry for entry in entries if entry.is_dir()]
    if len(folders) > MAX_PHOTOS:
        raise HocError(f"{folder}: {len(folders):,} photos, and the limit is {MAX_PHOTOS:,}. Use fewer.")
    shared_camera = _pick(entries, "camera")

    # macOS and Windows would store the outputs of "Desk" and "desk" in one folder.
    namesakes: dict[str, list[Path]] = defaultdict(list)
    for path in filter(visible_entries, folders):
        namesakes[folded(composed(path.name))].append(path)

    photos = {}
    for paths in namesakes.values():
        for path in paths:
            photo = _photo_files(path, shared_camera)
            photos[photo.name] = replace(photo, problems=photo.problems + _name_problems(path, paths))
    for path in entries:
        if problem := _loose_file_problem(path):
            photos.setdefault(composed(path.name), PhotoFiles(composed(path.name), problems=(problem,)))
    return dict(sorted(photos.items()))


def photo_in(folder: Path) -> PhotoFiles:
    """The photo that one folder holds, whatever the folder is called. For starter scenes."""
    return _photo_files(folder, (None, None))


def find_camera_file(folder: Path) -> Path:
    """The folder's `camera.*`, or a camera file under another tool's name for it."""
    path, problem = _pick(visible_entries(folder), "camera")
    if path is None:
        raise HocError(problem or _missing(folder, "camera"))
    return path


def new_photo_folder(folder: Path, name: str) -> Path:
    """Where in `inputs/backgrounds` a photo of that name would go, if the name is free and can be used."""
    if not name.strip() or name.startswith(".") or re.search(r"[/\\]", name) or not is_printable(name):
        raise HocError(f"{name!a} cannot be a folder's name. Choose another with --name.")
    if _STARTER_NAME.fullmatch(name):
        raise HocError(f"{name}: names like starter_00 are kept for generated scenes. Choose another with --name.")
    require_short_name(name, folder / name)
    for path in visible_entries(folder):
        if folded(composed(path.name)) == folded(composed(name)):
            raise HocError(f"{path}: is there already. Choose another name with --name, or remove it.")
    return folder / name


def _photo_files(folder: Path, shared_camera: tuple[Path | None, str | None]) -> PhotoFiles:
    entries = visible_entries(folder)
    found: dict[str, Path | None] = {}
    problems = []
    for role in _SUFFIXES:
        path, problem = _pick(entries, role)
        if role == "camera" and not path and not problem:
            path, problem = shared_camera
        if not path and not problem and role in ("rgb", "depth", "camera"):
            problem = _missing(folder, role)
        found[role] = path
        if problem:
            problems.append(problem)
    # labelme offers the image's own name when it saves, and passing over that file would lose the user's work.
    problems += [
        f"{path}: a labelme file does not say what it marks. Rename it to surface.json or ignore.json."
        for path in entries
        if path.name.lower() == "rgb.json" and not (found["surface"] or found["ignore"])
    ]
    return PhotoFiles(composed(folder.name), **found, problems=tuple(problems))


def _pick(entries: list[Path], role: str) -> tuple[Path | None, str | None]:
    """The one `role.*` among the entries, or a problem, or neither if there is no such file."""
    named = [path for path in entries if path.stem.lower() == role and not path.is_dir()]
    readable = [path for path in named if path.suffix.lower() in _SUFFIXES[role]]
    if len(readable) > 1:
        names = " and ".join(path.name for path in readable)
        return None, f"{readable[0].parent}: {names} are both the {role} file. Keep one."
    if readable and not readable[0].exists():
        return None, f"{readable[0]}: a link to a file that is not there. Mend the link."
    if named and not readable:
        return None, f"{named[0]}: not a format that hoc reads. Save it as {_choices(role)}."
    if readable:
        return readable[0], None
    # Windows hides the suffix that an editor adds, and passing over lights.yaml.txt would lose the user's work.
    meant = {role + suffix for suffix in _SUFFIXES[role]}
    for path in entries:
        if path.stem.lower() in meant and path.suffix.lower() in (".txt", *_SUFFIXES[role]):
            return None, f"{path}: its name has two suffixes. Rename it to {path.stem}."
    if role == "camera":
        by_name = {path.name.lower(): path for path in entries}
        return next((by_name[name] for name in _OTHER_CAMERA_NAMES if name in by_name), None), None
    return None, None


def _choices(role: str) -> str:
    *others, last = _SUFFIXES[role]
    return f"{role}{', '.join(others)} or {last}"


def _missing(folder: Path, role: str) -> str:
    return f"{folder}: no {role} file. Add {_choices(role)}."


def _name_problems(path: Path, namesakes: list[Path]) -> tuple[str, ...]:
    problems = []
    if len(namesakes) > 1:
        names = " and ".join(ascii(other.name) for other in namesakes)
        problems.append(f"{path.parent}: {names} differ only in letter case or in how accents are stored. Rename one.")
    if _STARTER_NAME.fullmatch(path.name):
        problems.append(f"{path}: names like starter_00 are kept for generated scenes. Rename the folder.")
    try:
        require_short_name(path.name, path)
    except HocError as error:
        problems.append(str(error))
    if not is_printable(path.name):
        problems.append(f"{path.parent}: the name {path.name!a} is not printable UTF-8 text. Rename the folder.")
    return tuple(problems)


def _loose_file_problem(path: Path) -> str | None:
    """Notes and the like are passed over, but a picture or a link here was meant to be used."""
    if path.is_dir() or path.stem.lower() == "camera":
        return None
    if not path.exists():
        return f"{path}: a link to a folder that is not there. Mend the link."
    if path.suffix.lower() in RGB_SUFFIXES + DEPTH_SUFFIXES:
        return f"{path}: not in a photo's folder. Give each photo a folder of its own, with rgb.* and depth.* in it."
    return None
