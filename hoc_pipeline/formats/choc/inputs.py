"""The release's photos, lights, meshes and grasps as files under a workspace's `inputs/`."""

import filecmp
import shutil
import tempfile
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

from hoc_pipeline.backgrounds.lights_file import write_lights_file
from hoc_pipeline.core.errors import Problems
from hoc_pipeline.formats.choc.layout import GRASPS_FILE, OBJECTS_FILE
from hoc_pipeline.formats.choc.lights import read_choc_lights
from hoc_pipeline.formats.choc.release import Release, local_background_name
from hoc_pipeline.storage.files import replacing, visible_entries, write_json, write_text
from hoc_pipeline.storage.workspace import Workspace

_OBJECT_SETTINGS = "# CHOC's meshes are already upright and to scale, and their grasps rely on that.\n" + "".join(
    f"{line}\n" for line in ("up: +y", "straighten: false", "unit: m", "scenery: keep")
)
_Copies = dict[Path, Path]  # sources by their path under inputs/
_PassedOver = defaultdict[str, list[Path]]


@dataclass(frozen=True)
class ImportedInputs:
    backgrounds: int
    objects: list[int]  # their ids
    grasps: int
    kept: list[Path]  # the user's files that stand where one of the release's would go
    passed_over: dict[str, list[Path]]  # the release's files that could not be used, by cause


def import_inputs(release: Release, workspace: Workspace) -> ImportedInputs:
    """Copies nothing if any of it is at fault."""
    problems = Problems()
    passed_over: _PassedOver = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        backgrounds = _backgrounds(release, Path(scratch), problems, passed_over)
        objects, homes = _objects(release, Path(scratch), passed_over)
        grasps = _grasps(release, homes, passed_over)
        problems.raise_if_any()
        copies = backgrounds | objects | grasps
        kept = [own for place, source in copies.items() if (own := _copy(source, workspace.inputs / place))]
    return ImportedInputs(
        len({place.parent for place in backgrounds}), list(homes), len(grasps), kept, dict(passed_over)
    )


def _backgrounds(release: Release, scratch: Path, problems: Problems, passed_over: _PassedOver) -> _Copies:
    copies: _Copies = {}
    for rgb in release.files_in("backgrounds/rgb", ".png"):
        if (depth := release.find(f"backgrounds/depth/{rgb.name}")) is None:
            passed_over["backgrounds/depth/ has no file of the same name"].append(rgb)
            continue
        with problems.collect():
            camera, synthetic = release.view(rgb.stem)
            if synthetic:  # as an input it would be reported as a photo
                continue
            files = {"rgb.png": rgb, "depth.png": depth, "camera.json": scratch / f"{rgb.stem}.json"}
            write_json(files["camera.json"], asdict(camera) | {"depth_unit_m": 0.001})
            if surface := release.find(f"backgrounds/plane_seg/{rgb.name}"):
                files["surface.png"] = surface
            if (dump := release.find(f"backgrounds/lights/{rgb.stem}.json")) and (lights := read_choc_lights(dump)):
                files["lights.yaml"] = scratch / f"{rgb.stem}.yaml"
                write_lights_file(lights, files["lights.yaml"])
            home = Path("backgrounds", local_background_name(rgb.stem))
            copies |= {home / name: source for name, source in files.items()}
    return copies


def _objects(release: Release, scratch: Path, passed_over: _PassedOver) -> tuple[_Copies, dict[int, Path]]:
    """Also the folder of each object that has a mesh."""
    meshes = {path.stem: path for path in release.files_in("object_models/meshes", ".glb")}
    settings = scratch / "objects" / "object.yaml"
    write_text(settings, _OBJECT_SETTINGS)
    copies: _Copies = {}
    homes = {}
    for entry in release.objects.values():
        if mesh := meshes.get(entry.shapenet_name):
            home = homes[entry.id] = Path("objects", entry.category, entry.local_name)
            copies |= {home / "mesh.glb": mesh, home / "object.yaml": settings}
    for mesh in sorted(set(meshes.values()) - set(copies.values())):
        passed_over[f"{OBJECTS_FILE} has no such shapenet_name"].append(mesh)
    return copies, homes


def _grasps(release: Release, homes: dict[int, Path], passed_over: _PassedOver) -> _Copies:
    copies: _Copies = {}
    for mesh in release.files_in("grasps/meshes", ".glb"):
        grasp = release.grasps.get(int(mesh.stem)) if mesh.stem.isdecimal() else None
        if grasp is None:
            passed_over[f"{GRASPS_FILE} has no such id"].append(mesh)
        elif grasp.object_id not in homes:
            passed_over["object_models/meshes/ lacks the object that is held"].append(mesh)
        elif copies.setdefault(homes[grasp.object_id] / "grasps" / f"{grasp.name}.glb", mesh) != mesh:
            passed_over["an earlier grasp has the same object, hand and type"].append(mesh)
    return copies


def _copy(source: Path, target: Path) -> Path | None:
    """Returns the user's file if one already has the target's role, such as `surface.json` for `surface.png`."""
    rivals = [path for path in visible_entries(target.parent) if path.stem.lower() == target.stem]
    if not rivals:
        with replacing(target) as partial:
            shutil.copyfile(source, partial)
    return next((path for path in rivals if not (path.is_file() and filecmp.cmp(source, path, shallow=False))), None)
