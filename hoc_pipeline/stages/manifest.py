"""The manifest, and its expectation suite."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.dataset import imported
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview
from hoc_pipeline.graph.stage import Found, Source, Stage, Summary
from hoc_pipeline.sampling.pool import companion_categories
from hoc_pipeline.stages.backgrounds import backgrounds
from hoc_pipeline.stages.grasps import grasps
from hoc_pipeline.stages.objects import objects
from hoc_pipeline.stages.renders import frames_preview, renders
from hoc_pipeline.stages.surfaces import surfaces
from hoc_pipeline.storage.files import visible_entries
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace

if TYPE_CHECKING:
    from hoc_pipeline.dataset.counts import ExpectedFrames
    from hoc_pipeline.dataset.manifest import BackdropFiles

_Sources = tuple[list[Path], dict[str, "BackdropFiles"], "ExpectedFrames"]


def _find_imported(inventory: Inventory, name: str) -> Found:
    if inventory.rendered:
        return Found()
    folder = inventory.workspace.imported
    shards = [shard for shard in inventory.imported if f"{shard.background}/{shard.object}" in inventory.shards]
    photos = [imported.background_path(folder, name) for name in sorted({shard.background for shard in shards})]
    facts = {
        "imported frames": digest([asdict(shard) for shard in shards]),
        "imported photos": digest([list(map(inventory.checksums.of, visible_entries(photo))) for photo in photos]),
    }
    return Found((folder, shards), facts=facts)


def _why_empty(inventory: Inventory) -> list[str]:
    if not inventory.rendered:
        return []
    counts = inventory.params.poses
    fixes = {
        "no backgrounds. Add photos to inputs/backgrounds, or raise backgrounds.starter": not inventory.backgrounds,
        "no objects. Add meshes to inputs/objects, or raise objects.generated_per_category": not inventory.categories,
        "no frames. Raise poses.per_grasp or poses.on_table": counts.per_grasp + counts.on_table == 0,
    }
    return [f"{inventory.workspace.params_file}: there would be {fix}." for fix, applies in fixes.items() if applies]


IMPORTED = Source("imported_frames", "What `hoc import` took in, under inputs/imported/.", _find_imported)


def _only_for_renders(inventory: Inventory, name: str, values: dict[str, Any]) -> dict[str, Any]:
    return values if inventory.rendered else {"generation": 0}


def make_manifest(job: Job) -> Summary:
    from hoc_pipeline.dataset.manifest import gather_manifest, write_manifest
    from hoc_pipeline.dataset.suites import check_manifest

    shards, backdrops, implied = _rendered(job) if job.read(IMPORTED) is None else _imported(job)
    gathered = gather_manifest(job.workspace.root, shards, backdrops)
    write_manifest(gathered, job.out)
    table = gathered.table
    return {
        "frames": len(table),
        "containers": len(table) + sum(table["companions"].to_pylist()),
        "with_people": sum(px > 0 for px in table["person_px"].to_pylist()),
        "generation": job.params.generation,
        "on_synthetic_backgrounds": table["synthetic"].to_pylist().count(True),
        "by_grasp": dict(sorted(Counter(table["grasp"].fill_null(ON_TABLE).to_pylist()).items())),
        "bytes_per_frame": sum(path.stat().st_size for path in shards) // max(len(table), 1),
        "expectations": check_manifest(table, implied),
    }


def _rendered(job: Job) -> _Sources:
    """The expected counts are those of params.yaml, less the grasps that cannot hold an object."""
    from hoc_pipeline.dataset.counts import Counts, ExpectedFrames

    counts, held = job.params.poses, {name: job.summary(grasps, name)["grasps"] for name in job.names(grasps)}
    expected: Counts = {}
    for shard in job.names(renders):
        background, name = shard.split("/")
        ways = {ON_TABLE: counts.on_table} | dict.fromkeys(held[name], counts.per_grasp)
        expected |= {(background, name, way): count for way, count in ways.items() if count}

    used = sorted({shard.split("/")[0] for shard in job.names(renders)})
    if job.params.backgrounds.per_object is None:  # otherwise a sound photo may have drawn just one large object
        _require_room(job, used)
    scene, mains = job.params.scene, [job.summary(objects, name)["category"] for name in job.names(objects)]
    categories = (*mains, *companion_categories(job.params.objects.categories))
    implied = ExpectedFrames(expected, categories, scene.companions, scene.people == "body", may_lack_room=True)
    return [job.path(renders, shard) for shard in job.names(renders)], rendered_backdrops(job, used), implied


def _require_room(job: Job, names: Sequence[str]) -> None:
    with_frames = {shard.split("/")[0] for shard in job.names(renders) if job.summary(renders, shard)["frames"]}
    problems = [
        f"Background {name!r} has no room for any container in view. "
        "Clear the table, step back, mark the surface in surface.png, or remove the photo."
        for name in names
        if name not in with_frames
    ]
    if problems:
        raise HocError("\n".join(problems))


def rendered_backdrops(job: Job, names: Sequence[str]) -> dict[str, "BackdropFiles"]:
    from hoc_pipeline.dataset.manifest import BackdropFiles

    return {
        name: BackdropFiles(
            _from_root(job, job.path(backgrounds, name)), _from_root(job, job.path(surfaces, name) / "ignore_mask.png")
        )
        for name in names
    }


def _imported(job: Job) -> _Sources:
    from hoc_pipeline.dataset.counts import ExpectedFrames
    from hoc_pipeline.dataset.manifest import BackdropFiles

    folder, shards = job.read(IMPORTED)
    backdrops = {
        shard.background: BackdropFiles(_from_root(job, imported.background_path(folder, shard.background)), None)
        for shard in shards
    }
    expected = {(s.background, s.object, way): count for s in shards for way, count in s.frames.items()}
    implied = ExpectedFrames(expected, tuple(shard.category for shard in shards))
    return [imported.shard_path(folder, shard.background, shard.object) for shard in shards], backdrops, implied


def _from_root(job: Job, path: Path) -> str:
    return path.relative_to(job.workspace.root).as_posix()


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from hoc_pipeline.dataset.manifest import read_manifest

    return frames_preview(workspace, read_manifest(workspace.path("manifest")))


manifest = Stage(
    name="manifest",
    asset="manifest",
    description="One row per frame: its containers' labels, and the shard that holds its pixels.",
    group="dataset",
    target="dataset",
    needs=[backgrounds, surfaces, objects, grasps, renders],
    reads=[IMPORTED],
    params=["generation", "backgrounds.per_object", "poses.per_grasp", "poses.on_table", "scene", "objects.categories"],
    narrow=_only_for_renders,
    problems=_why_empty,
    make=make_manifest,
    preview=_preview,
    version=2,
    valid_since=1,
    check="The counts that params.yaml implies, exact labels for every container, and masks that never overlap.",
    is_index=True,
    seconds=2,
)
