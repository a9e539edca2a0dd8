"""One shard."""

import numpy as np

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.backgrounds.light_rig import load_light_rig
from hoc_pipeline.backgrounds.surface import Surface, load_surface
from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.dataset.shards import Placement, write_shard
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.hands.store import load_grasps
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.rendering.foreground import Foreground
from hoc_pipeline.rendering.frames import render_frames
from hoc_pipeline.sampling.scene import Scene
from hoc_pipeline.sampling.store import load_scenes
from hoc_pipeline.stages.job import Job, Summary

_NO_HAND = np.full((21, 3), np.nan)


def make_shard(job: Job) -> Summary:
    path = job.workspace.path
    background_name, name = job.unit.name.split("/")
    background = load_background(path("backgrounds", background_name))
    surface, rig = load_surface(path("surfaces", background_name)), load_light_rig(path("lights", background_name))
    container, grasps = load_container(path("objects", name)), load_grasps(path("grasps", name)).grasps
    scenes = load_scenes(path("poses", job.unit.name))
    backdrop = Backdrop(
        background.rgb, background.depth_m, surface.ignore_mask, background.camera, background.synthetic
    )

    def labelled(scene: Scene, foreground: Foreground) -> tuple[Frame, Placement]:
        joints = _NO_HAND if scene.grasp is None else grasps[scene.grasp].joints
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

    foregrounds = render_frames(
        background, surface, rig, container, grasps, scenes, job.params.render, job.device_index
    )
    write_shard(job.out, (labelled(*pair) for pair in zip(scenes, foregrounds, strict=True)), job.unit.fingerprint)
    return {"frames": len(scenes)}


def _placement(scene: Scene, height_m: float, surface: Surface) -> Placement:
    axis, centre = scene.camera_from_object[:3, 2], scene.camera_from_object[:3, 3]
    return Placement(
        tilt_deg=float(np.degrees(np.arccos(np.clip(axis @ surface.normal, -1, 1)))),
        height_m=float(surface.height_of(centre - axis * height_m / 2)),
        flipped=bool(scene.turn_rad == np.pi),
    )
