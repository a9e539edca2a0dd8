"""A background's photo, surface and lights."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from hoc_pipeline.backgrounds.background import Background, load_background, save_background
from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.light_preview import preview_lights
from hoc_pipeline.backgrounds.light_rig import save_light_rig
from hoc_pipeline.backgrounds.lighting import light_rig
from hoc_pipeline.backgrounds.preview import preview_surface
from hoc_pipeline.backgrounds.surface import load_surface, save_surface
from hoc_pipeline.backgrounds.surface_search import find_surface
from hoc_pipeline.stages.job import Job, Summary


def make_background(job: Job) -> Summary:
    files = job.unit.subject
    background = _starter(job) if files is None else read_photo(files, job.params.backgrounds.long_side)
    save_background(background, job.out)
    job.write_preview(background.rgb)
    return {
        "synthetic": background.synthetic,
        "width": background.camera.width,
        "height": background.camera.height,
        "share_with_depth": round(float((background.depth_m > 0).mean()), 3),
    }


def make_surface(job: Job) -> Summary:
    background = load_background(job.workspace.path("backgrounds", job.unit.name))
    surface = find_surface(background)
    save_surface(surface, job.out)
    job.write_preview(preview_surface(background, surface))
    return {
        "camera_height_m": round(float(surface.camera_height_m), 3),
        "normal": surface.normal.round(4).tolist(),
        "share_free": round(float(surface.free_mask.mean()), 3),
        "share_ignored": round(float(surface.ignore_mask.mean()), 3),
        "from_user_mask": background.surface_mask is not None,
    }


def make_lights(job: Job) -> Summary:
    background = load_background(job.workspace.path("backgrounds", job.unit.name))
    rig = light_rig(background, load_surface(job.workspace.path("surfaces", job.unit.name)), job.unit.subject)
    save_light_rig(rig, job.out)
    job.write_preview(preview_lights(background, rig))
    return {"estimated": rig.estimated, "lights": len(rig.lights)}


def _starter(job: Job) -> Background:
    """Rendered as a user's photo folder, and taken in as one."""
    from hoc_pipeline.rendering.starter import render_starter

    name, long_side = job.unit.name, job.params.backgrounds.long_side
    with tempfile.TemporaryDirectory(dir=job.out) as scratch:
        folder = Path(scratch)
        render_starter(name, job.params.seed, long_side, folder)
        shutil.move(folder / "truth.json", job.out)
        return read_photo(replace(photo_in(folder), name=name), long_side, synthetic=True)
