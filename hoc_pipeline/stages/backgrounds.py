"""A background's photo."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import stored_preview
from hoc_pipeline.graph.stage import BACKGROUND, Found, Source, Stage, Summary

if TYPE_CHECKING:
    from hoc_pipeline.backgrounds.background import Background


def _find_photo(inventory: Inventory, name: str) -> Found:
    if (photo := inventory.photos.get(name)) is None:
        return Found()
    paths = photo.rgb, photo.depth, photo.camera, photo.surface, photo.ignore
    return Found(replace(photo, lights=None), {path.name: path for path in paths if path}, problems=photo.problems)


PHOTOS = Source(
    "photos", "Your RGB-D photos, under inputs/backgrounds/, with cameras and masks.", _find_photo, version=2
)


def _seed_only_for_starters(inventory: Inventory, name: str, values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key != "seed" or name not in inventory.photos}


def make_background(job: Job) -> Summary:
    from hoc_pipeline.backgrounds.background import save_background
    from hoc_pipeline.backgrounds.intake import read_photo

    files = job.read(PHOTOS)
    background = _starter(job) if files is None else read_photo(files, job.params.backgrounds.long_side)
    save_background(background, job.out)
    job.write_preview(background.rgb)
    return {
        "synthetic": background.synthetic,
        "width": background.camera.width,
        "height": background.camera.height,
        "share_with_depth": round(float((background.depth_m > 0).mean()), 3),
    }


def _starter(job: Job) -> "Background":
    """Rendered as a user's photo folder, and taken in as one."""
    from hoc_pipeline.backgrounds.intake import read_photo
    from hoc_pipeline.rendering.starter import render_starter

    long_side = job.params.backgrounds.long_side
    with tempfile.TemporaryDirectory(dir=job.out) as scratch:
        folder = Path(scratch)
        render_starter(job.name, job.params.seed, long_side, folder)
        shutil.move(folder / "truth.json", job.out)
        return read_photo(replace(photo_in(folder), name=job.name), long_side, synthetic=True)


backgrounds = Stage(
    name="backgrounds",
    asset="backgrounds",
    description="One RGB-D photo, undistorted and at the working size: your own, or a synthetic starter scene.",
    group="scenes",
    target="dataset",
    per=BACKGROUND,
    reads=[PHOTOS],
    params=["seed", "backgrounds.long_side"],
    narrow=_seed_only_for_starters,
    make=make_background,
    preview=stored_preview("backgrounds", "The photo, undistorted and at the working size."),
    version=2,
    valid_since=1,
    on_workers=True,
    seconds=4,
)
