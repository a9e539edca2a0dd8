"""Which files make up each of the user's objects. No mesh is loaded, so that `hoc status` stays quick."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import GRASP_NAMES, PAPER_CATEGORIES, RESERVED_CATEGORIES, SPLITS, ordered_categories
from hoc_pipeline.objects.categories import BUILT_IN, category_name, read_category
from hoc_pipeline.objects.references import (
    BLENDER_SUFFIXES,
    GRASPS_FOLDER,
    IMAGE_SUFFIXES,
    files_under,
    find_referenced,
    referenced_files,
    refuse_broken_links,
    require_referenced,
)
from hoc_pipeline.objects.settings import NO_TEXTURE, ObjectSettings, read_settings
from hoc_pipeline.storage.file_names import composed, folded, is_printable, require_short_name
from hoc_pipeline.storage.files import entry_named, visible_entries

MAX_OBJECTS = 10_000
# Where a folder holds one model in several formats, the earliest keeps the most.
MESH_SUFFIXES = (".glb", ".gltf", ".obj", *BLENDER_SUFFIXES, ".ply", ".stl")
_UNREADABLE_SUFFIXES = (
    *(".3ds", ".3mf", ".c4d", ".iges", ".igs", ".ma", ".max", ".mb", ".off", ".skp", ".step", ".stp", ".wrl", ".x3d"),
    *(".7z", ".gz", ".rar", ".zip"),
)
_SETTINGS_NAMES = ("object.yaml", "object.yml")
_CATEGORY_NAMES = ("category.yaml", "category.yml")
_GENERATED_NAME = re.compile(
    rf"(gen|companion_({'|'.join(SPLITS)}))_({'|'.join(BUILT_IN)})_\d+|thing_({'|'.join(SPLITS)})_[a-z_]+_\d+",
    re.IGNORECASE,
)
_CONVERT = "Unpack it, or export it as GLB, OBJ, PLY or STL."


@dataclass(frozen=True)
class ObjectFiles:
    """One object's files. Where there are `problems`, the other fields only say where they are."""

    name: str
    category: str
    mesh: Path
    settings: Path | None = None
    files: tuple[Path, ...] = ()  # every file that affects the container
    grasps: dict[str, Path] = field(default_factory=dict)
    grasp_files: tuple[Path, ...] = ()  # those meshes, and the files that they name
    problems: tuple[str, ...] = ()
    home: Path | None = None  # the object's own folder, if it has one
    passed_over: tuple[Path, ...] = ()  # other mesh files in it
    category_settings: Path | None = None


def generated_names(
    per_category: int, categories: Collection[str] = PAPER_CATEGORIES, own: Collection[str] = ()
) -> dict[str, str]:
    """Each generated container's category. `own` are the categories of the user's meshes, which may be listed too."""
    if unknown := [name for name in categories if name not in BUILT_IN and name not in own]:
        raise HocError(
            f"params.yaml: objects.categories: {unknown[0]} is not built in ({', '.join(BUILT_IN)}), "
            f"and inputs/objects/{unknown[0]} holds no mesh. Correct the name, or add its meshes."
        )
    built_in = ordered_categories(name for name in categories if name in BUILT_IN)
    return {f"gen_{category}_{index:02d}": category for category in built_in for index in range(per_category)}


def find_objects(folder: Path) -> dict[str, ObjectFiles]:
    """The objects in `inputs/objects`, by name. A bad one is listed too, with its problems."""
    refuse_broken_links(folder)
    candidates: list[tuple[Path, ObjectFiles]] = []
    found = []
    for entry in visible_entries(folder):
        if entry.is_dir() and (category_name(entry.name) in BUILT_IN or any(map(_is_model, files_under(entry)))):
            shared = _category_files(entry)
            candidates += [(path, shared) for path in _object_entries(entry)]
        elif _is_model(entry):
            problem = f"{entry}: not in a category. Move it into a folder named for what it is, such as {folder}/box."
            found.append(ObjectFiles(_name_of(entry), PAPER_CATEGORIES[0], entry, problems=(problem,)))
    if len(candidates) > MAX_OBJECTS:
        raise HocError(f"{folder}: {len(candidates):,} objects, and the limit is {MAX_OBJECTS:,}. Use fewer.")
    found += [_object_files(path, shared) for path, shared in candidates]

    namesakes: dict[str, list[ObjectFiles]] = defaultdict(list)
    for files in found:
        namesakes[folded(files.name)].append(files)
    objects = {}
    for first, *others in namesakes.values():
        problems = [problem for files in (first, *others) for problem in files.problems]
        problems += [f"{first.mesh}: it has the same name as {other.mesh}. Rename one." for other in others]
        objects[first.name] = replace(first, problems=tuple(problems))
    return dict(sorted(objects.items()))


def _is_model(path: Path) -> bool:
    return path.suffix.lower() in MESH_SUFFIXES + _UNREADABLE_SUFFIXES


def _object_entries(category_folder: Path) -> list[Path]:
    """Loose meshes and objects' folders, less folders that only serve loose meshes and archives already unpacked."""
    entries = visible_entries(category_folder)
    folders = [entry for entry in entries if entry.is_dir()]
    loose = [entry for entry in entries if entry.suffix.lower() in MESH_SUFFIXES and not entry.is_dir()]
    names = {entry.stem for entry in loose} | {entry.name for entry in folders}
    unreadable = [
        entry for entry in entries if entry.suffix.lower() in _UNREADABLE_SUFFIXES and entry.stem not in names
    ]

    def is_object(folder: Path) -> bool:
        inside = files_under(folder)
        if any(map(_is_model, inside)):
            return True
        has_settings = entry_named(folder, *_SETTINGS_NAMES) is not None
        return bool(inside) and (not loose or (has_settings and folder.name not in {path.stem for path in loose}))

    return sorted({*loose, *unreadable, *filter(is_object, folders)})


