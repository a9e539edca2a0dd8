"""What a dressed person costs, and whether their holding arm keeps out of the container.

python -m benchmarks.people --count 400 --sheet people.png
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import invert_pose
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.hands.solid import Solid
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.preview import preview_parts
from hoc_pipeline.people.builds import builds_for, load_builds
from hoc_pipeline.people.figure import dress_person
from hoc_pipeline.people.holding import grasp_from_wrist, grasp_side
from hoc_pipeline.people.meshing import placed
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES, HIGHEST_RAD, LOWEST_RAD, SIDES
from hoc_pipeline.pictures.drawing import contact_sheet
from hoc_pipeline.pictures.images import write_image

PER_CATEGORY = 2
ON_SHEET = 24


def holder(grasp: Grasp, seed: int) -> Person:
    """Someone standing with a bent arm, twisted by any amount, in the grasp's frame."""
    rng, side = derive_rng("holder", seed), grasp_side(grasp)
    build, angles = int(rng.choice(builds_for(grasp.arm))), np.zeros((len(BONES), 3))
    angles[[BONES[f"{either}_upper_arm"] for either in SIDES], 1] = np.array([1, -1]) * load_builds()[build].hang_rad
    forearm = BONES[f"{side}_forearm"]
    angles[forearm] = rng.uniform(0.6, 1.7), 0, rng.uniform(LOWEST_RAD[forearm, 2], HIGHEST_RAD[forearm, 2])
    person = Person(build, seed, np.eye(4), angles)
    return replace(person, camera_from_body=grasp_from_wrist(grasp) @ invert_pose(person.bones[BONES[f"{side}_hand"]]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=400, help="people to time, after as many to warm up")
    parser.add_argument("--sheet", type=Path, help="where to write a picture of some of them")
    args = parser.parse_args()
    held = []
    for category in BUILT_IN:
        for number in range(PER_CATEGORY):
            container = generate_container(f"gen_{category}_{number:02d}", category, 0)
            solid = Solid(*merged_triangles(container.parts))
            held += [(container, solid, grasp) for grasp in fit_grasps(container, 0).grasps.values()]

    seconds, triangles, sunk_mm, views = [], [], [], []
    for seed in range(2 * args.count):
        container, solid, grasp = held[seed % len(held)]
        person = holder(grasp, seed)
        start = time.process_time()
        figure = dress_person(person, [(grasp, np.eye(4))])
        seconds.append(time.process_time() - start)
        triangles.append(sum(len(part.faces) for part in figure.holding + figure.body))
        # The forearm and sleeve alone: the fingers are the grasp's, which has its own test.
        points = merged_triangles(figure.holding)[0]
        points = points[(points - grasp.joints[0]) @ grasp.forearm < -0.03]
        sunk_mm.append(1000 * solid.distances(points)[solid.encloses(points)].max(initial=0))
        if args.sheet and seed < ON_SHEET:
            upright = invert_pose(person.camera_from_body)
            parts = [placed(part, upright) for part in figure.holding + figure.body + container.parts]
            views.append(preview_parts(parts, 320, 70, 8))
    cold_ms, warm_ms = 1000 * np.reshape(seconds, (2, -1)).mean(axis=1)
    print(f"CPU ms a person: {cold_ms:.1f} for the first {args.count}, then {warm_ms:.1f}")
    print("Triangles: min {:.0f}, median {:.0f}, max {:.0f}".format(*np.percentile(triangles, (0, 50, 100))))
    print(
        f"Forearm or sleeve in the container, {len(held)} grasps: {np.count_nonzero(sunk_mm)} of {len(sunk_mm)} people"
    )
    print(f"Deepest: {max(sunk_mm):.1f} mm")
    if args.sheet:
        write_image(args.sheet, contact_sheet(views, 6, (320, 320)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
