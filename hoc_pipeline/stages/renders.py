"""One shard of rendered frames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview, named_sheet, some_frames, spread
from hoc_pipeline.graph.stage import SHARD, Stage, Summary
from hoc_pipeline.stages.backgrounds import backgrounds
from hoc_pipeline.stages.grasps import grasps
from hoc_pipeline.stages.lights import lights
from hoc_pipeline.stages.objects import objects
from hoc_pipeline.stages.poses import poses
from hoc_pipeline.stages.surfaces import surfaces
from hoc_pipeline.storage.workspace import Workspace

if TYPE_CHECKING:
    from hoc_pipeline.backgrounds.surface import Surface
    from hoc_pipeline.dataset.manifest import Manifest
    from hoc_pipeline.dataset.shards import Placement
    from hoc_pipeline.sampling.scene import Scene

_NO_HAND = np.full((21, 3), np.nan)


def make_shard(job: Job) -> Summary:
    from hoc_pipeline.backgrounds.background import load_background
    from hoc_pipeline.backgrounds.light_rig import load_light_rig
    from hoc_pipeline.backgrounds.surface import load_surface
    from hoc_pipeline.dataset.frame import Backdrop, Frame
    from hoc_pipeline.dataset.shards import Placement, write_shard
    from hoc_pipeline.geometry.pose import transform_points
    from hoc_pipeline.hands.store import load_grasps
    from hoc_pipeline.objects.store import load_container
    from hoc_pipeline.rendering.foreground import Foreground
    from hoc_pipeline.rendering.frames import render_frames
    from hoc_pipeline.sampling.store import load_scenes

    background_name, name = job.name.split("/")
    background = load_background(job.path(backgrounds))
    surface, rig = load_surface(job.path(surfaces)), load_light_rig(job.path(lights))
    container, held = load_container(job.path(objects)), load_grasps(job.path(grasps)).grasps
    scenes = load_scenes(job.path(poses))
    backdrop = Backdrop(
        background.rgb, background.depth_m, surface.ignore_mask, background.camera, background.synthetic
    )

    def labelled(scene: "Scene", foreground: Foreground) -> tuple[Frame, Placement]:
        joints = _NO_HAND if scene.grasp is None else held[scene.grasp].joints
        amodal_px = np.count_nonzero(foreground.object_depth_m)
        frame = Frame(
            id=scene.id,
            split="train",  # not stored
            category=container.category,
            background=background_name,
            object=name,
            grasp=scene.grasp,
            rotation=scene.camera_from_object[:3, :3],
            translation=scene.camera_from_object[:3, 3],
            size=container.size.astype(float),
            symmetry_deg=container.symmetry_deg,
            transparent=container.transparent,
            hand_joints=transform_points(scene.camera_from_grasp, joints),
            occlusion=1 - np.count_nonzero(foreground.object_mask) / max(amodal_px, 1),
            backdrop=backdrop,
            foreground=foreground,
        )
        return frame, _placement(scene, container.size[2], surface)

    foregrounds = render_frames(background, surface, rig, container, held, scenes, job.params.render, job.device_index)
    write_shard(job.out, (labelled(*pair) for pair in zip(scenes, foregrounds, strict=True)), job.fingerprint)
    return {"frames": len(scenes)}


def _placement(scene: "Scene", height_m: float, surface: "Surface") -> "Placement":
    from hoc_pipeline.dataset.shards import Placement

    axis, centre = scene.camera_from_object[:3, 2], scene.camera_from_object[:3, 3]
    return Placement(
        tilt_deg=float(np.degrees(np.arccos(np.clip(axis @ surface.normal, -1, 1)))),
        height_m=float(surface.height_of(centre - axis * height_m / 2)),
        flipped=bool(scene.turn_rad == np.pi),
    )


def frames_preview(workspace: Workspace, manifest: "Manifest") -> Preview:
    import pyarrow as pa

    from hoc_pipeline.dataset.reader import Dataset

    frames = Dataset(workspace, manifest.with_splits(pa.nulls(len(manifest.table), pa.string())))
    return Preview("Frames drawn at random, as background/object/grasp/number.", named_sheet(some_frames(frames)))


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from hoc_pipeline.dataset.manifest import BackdropFiles, gather_manifest

    background = names[0].split("/")[0]
    photo = BackdropFiles(workspace.path("backgrounds", background).relative_to(workspace.root).as_posix(), None)
    shards = [workspace.path("renders", name) for name in spread(names)]
    return frames_preview(workspace, gather_manifest(workspace.root, shards, {background: photo}))


renders = Stage(
    name="renders",
    asset="render_shards",
    description="Rendered and labelled frames: one Parquet file, and one Dask task, per background and object.",
    group="dataset",
    target="dataset",
    per=SHARD,
    needs=[backgrounds, surfaces, lights, objects, grasps, poses],
    params=["render"],
    make=make_shard,
    preview=_preview,
    version=2,
    valid_since=1,
    on_workers=True,
    seconds=0.3,
    work=Inventory.frames_in,
    work_unit="frame",
)
