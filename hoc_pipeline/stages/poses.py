"""The scenes of one background and one object."""

from collections import Counter

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.backgrounds.surface import load_surface
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.hands.store import load_grasps
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.sampling.poses import sample_scenes
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.store import save_scenes
from hoc_pipeline.stages.job import Job, Summary


def make_poses(job: Job) -> Summary:
    workspace, params = job.workspace, job.params
    background, name = job.unit.name.split("/")
    camera = load_background(workspace.path("backgrounds", background)).camera
    room = Room(camera, load_surface(workspace.path("surfaces", background)), params.poses.max_distance_m)
    if not room.has_spots:
        raise HocError(
            f"Background {background!r} has no free surface within {params.poses.max_distance_m} m of the camera. "
            "Raise poses.max_distance_m, mark the surface in surface.png, or remove the photo."
        )
    container, grasps = load_container(workspace.path("objects", name)), load_grasps(workspace.path("grasps", name))
    sampled = sample_scenes(room, background, container, grasps.grasps, params.poses, params.seed, job.unit.subject)
    save_scenes(sampled.scenes, job.out)
    notes = [f"no room, so no frames, for: {', '.join(sampled.no_room)}"] if sampled.no_room else []
    by_grasp = dict(Counter(scene.grasp or ON_TABLE for scene in sampled.scenes))
    return {"frames": len(sampled.scenes), "by_grasp": by_grasp, "no_room": sampled.no_room, "notes": notes}
