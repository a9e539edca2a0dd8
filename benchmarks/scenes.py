"""What the sampler gives and costs, on the photos and objects of a built workspace. See docs/scenes.md.

python -m benchmarks.scenes WORKSPACE --seed 7
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.backgrounds.surface import load_surface
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.hands.store import load_grasps
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES
from hoc_pipeline.sampling.params import PoseParams, SceneParams
from hoc_pipeline.sampling.poses import Recipe, sample_shard
from hoc_pipeline.sampling.proposals import NEAR_UPRIGHT_DEG
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.scene import Scene

SCENES = (SceneParams(), SceneParams(people="body"), SceneParams(people="body", companions=3))
COLUMNS = ("Scene", "Frames", "Given up", "CPU ms", "Held upright", "Head in view", "People", "Companions", "Things")


def counted(room: Room, scene: Scene) -> Counter[str]:
    heads_m = [person.bones[BONES["head"], :3, 3] for person in scene.people if isinstance(person, Person)]
    upright = scene.main.camera_from_object[:3, 2] @ room.surface.normal > np.cos(np.radians(NEAR_UPRIGHT_DEG))
    return Counter(
        frames=1,
        held=scene.main.hold is not None,
        upright=scene.main.hold is not None and bool(upright),
        head=bool(room.pixels_of(np.reshape(heads_m, (-1, 3)))[1].any()),
        people=len(scene.people),
        companions=len(scene.containers) - 1,
        things=len(scene.things),
    )


def row(data: Path, pairs: Iterable[tuple[str, str]], recipe: Recipe) -> list[str]:
    counts: Counter[str] = Counter()
    seconds = 0.0
    for background, name in pairs:
        camera = load_background(data / "backgrounds" / background).camera
        surface = load_surface(data / "surfaces" / background)
        container, grasps = load_container(data / "objects" / name), load_grasps(data / "grasps" / name).grasps
        start = time.process_time()
        room = Room(camera, surface, recipe.poses.max_distance_m)
        sampled = sample_shard(room, background, container, grasps, recipe)
        seconds += time.process_time() - start
        counts["lost"] += len(sampled.no_room)
        for scene in sampled.scenes:
            counts.update(counted(room, scene))
    frames = counts["frames"]
    return [
        f"`{recipe.scene.people}`, {recipe.scene.companions} companions",
        *(str(frames), str(counts["lost"]), f"{1000 * seconds / frames:.0f}"),
        *(f"{counts['upright'] / counts['held']:.0%}", f"{counts['head'] / frames:.0%}"),
        *(f"{counts[name] / frames:.1f}" for name in ("people", "companions", "things")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--objects", type=int, default=4, help="for each background")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    data, poses = arguments.workspace / "data", PoseParams(max_distance_m=2.5, max_height_m=0.6)  # the presets'
    backgrounds, objects = (
        sorted(path.name for path in (data / kind).glob("[!.]*/")) for kind in ("surfaces", "grasps")
    )
    pairs = [
        (background, name)
        for background in backgrounds
        for name in derive_rng(arguments.seed, background).permutation(objects)[: arguments.objects].tolist()
    ]
    rows = [row(data, pairs, Recipe(poses, scene, arguments.seed, categories=tuple(BUILT_IN))) for scene in SCENES]
    print("\n".join(f"| {' | '.join(cells)} |" for cells in (COLUMNS, ["---"] * len(COLUMNS), *rows)))


if __name__ == "__main__":
    main()
