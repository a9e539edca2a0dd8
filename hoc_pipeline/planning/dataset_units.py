"""The units from photos and meshes to the splits."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from hoc_pipeline.backgrounds.discovery import find_photos
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import GRASP_NAMES
from hoc_pipeline.dataset.assignment import Assignment, read_assignment, settled
from hoc_pipeline.dataset.imported import read_index
from hoc_pipeline.objects.discovery import find_objects, generated_names
from hoc_pipeline.planning.units import Unit, made_from_files, unit
from hoc_pipeline.settings.params import Params, flattened
from hoc_pipeline.storage.files import visible_entries
from hoc_pipeline.storage.stamps import digest, read_stamp
from hoc_pipeline.storage.workspace import Workspace

MAX_SHARDS = 200_000


@dataclass(frozen=True)
class DatasetUnits:
    units: list[Unit]  # the splits come last
    assignment: Assignment
    test_frames: int
    notes: tuple[str, ...]


def dataset_units(workspace: Workspace, params: Params) -> DatasetUnits:
    for stage in ("backgrounds", "objects"):
        _require_inputs(workspace, stage)
    return _imported(workspace, params) if params.source == "imported" else _rendered(workspace, params)


def _require_inputs(workspace: Workspace, stage: str) -> None:
    """An unmounted drive, or inputs that were not pulled, must not read as "every input was removed"."""
    folder = workspace.inputs / stage
    if folder.exists():
        return
    stamps = (read_stamp(output) for output in visible_entries(workspace.data / stage))
    if folder.is_symlink() or workspace.inputs.is_symlink() or any(s and made_from_files(s) for s in stamps):
        raise HocError(
            f"{folder}: not there, and a build would drop all that was made from it. Bring it back, or use "
            "`hoc train` and `hoc evaluate`, which do not need it. If you meant to empty it, make the folder again."
        )


def _rendered(workspace: Workspace, params: Params) -> DatasetUnits:
    scenes = _background_units(workspace, params)
    objects, categories = _object_units(workspace, params)
    if len(scenes) * len(objects) > MAX_SHARDS:
        raise HocError(
            f"{workspace.root}: {len(scenes):,} backgrounds x {len(objects):,} objects is over the limit of "
            f"{MAX_SHARDS:,} shards. Use fewer, with more poses each."
        )
    assignment = read_assignment(workspace.splits_file)
    if not any(mesh.problems for mesh, _ in objects.values()):  # a passing typo must not move objects between splits
        assignment = settled(assignment, categories, scenes, params.split, params.seed)
    quality = unit("grasp_quality", needs=[grasps for _, grasps in objects.values()])
    frames = params.poses.on_table + len(GRASP_NAMES) * params.poses.per_grasp
    pose_params = {"seed": params.seed} | flattened(params.poses, "poses.")

    poses, shards = [], {}
    for background, (photo, surface, lights) in scenes.items():
        for name, held in objects.items():
            if not (splits := assignment.splits_of(background, name)):
                continue
            pair, generation = f"{background}/{name}", params.generation if splits == ["train"] else 0
            poses.append(
                unit(
                    "poses",
                    pair,
                    params=pose_params | {"generation": generation},
                    needs=[photo, surface, *held],
                    gates=[quality],
                    subject=generation,
                    work=frames,
                )
            )
            # `render.device` is left out, so that a dataset from a GPU machine is current on any other.
            shards[background, name] = unit(
                "renders",
                pair,
                params={"render.quality": params.render.quality},
                needs=[poses[-1], lights],
                gates=[quality],
                work=frames,
            )

    manifest = unit(
        "manifest", needs=shards.values(), subject=list(shards), problems=_missing(workspace, params, scenes, objects)
    )
    upstream = [u for group in (*scenes.values(), *objects.values()) for u in group]
    units = [*upstream, quality, *poses, *shards.values(), manifest]
    return _with_splits(workspace, units, assignment, dict.fromkeys(shards, frames), [*scenes, *objects])


def _imported(workspace: Workspace, params: Params) -> DatasetUnits:
    shards = read_index(workspace.imported)
    frames = {(shard.background, shard.object): sum(shard.frames.values()) for shard in shards}
    categories = {shard.object: shard.category for shard in shards}
    backgrounds = {shard.background for shard in shards}
    assignment = settled(read_assignment(workspace.splits_file), categories, backgrounds, params.split, params.seed)
    used = [shard for shard in shards if assignment.splits_of(shard.background, shard.object)]
    quality = unit("grasp_quality")  # an empty table, as DVC wants every output that dvc.yaml lists
    facts = {"imported frames": digest([asdict(shard) for shard in used])}
    manifest = unit("manifest", facts=facts, gates=[quality], subject=used)
    return _with_splits(workspace, [quality, manifest], assignment, frames, [*backgrounds, *categories])


def _with_splits(
    workspace: Workspace,
    units: list[Unit],
    assignment: Assignment,
    frames: Mapping[tuple[str, str], int],
    known: Collection[str],
) -> DatasetUnits:
    if assignment.test_backgrounds and not set(assignment.test_backgrounds) & set(known):
        names = ", ".join(assignment.test_backgrounds)
        raise HocError(f"{workspace.splits_file}: test_backgrounds: there is no background called {names}.")
    by_pair = {pair: assignment.splits_of(*pair) for pair in frames}
    facts = {"splits.yaml": digest(sorted(by_pair.items()))}
    splits = unit("splits", facts=facts, needs=units[-1:], gates=units[-1:], subject=by_pair)
    test_frames = sum(count for pair, count in frames.items() if "test" in by_pair[pair])
    absent = sorted({*assignment.val, *assignment.test, *assignment.test_backgrounds} - set(known))
    notes = tuple(f"{workspace.splits_file} holds out {name!r}, but there is nothing of that name." for name in absent)
    return DatasetUnits([*units, splits], assignment, test_frames, notes)


def _background_units(workspace: Workspace, params: Params) -> dict[str, tuple[Unit, Unit, Unit]]:
    """Each background's photo, surface and lights."""
    size = {"backgrounds.long_side": params.backgrounds.long_side}
    names = (f"starter_{index:02d}" for index in range(params.backgrounds.starter))
    photos = {name: unit("backgrounds", name, params=size | {"seed": params.seed}) for name in names}
    lights_files: dict[str, Path | None] = {}
    for name, found in find_photos(workspace.inputs / "backgrounds").items():
        files = {
            path.name: path for path in (found.rgb, found.depth, found.camera, found.surface, found.ignore) if path
        }
        photos[name] = unit("backgrounds", name, params=size, files=files, subject=found, problems=found.problems)
        lights_files[name] = found.lights

    scenes = {}
    for name, photo in sorted(photos.items()):
        surface, file = unit("surfaces", name, needs=[photo]), lights_files.get(name)
        scenes[name] = photo, surface, unit("lights", name, files={"lights.yaml": file}, needs=[surface], subject=file)
    return scenes