def _category_files(folder: Path) -> ObjectFiles:
    """What all the objects in a category's folder have in common."""
    name, problems = category_name(folder.name), Problems()
    path = _only_settings_file(_CATEGORY_NAMES, folder, problems)
    if name in RESERVED_CATEGORIES:
        problems.add(f"{folder}: scores and exports use the name {name} for something else. Rename the folder.")
    _check_name(name, folder, problems)
    with problems.collect():
        read_category(name, path)
    return ObjectFiles(name, name, folder, problems=tuple(problems.messages), category_settings=path)


def _object_files(entry: Path, shared: ObjectFiles) -> ObjectFiles:
    name, problems = _name_of(entry), Problems()
    home = entry if entry.is_dir() else entry.with_suffix("")
    settings_path = _only_settings_file(_SETTINGS_NAMES, home, problems) or entry_named(entry.parent, *_SETTINGS_NAMES)
    files = replace(shared, name=name, mesh=entry, settings=settings_path, home=home if home.is_dir() else None)
    if _GENERATED_NAME.fullmatch(name):
        problems.add(f"{entry}: names like {name} are kept for generated objects. Rename it.")
    _check_name(name, entry, problems)
    settings = ObjectSettings()
    with problems.collect():
        settings = read_settings(settings_path)
    with problems.collect():
        mesh, *others = _meshes(entry, settings)
        files = replace(files, mesh=mesh, passed_over=tuple(others))
        files = replace(files, files=_dependencies(files, settings))
    grasps = _grasps(home, problems)
    with problems.collect():
        named = [path for mesh in grasps.values() for path in referenced_files(mesh, None)]
        files = replace(files, grasp_files=(*grasps.values(), *named))
    return replace(files, grasps=grasps, problems=(*shared.problems, *problems.messages))


def _check_name(name: str, path: Path, problems: Problems) -> None:
    if not name or not is_printable(path.name):
        problems.add(f"{path.parent}: the name {path.name!a} is not printable UTF-8 text. Rename it.")
    with problems.collect():
        require_short_name(name, path)


def _only_settings_file(names: tuple[str, ...], folder: Path, problems: Problems) -> Path | None:
    """The folder's settings file. A second, or one saved as object.yaml.txt, would be passed over in silence."""
    found = entry_named(folder, *names)
    for path in visible_entries(folder):
        if path.name.lower().startswith(names[0].removesuffix("aml")) and path != found and path.name[-1] != "~":
            problems.add(f"{path}: settings are read from one file, {names[0]}. Rename or remove this one.")
    return found


def _meshes(entry: Path, settings: ObjectSettings) -> list[Path]:
    """The mesh to use, then any that were passed over without being asked to."""
    if not entry.is_dir():
        models = [entry]
    elif settings.mesh:
        models = [require_referenced(settings.mesh, entry / _SETTINGS_NAMES[0], entry)]
    else:
        models = list(filter(_is_model, files_under(entry)))
    if not models:
        raise HocError(f"{entry}: no mesh file. Add one, or remove the folder.")
    meshes = [path for suffix in MESH_SUFFIXES for path in models if path.suffix.lower() == suffix]
    if not meshes:
        raise HocError(f"{models[0]}: not a format that hoc reads. {_CONVERT}")
    rivals = [path for path in meshes if path.suffix.lower() == meshes[0].suffix.lower()]
    if len(rivals) > 1:
        names = [str(path.relative_to(entry)) for path in rivals]
        raise HocError(
            f"{entry}: {len(names)} meshes ({', '.join(names[:4])}). "
            f"Give each object its own folder, or put `mesh: {names[0]}` in object.yaml."
        )
    return meshes


def images_near(files: ObjectFiles) -> list[Path]:
    """Pictures that may be the mesh's textures: those in its own folder, and those beside it with its name."""
    namesakes = [path for path in visible_entries(files.mesh.parent) if folded(path.stem) == folded(files.mesh.stem)]
    nearby = {*namesakes, *(files_under(files.home) if files.home else ())}
    return sorted(path for path in nearby if path.suffix.lower() in IMAGE_SUFFIXES)


def _dependencies(files: ObjectFiles, settings: ObjectSettings) -> tuple[Path, ...]:
    found = [files.mesh, files.settings, files.category_settings]
    found += [*referenced_files(files.mesh, files.home), *images_near(files)]
    if files.settings and settings.texture and settings.texture.lower() != NO_TEXTURE:
        found.append(find_referenced(settings.texture, files.settings, files.home))
    return tuple(sorted(set(filter(None, found))))


def _grasps(home: Path, problems: Problems) -> dict[str, Path]:
    folders = [path for path in visible_entries(home) if path.name.lower() == GRASPS_FOLDER]
    grasps: dict[str, Path] = {}
    for path in (path for folder in folders for path in visible_entries(folder) if _is_model(path)):
        name = path.stem.lower()
        if name not in GRASP_NAMES:
            problems.add(f"{path}: not a grasp's name. Call it one of {', '.join(GRASP_NAMES)}.")
        elif path.suffix.lower() not in MESH_SUFFIXES:
            problems.add(f"{path}: not a format that hoc reads. {_CONVERT}")
        elif grasps.setdefault(name, path) != path:
            problems.add(f"{path}: {grasps[name].name} is the same grasp. Keep one.")
    return dict(sorted(grasps.items()))


def _name_of(entry: Path) -> str:
    return composed(entry.name if entry.is_dir() else entry.stem)
