"""A finished build beside the BOP preset, on a sample of its own frames. Importing this imports bpy."""

import cProfile
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks import render_recipes as recipes
from benchmarks.render_build import Build
from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.backgrounds.light_rig import load_light_rig
from hoc_pipeline.backgrounds.surface import load_surface
from hoc_pipeline.dataset.codec import encode_foreground
from hoc_pipeline.dataset.frame import Backdrop
from hoc_pipeline.dataset.labelling import labelled_frame
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.hands.store import load_grasps
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.rendering.albedo import crowd_albedo, remodulate
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.compositing import composite_layer
from hoc_pipeline.rendering.frames import render_frames
from hoc_pipeline.rendering.labels import cast_labels
from hoc_pipeline.rendering.matt import MattShader
from hoc_pipeline.rendering.params import RenderParams
from hoc_pipeline.rendering.quality import QUALITIES
from hoc_pipeline.rendering.sensor import sense
from hoc_pipeline.rendering.shadows import ShadowCaster
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.rendering.tracing import traced_colors
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.store import load_scenes
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.storage.workspace import Workspace

RECIPES = {"default": "Ours, `default`", "high": "Ours, `high`", "bop": "BOP preset"}
_STEPS: dict[str, Any] = {
    "Cycles and denoising": traced_colors,
    "sending the scene to Cycles": Stage.show,
    "shading bodies": MattShader.shade,
    "albedo of bodies": crowd_albedo,
    "albedo of objects": remodulate,
    "labels": cast_labels,
    "shadows": ShadowCaster.shade,
    "people and companions' meshes": Poser.pose,
    "sensor depth": sense,
    "blur and grain": composite_layer,
    "checking labels": labelled_frame,
    "encoding": encode_foreground,
}
_REGIONS = ("opaque", "transparent", "bodies")
_PROFILED_SHARDS, _PROFILED_FRAMES = 4, 8
_BOOTSTRAPS = 2000


def report(build: Build, scored: int, timed: int, reference_samples: int, seed: int) -> Iterator[str]:
    """Paragraphs of Markdown, each as soon as it is measured."""
    dataset = open_dataset(build.workspace.root)
    frames = dataset.manifest.to_pandas()
    pixels = frames.background.map(lambda name: np.prod(dataset.backdrop(name).camera.shape))
    container_px = dataset.containers.select(["frame", "visible_px"]).to_pandas().groupby("frame").visible_px.sum()
    foreground = ((container_px[frames.id].to_numpy() + frames.person_px) / pixels).mean()
    near_m, median_m, far_m = frames.distance_m.quantile([0.1, 0.5, 0.9])
    stored = sum(path.stat().st_size for path in (build.workspace.data / "renders").rglob("*.parquet"))
    yield (
        f"{len(frames):,} frames in {build.cpu_s:.0f} CPU s, which is {build.cpu_s / len(frames):.3f} each. "
        f"{frames.transparent.mean():.0%} have a transparent main container. Containers and people are "
        f"{foreground:.1%} of the image on average. Main containers are {median_m:.2f} m away (80% from {near_m:.2f} "
        f"to {far_m:.2f} m). A frame takes {stored / len(frames) / 1000:.1f} KB, and the largest process "
        f"{build.peak_bytes / 1e9:.2f} GB."
    )
    stages = ", ".join(f"{stage} {1000 * s:.1f}" for stage, s in build.preset_cpu_s.items())
    yield f"CPU ms a frame, in the whole preset's proportions: {stages}."

    shuffled = frames.sample(frac=1, random_state=seed % 2**32)
    times = pd.DataFrame(
        _cpu_s(_shot(build.workspace, frame)) for frame in tqdm(list(shuffled[:timed].itertuples()), "Whole frames")
    )
    default_s = sum(build.preset_cpu_s.values())
    cpu_s = {"default": default_s, "high": default_s + (times.high - times.default).mean(), "bop": times.bop.mean()}
    yield (
        f"The BOP preset took {times.bop.min():.1f} to {times.bop.max():.1f} CPU s on {len(times)} frames, and "
        f"{cpu_s['bop']:.2f} on average, with a standard error of {times.bop.sem():.2f}. "
        f"`high` takes {cpu_s['high']:.2f}."
    )
    rng = np.random.default_rng(seed)
    yield _table(pd.DataFrame(_errors(build.workspace, shuffled, scored, reference_samples, rng)), cpu_s, rng)
    steps = _step_shares(build.workspace, shuffled[:_PROFILED_SHARDS], rng)
    yield "Shares of rendering, under a profiler: " + ", ".join(f"{name} {share:.0%}" for name, share in steps.items())