def _object_units(workspace: Workspace, params: Params) -> tuple[dict[str, tuple[Unit, Unit]], dict[str, str]]:
    """Each object's mesh and grasps, and its category."""
    seed = {"seed": params.seed}
    categories: dict[str, str] = dict(generated_names(params.objects.generated_per_category))
    meshes = {name: unit("objects", name, params=seed, subject=category) for name, category in categories.items()}
    folder = workspace.inputs / "objects"
    users = find_objects(folder)
    for name, found in users.items():
        files = _labelled(found.files, folder)
        meshes[name] = unit("objects", name, params=seed, files=files, subject=found, problems=found.problems)
        categories[name] = found.category

    objects = {}
    for name, mesh in sorted(meshes.items()):
        grasps, files = (users[name].grasps, _labelled(users[name].grasp_files, folder)) if name in users else ({}, {})
        objects[name] = mesh, unit("grasps", name, params=seed, files=files, needs=[mesh], subject=grasps)
    return objects, categories


def _labelled(paths: Collection[Path], folder: Path) -> dict[str, Path]:
    """By their place under `folder`, which holds the category and is the same wherever the workspace is."""
    return {(path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name): path for path in paths}


def _missing(
    workspace: Workspace, params: Params, scenes: Collection[str], objects: Collection[str]
) -> tuple[str, ...]:
    fixes = {
        "no backgrounds. Add photos to inputs/backgrounds, or raise backgrounds.starter": not scenes,
        "no objects. Add meshes to inputs/objects, or raise objects.generated_per_category": not objects,
        "no frames. Raise poses.per_grasp or poses.on_table": params.poses.per_grasp + params.poses.on_table == 0,
    }
    return tuple(f"{workspace.params_file}: there would be {fix}." for fix, applies in fixes.items() if applies)
