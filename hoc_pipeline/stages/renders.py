"""One shard of rendered frames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview, evenly_spaced, named_sheet, some_frames
from hoc_pipeline.graph.stage import SHARD, Stage, Summary
from hoc_pipeline.stages.backgrounds import backgrounds
from hoc_pipeline.stages.grasps import grasps
from hoc_pipeline.stages.lights import lights
from hoc_pipeline.stages.objects import objects
from hoc_pipeline.stages.poses import poses
from hoc_pipeline.stages.surfaces import surfaces
from hoc_pipeline.storage.workspace import Workspace

if TYPE_CHECKING:
    from hoc_pipeline.dataset.manifest import Manifest
    from hoc_pipeline.sampling.scene import Scene


def _params_of_shard(inventory: Inventory, name: str, values: dict[str, Any]) -> dict[str, Any]:
    """The seed makes the meshes of companions and things, and nothing else here."""
    return values if inventory.params.scene.companions else {key: values[key] for key in values.keys() - {"seed"}}


def make_shard(job: Job) -> Summary:
    from hoc_pipeline.sampling.store import load_scenes

    scenes = load_scenes(job.path(poses))
    render_shard(job, scenes)
    return {"frames": len(scenes)}


def render_shard(job: Job, scenes: Sequence["Scene"]) -> None:
    """As the job's output, in front of the one background that it needs."""
    from hoc_pipeline.backgrounds.background import load_background
    from hoc_pipeline.backgrounds.light_rig import load_light_rig
    from hoc_pipeline.backgrounds.surface import load_surface
    from hoc_pipeline.dataset.frame import Backdrop
    from hoc_pipeline.dataset.labelling import labelled_frame
    from hoc_pipeline.dataset.shards import write_shard
    from hoc_pipeline.hands.store import load_grasps
    from hoc_pipeline.objects.store import load_container
    from hoc_pipeline.rendering.frames import render_frames
    from hoc_pipeline.sampling.cast import Cast

    (name,), photo = job.names(backgrounds), load_background(job.path(backgrounds))
    surface, rig = load_surface(job.path(surfaces)), load_light_rig(job.path(lights))
    cast = Cast(load_container(job.path(objects)), load_grasps(job.path(grasps)).grasps, job.values.get("seed", 0))
    backdrop = Backdrop(photo.rgb, photo.depth_m, surface.ignore_mask, photo.camera, photo.synthetic)
    foregrounds = render_frames(photo, surface, rig, cast, scenes, job.params.render, job.device_index)
    frames = (labelled_frame(*pair, cast, name, backdrop, surface) for pair in zip(scenes, foregrounds, strict=True))
    write_shard(job.out, frames, job.fingerprint)


def frames_preview(workspace: Workspace, manifest: "Manifest") -> Preview:
    import pyarrow as pa

    from hoc_pipeline.dataset.reader import Dataset

    frames = Dataset(workspace, manifest.with_splits(pa.nulls(len(manifest.table), pa.string())))
    return Preview("Frames drawn at random, as background/object/grasp/number.", named_sheet(some_frames(frames)))


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from hoc_pipeline.dataset.manifest import BackdropFiles, gather_manifest

    background = names[0].split("/")[0]
    photo = BackdropFiles(workspace.path("backgrounds", background).relative_to(workspace.root).as_posix(), None)
    shards = [workspace.path("renders", name) for name in evenly_spaced(names)]
    return frames_preview(workspace, gather_manifest(workspace.root, shards, {background: photo}))


renders = Stage(
    name="renders",
    asset="render_shards",
    description="Rendered and labelled frames: one Parquet file, and one Dask task, per background and object.",
    group="dataset",
    target="dataset",
    per=SHARD,
    needs=[backgrounds, surfaces, lights, objects, grasps, poses],
    params=["render", "seed"],
    narrow=_params_of_shard,
    make=make_shard,
    preview=_preview,
    version=3,
    valid_since=1,
    on_workers=True,
    seconds=0.4,
    work=Inventory.frames_in,
    work_unit="frame",
)