def _shot(workspace: Workspace, frame: Any) -> recipes.Shot:
    path = workspace.path
    scenes = load_scenes(path("poses", f"{frame.background}/{frame.object}"))
    return recipes.Shot(
        load_background(path("backgrounds", frame.background)),
        load_surface(path("surfaces", frame.background)),
        load_light_rig(path("lights", frame.background)),
        Cast(
            load_container(path("objects", frame.object)),
            load_grasps(path("grasps", frame.object)).grasps,
            read_params(workspace).seed,
        ),
        next(scene for scene in scenes if scene.id == frame.id),
    )


def _cpu_s(shot: recipes.Shot) -> dict[str, float]:
    ours = {name: recipes.ours(shot, quality)[1] for name, quality in QUALITIES.items()}
    return ours | {"bop": recipes.bop_preset_cpu_s(shot)}


def _errors(
    workspace: Workspace, frames: pd.DataFrame, scored: int, reference_samples: int, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """Each recipe's squared error on a tile of each region, from the first frames that have that region."""
    regions = _REGIONS if read_params(workspace).scene.people == "body" else _REGIONS[:2]
    wanted = Counter(dict.fromkeys(regions, scored))
    with tqdm(desc="Scored tiles", total=wanted.total()) as bar:
        for frame in frames.itertuples():
            if not +wanted:
                return
            shot = _shot(workspace, frame)
            if not (tiles := [shot.draw_tile(region, rng) for region in shot.regions if wanted[region] > 0]):
                continue
            default, high = recipes.ours(shot, QUALITIES["default"])[0], recipes.ours(shot, QUALITIES["high"], tiles)[0]
            references = recipes.our_references(shot, tiles, reference_samples)
            bop = recipes.bop_preset(shot, tiles, reference_samples)
            for tile, reference, bop_pair in zip(tiles, references, zip(*bop, strict=True), strict=True):
                pairs = {"default": (default, reference), "high": (high, reference), "bop": bop_pair}
                yield {"region": tile.region} | {name: shot.squared_error(*it, tile.mask) for name, it in pairs.items()}
                wanted[tile.region] -= 1
                bar.update()


def _table(errors: pd.DataFrame, cpu_s: dict[str, float], rng: np.random.Generator) -> str:
    """PSNR is that of the mean error over frames, with the middle 90% of its bootstrap."""
    regions = {name: errors[errors.region == name] for name in _REGIONS if (errors.region == name).any()}
    head = ["Recipe", "CPU s a frame", "Speed", *(f"PSNR, {name} ({len(rows)})" for name, rows in regions.items())]
    lines = [head, ["---"] * len(head)]
    for name, label in RECIPES.items():
        lines.append([label, f"{cpu_s[name]:.3f}", f"{cpu_s['bop'] / cpu_s[name]:.1f}x"])
        for rows in regions.values():
            means = rng.choice(rows[name], (_BOOTSTRAPS, len(rows))).mean(axis=1)
            db, low, high = -10 * np.log10([rows[name].mean(), *np.quantile(means, (0.95, 0.05))])
            lines[-1].append(f"{db:.1f} dB ({low:.1f} to {high:.1f})")
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _step_shares(workspace: Workspace, sample: pd.DataFrame, rng: np.random.Generator) -> dict[str, float]:
    """Each step's share of the CPU time, from rendering part of the sampled frames' shards again."""
    profile = cProfile.Profile(time.process_time)
    for frame in sample.itertuples():
        shot, scenes = (
            _shot(workspace, frame),
            load_scenes(workspace.path("poses", f"{frame.background}/{frame.object}")),
        )
        scenes = [scenes[index] for index in rng.permutation(len(scenes))[:_PROFILED_FRAMES]]
        photo, surface = shot.background, shot.surface
        backdrop = Backdrop(photo.rgb, photo.depth_m, surface.ignore_mask, photo.camera, photo.synthetic)
        foregrounds = render_frames(photo, surface, shot.rig, shot.cast, scenes, RenderParams())
        with profile:
            for scene, foreground in zip(scenes, foregrounds, strict=True):
                labelled_frame(scene, foreground, shot.cast, photo.name, backdrop, surface)
                encode_foreground(foreground, photo.depth_m)
    spent_s = {entry.code: entry.totaltime for entry in profile.getstats()}
    whole_s = sum(entry.inlinetime for entry in profile.getstats())
    return {name: spent_s.get(step.__code__, 0) / whole_s for name, step in _STEPS.items()}
