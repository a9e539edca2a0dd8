"""One clip: a handover of a test object, sampled and rendered."""

from functools import lru_cache
from typing import Any

from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Grain, Stage, Summary
from hoc_pipeline.sampling.pool import companion_categories
from hoc_pipeline.stages.backgrounds import backgrounds
from hoc_pipeline.stages.grasp_quality import grasp_quality
from hoc_pipeline.stages.grasps import grasps
from hoc_pipeline.stages.lights import lights
from hoc_pipeline.stages.objects import objects
from hoc_pipeline.stages.renders import render_shard
from hoc_pipeline.stages.surfaces import surfaces

_TYPICAL_S = 6


def wanted_clips(inventory: Inventory) -> int:
    """Imported frames come with no meshes to hand over."""
    return inventory.params.clips.count if inventory.rendered else 0


def planned_clip_frames(inventory: Inventory, name: str) -> int:
    """A guess, for one clip or for all."""
    return round(_TYPICAL_S * inventory.params.clips.fps * (1 if name else wanted_clips(inventory)))


@lru_cache(maxsize=1)
def clip_names(inventory: Inventory) -> list[str]:
    """Each number takes the test shard that ranks first for it, so another photo or clip moves few others or none."""
    if not (count := wanted_clips(inventory)):
        return []
    seed, by_object = inventory.params.seed, dict[str, list[str]]()
    # With a limit on an object's backgrounds, its first ones, so that raising the limit moves no clip.
    for background, name in inventory.pairs(1 if inventory.params.backgrounds.per_object else None):
        if inventory.pair_splits[background, name] == ["test"]:
            by_object.setdefault(name, []).append(background)
    names = []
    for number in range(count if by_object else 0):
        _, name = min((derive_seed(seed, "clip object", number, it), it) for it in by_object)
        _, background = min((derive_seed(seed, "clip background", number, it), it) for it in by_object[name])
        names.append(f"{number:03d}/{background}/{name}")
    return names


def _params_of_clip(inventory: Inventory, name: str, values: dict[str, Any]) -> dict[str, Any]:
    """Of the categories, only companions' matter."""
    categories = companion_categories(values["objects.categories"]) if values["scene.companions"] else ()
    return values | {"objects.categories": list(categories)}


def make_clip(job: Job) -> Summary:
    from hoc_pipeline.backgrounds.background import load_background
    from hoc_pipeline.backgrounds.surface import load_surface
    from hoc_pipeline.hands.store import load_grasps
    from hoc_pipeline.objects.store import load_container
    from hoc_pipeline.sampling.clips import GAPS, ClipRecipe, sample_clip
    from hoc_pipeline.sampling.room import Room

    params, gap = job.params, GAPS[int(job.name.split("/")[0]) % len(GAPS)]
    camera = load_background(job.path(backgrounds)).camera
    room = Room(camera, load_surface(job.path(surfaces)), params.poses.max_distance_m)
    recipe = ClipRecipe(params.seed, params.clips.fps, gap, params.scene.companions, tuple(params.objects.categories))
    container = load_container(job.path(objects))
    clip = sample_clip(room, job.name, container, load_grasps(job.path(grasps)).grasps, recipe)
    render_shard(job, clip.scenes)
    notes = [] if clip.from_table else ["no hand could take it from the table, so it is held throughout"]
    notes = notes if clip.scenes else ["no room for a handover, so no frames"]
    return {"frames": len(clip.scenes), "category": container.category, "gap": clip.gap, "notes": notes}


clips = Stage(
    name="clips",
    asset="clip_shards",
    description="One Parquet file for each clip: a person takes a test object, offers it and puts it down.",
    group="dataset",
    target="dataset",
    per=Grain(("clip", "background", "object"), clip_names, ["clips.count", "split"]),
    needs=[backgrounds, surfaces, lights, objects, grasps],
    after=[grasp_quality],
    params=["seed", "clips.fps", "poses.max_distance_m", "scene.companions", "objects.categories", "render"],
    narrow=_params_of_clip,
    make=make_clip,
    version=3,
    valid_since=1,
    on_workers=True,
    seconds=0.6,
    work=planned_clip_frames,
    work_unit="frame",
)
