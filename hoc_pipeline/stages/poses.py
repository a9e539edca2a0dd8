"""The scenes of one background and one object."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import SHOWN, Preview, evenly_spaced
from hoc_pipeline.graph.stage import SHARD, Found, Source, Stage, Summary
from hoc_pipeline.pictures.drawing import category_color, draw_pose
from hoc_pipeline.sampling.pool import companion_categories
from hoc_pipeline.stages.backgrounds import backgrounds
from hoc_pipeline.stages.grasp_quality import grasp_quality
from hoc_pipeline.stages.grasps import grasps
from hoc_pipeline.stages.objects import objects
from hoc_pipeline.stages.surfaces import surfaces
from hoc_pipeline.storage.files import read_json
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace


def _find_splits(inventory: Inventory, name: str) -> Found:
    """For a whole dataset, each shard's splits. For one shard, its split, if that decides its companions."""
    if not name:
        return Found(inventory.shards, facts={"splits.yaml": digest(sorted(inventory.pair_splits.items()))})
    split = inventory.shards[name][0]
    return Found(split, facts={"its split": split}) if inventory.params.scene.companions else Found("train")


SPLITS_FILE = Source(
    "splits_file", "splits.yaml: the objects and backgrounds kept from training.", _find_splits, ["splits.yaml"]
)


def _params_of_shard(inventory: Inventory, name: str, values: dict[str, Any]) -> dict[str, Any]:
    """Validation and test frames are the same in every generation. Of the categories, only companions' matter."""
    read = dict(values)
    categories = read.pop("objects.categories")
    if values["scene.companions"]:
        read["objects.categories"] = list(companion_categories(categories))
    return read if inventory.shards[name] == ["train"] else read | {"generation": 0}


def make_poses(job: Job) -> Summary:
    from hoc_pipeline.backgrounds.background import load_background
    from hoc_pipeline.backgrounds.surface import load_surface
    from hoc_pipeline.hands.store import load_grasps
    from hoc_pipeline.objects.store import load_container
    from hoc_pipeline.sampling.poses import Recipe, sample_shard
    from hoc_pipeline.sampling.room import Room
    from hoc_pipeline.sampling.store import save_scenes

    params, (background,) = job.params, job.names(backgrounds)
    camera = load_background(job.path(backgrounds)).camera
    room = Room(camera, load_surface(job.path(surfaces)), params.poses.max_distance_m)
    if not room.has_spots:
        raise HocError(
            f"Background {background!r} has no free surface within {params.poses.max_distance_m} m of the camera. "
            "Raise poses.max_distance_m, mark the surface in surface.png, or remove the photo."
        )
    container, grasp_set = load_container(job.path(objects)), load_grasps(job.path(grasps))
    categories = tuple(params.objects.categories) if params.scene.companions else ()
    recipe = Recipe(params.poses, params.scene, params.seed, params.generation, job.read(SPLITS_FILE), categories)
    sampled = sample_shard(room, background, container, grasp_set.grasps, recipe)
    save_scenes(sampled.scenes, job.out)
    notes = [f"no room, so no frames, for: {', '.join(sampled.no_room)}"] if sampled.no_room else []
    by_grasp = dict(Counter(scene.main.grasp or ON_TABLE for scene in sampled.scenes))
    return {"frames": len(sampled.scenes), "by_grasp": by_grasp, "no_room": sampled.no_room, "notes": notes}


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from hoc_pipeline.backgrounds.background import load_background
    from hoc_pipeline.sampling.store import load_scenes

    background = load_background(workspace.path("backgrounds", names[0].split("/")[0]))
    rgb = background.rgb.copy()
    for index, name in enumerate(evenly_spaced(names)):
        about = read_json(workspace.path("objects", name.split("/")[1]) / "object.json")
        if scenes := load_scenes(workspace.path("poses", name)):
            pose = scenes[index * len(scenes) // SHOWN].main.camera_from_object
            draw_pose(rgb, background.camera, pose, np.array(about["size"]), category_color(about["category"]))
    return Preview("One pose each of some main containers, coloured by category. Axes: x red, y green, z blue.", rgb)


poses = Stage(
    name="poses",
    asset="sampled_poses",
    description="One row per frame: where its people and containers are, clear of the scene and in view.",
    group="dataset",
    target="dataset",
    per=SHARD,
    needs=[backgrounds, surfaces, objects, grasps],
    after=[grasp_quality],
    reads=[SPLITS_FILE],
    params=["seed", "generation", "poses", "scene", "objects.categories"],
    narrow=_params_of_shard,
    make=make_poses,
    preview=_preview,
    version=4,  # scenes only name their companions, so a change to a generator of containers or things raises it too
    valid_since=1,
    on_workers=True,
    seconds=0.04,
    work=Inventory.frames_in,
    work_unit="frame",
)
