"""How many grasps are found, how well they hold and what they cost.

python -m benchmarks.grasps --seeds 0 1 2 3 --objects WORKSPACE/inputs/objects
"""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.hands.grasp import GraspSet
from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.hands.limits import MAX_PENETRATION_MM
from hoc_pipeline.hands.preview import preview_grasps
from hoc_pipeline.hands.quality import depth_in_skin_m
from hoc_pipeline.hands.solid import Solid
from hoc_pipeline.hands.wardrobe import dress
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.discovery import find_objects, generated_names
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.intake import read_container
from hoc_pipeline.pictures.drawing import contact_sheet
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.rendering.mesh_import import convert_with_blender

PER_CATEGORY = 16
FRAMES_PER_GRASP = 5


def drawn_penetrations_mm(container: Container, grasp_set: GraspSet) -> list[float]:
    """Each grasp as a frame shows it: dressed, at a turn that it is free to take, and with the container's filling."""
    filled = Solid(*merged_triangles(container.parts_at(np.array([0, 0, 1.0]))))
    hollow = Solid(*merged_triangles(container.parts + container.dry_filling), filled=False)
    rng = derive_rng("turns", container.name)
    depths_m = []
    for name, grasp in grasp_set.grasps.items():
        solid = hollow if grasp_set.styles[name] in ("rim", "cradle") else filled
        turn = rotation_about(2, {"none": 0, "half": np.pi, "any": rng.uniform(0, 2 * np.pi)}[grasp.free_turn])
        drawn = merged_triangles(dress(grasp, int(rng.integers(1 << 30))).parts)[0] @ turn.T
        sunk_m = solid.distances(drawn)[solid.encloses(drawn)].max(initial=0)
        depths_m.append(max(sunk_m, depth_in_skin_m(grasp.vertices @ turn.T, grasp.faces, solid)))
    return [1000 * depth_m for depth_m in depths_m]


def report(title: str, containers: Sequence[Container], seed: int, sheets: Path | None) -> None:
    start = time.process_time()
    sets = [fit_grasps(container, seed) for container in containers]
    seconds = time.process_time() - start
    pairs = list(zip(containers, sets, strict=True))
    grasps = [grasp for found in sets for grasp in found.grasps.values()]
    measures = [measure for found in sets for measure in found.measures.values()]
    start = time.process_time()
    for grasp in grasps:
        for frame in range(FRAMES_PER_GRASP):
            dress(grasp, frame)
    dress_ms = 1000 * (time.process_time() - start) / len(grasps) / FRAMES_PER_GRASP
    drawn_mm = np.concatenate([drawn_penetrations_mm(*pair) for pair in pairs])

    def spread(values: Sequence[float | None]) -> str:
        return "min {:.2f}, median {:.2f}, max {:.2f}".format(*np.percentile(np.array(values, float), (0, 50, 100)))

    def tally(values: Sequence[object]) -> str:
        return ", ".join(f"{value}: {count}" for value, count in sorted(Counter(map(str, values)).items()))

    print(f"{title}: {len(grasps)} of {6 * len(sets)} grasps")
    print(f"  CPU s per right-hand grasp, with its left and every check: {seconds / (3 * len(sets)):.3f}")
    print(f"  CPU ms to dress: {dress_ms:.2f}")
    print(f"  penetration, mm: {spread([measure.penetration_mm for measure in measures])}")
    print(f"  as drawn and turned: max {drawn_mm.max():.2f}, {(drawn_mm > MAX_PENETRATION_MM).sum()} over the limit")
    print(f"  opposition, degrees: {spread([measure.opposition_deg for measure in measures])}")
    print(f"  forearm slope, degrees: {spread([np.degrees(np.arcsin(grasp.forearm[2])) for grasp in grasps])}")
    styles = [f"{name.partition('_')[2]} {style}" for found in sets for name, style in found.styles.items()]
    print(f"  styles: {tally(styles)}")
    print(f"  arms: {tally([grasp.arm for grasp in grasps])}")
    print(f"  free turns: {tally([grasp.free_turn for grasp in grasps])}")
    for container, found in pairs:
        for name, reason in found.failed.items():
            print(f"  {container.name} {name}: {reason}")
    if sheets:
        sheets.mkdir(parents=True, exist_ok=True)
        strips = [preview_grasps(*pair) for pair in pairs]
        height, width = strips[0].shape[:2]
        write_image(sheets / f"{title}.jpg".replace(" ", "_"), contact_sheet(strips, 2, (width, height)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0], help="each gives 16 containers a category")
    parser.add_argument("--categories", nargs="+", default=PAPER_CATEGORIES)
    parser.add_argument("--objects", type=Path, nargs="*", default=[], help="folders laid out as inputs/objects")
    parser.add_argument("--sheets", type=Path, help="a folder for pictures of every grasp")
    arguments = parser.parse_args()
    threadpool_limits(1)
    for seed in arguments.seeds:
        names = generated_names(PER_CATEGORY, arguments.categories)
        containers = [generate_container(name, category, seed) for name, category in names.items()]
        report(f"seed {seed}", containers, seed, arguments.sheets)
    for number, folder in enumerate(arguments.objects):
        containers = [read_container(files, 0, convert_with_blender) for files in find_objects(folder).values()]
        report(f"folder {number}", containers, 0, arguments.sheets)


if __name__ == "__main__":
    main()
