"""How near the estimated light rig comes to the truth on starter scenes.

python -m benchmarks.lights CACHE_FOLDER [--seed 100] [--scenes 40]
"""

import time
from pathlib import Path

import click
import numpy as np

from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.light_rig import LUMINANCE
from hoc_pipeline.backgrounds.lighting import light_rig
from hoc_pipeline.backgrounds.surface_search import find_surface
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.rendering.starter import render_starter
from hoc_pipeline.storage.files import read_json, replacing

LONG_SIDE = 640


def angle_deg(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.degrees(np.arccos(np.clip(normalized(np.asarray(a)) @ normalized(np.asarray(b)), -1, 1))))


def measure(folder: Path) -> dict[str, float]:
    truth = read_json(folder / "truth.json")
    background = read_photo(photo_in(folder), LONG_SIDE, synthetic=True)
    surface = find_surface(background)
    start = time.process_time()
    rig = light_rig(background, surface, None)
    seconds = time.process_time() - start

    sun = rig.lights[0]
    towards = -np.array(sun.direction)
    white = np.add(rig.ambient, np.multiply(sun.color, sun.strength * (towards @ surface.normal) / np.pi))
    return {
        "main light, degrees": angle_deg(towards, truth["towards_main_light"]),
        "  always from above": angle_deg(truth["normal"], truth["towards_main_light"]),
        "tint, degrees in RGB": angle_deg(white, truth["tint"]),
        "  always neutral": angle_deg(np.ones(3), truth["tint"]),
        "  the photo's mean colour": angle_deg(linear_from_srgb(background.rgb).mean(axis=(0, 1)), truth["tint"]),
        "exposure, stops": abs(np.log2(white @ LUMINANCE / truth["white"])),
        "  always 1": abs(np.log2(truth["white"])),
        "blur, pixels": abs(rig.blur_px - truth["blur_px"]),
        "grain, 8-bit levels": 255 * abs(rig.grain - truth["grain"]),
        "camera height, mm": 1000 * abs(surface.camera_height_m - truth["camera_height_m"]),
        "CPU seconds for the rig": seconds,
    }


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", default=100, help="The estimate was tuned on seeds 0, 1 and 2.")
@click.option("--scenes", default=40, type=click.IntRange(min=1))
def main(cache: Path, seed: int, scenes: int) -> None:
    rows, render_seconds = [], []
    for number in range(scenes):
        folder = cache / f"seed_{seed}" / f"starter_{number:02d}"
        if not folder.exists():
            start = time.process_time()
            with replacing(folder) as partial:
                partial.mkdir()
                render_starter(folder.name, seed, LONG_SIDE, partial)
            render_seconds.append(time.process_time() - start)
        rows.append(measure(folder))
    print(f"{f'Errors on {scenes} scenes of seed {seed}':<34}{'median':>8}{'mean':>8}{'90%':>8}{'worst':>8}")
    for name in rows[0]:
        values = np.array([row[name] for row in rows])
        figures = (np.median(values), values.mean(), np.percentile(values, 90), values.max())
        print(f"{name:<34}" + "".join(f"{figure:8.2f}" for figure in figures))
    if render_seconds:
        print(f"Rendering took {np.mean(render_seconds):.1f} CPU seconds a scene.")


if __name__ == "__main__":
    main()
