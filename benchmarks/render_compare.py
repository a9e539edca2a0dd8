"""A finished build beside the baselines, on a sample of its own frames. Importing this imports bpy."""

import cProfile
import time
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
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.hands.store import load_grasps
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.rendering.compositing import finished
from hoc_pipeline.rendering.frames import render_frames
from hoc_pipeline.rendering.labels import cast_labels
from hoc_pipeline.rendering.layer import render_layer
from hoc_pipeline.rendering.params import RenderParams
from hoc_pipeline.rendering.quality import QUALITIES
from hoc_pipeline.rendering.sensor import sense
from hoc_pipeline.rendering.shadows import ShadowCaster
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.sampling.store import load_scenes
from hoc_pipeline.storage.workspace import Workspace

RECIPES = {"default": "Ours, `default`", "high": "Ours, `high`", "bop": "BOP preset", "choc": "CHOC's recipe"}
_STEPS: dict[str, Any] = {
    "Cycles and denoising": render_layer,
    "labels": cast_labels,
    "shadows": ShadowCaster.shade,
    "dressing the arm": Poser.pose,
    "sensor depth": sense,
    "blur and grain": finished,
    "encoding": encode_foreground,
}
_PROFILED_FRAMES = 16  # of each sampled frame's shard


def compare(build: Build, pairs: int, baseline_pairs: int, reference_samples: int, seed: int) -> str:
    """A Markdown report. A pair is one opaque frame and one transparent one."""
    dataset = open_dataset(build.workspace.root)
    frames = dataset.manifest.to_pandas()
    shuffled = frames.sample(frac=1, random_state=seed % 2**32)
    shuffled["turn"] = shuffled.groupby("transparent").cumcount()
    sample = shuffled[shuffled.turn < pairs]
    rows = []
    for frame in tqdm(list(sample.itertuples()), "Reference renders", disable=None):
        scores = _score(_shot(build.workspace, frame), reference_samples, frame.turn < baseline_pairs)
        rows += [{"frame": frame.id, "transparent": frame.transparent} | score for score in scores]

    pixels = frames.background.map(lambda name: np.prod(dataset.backdrop(name).camera.shape))
    foreground = ((frames.visible_px + frames.hand_px) / pixels).mean()
    near_m, median_m, far_m = frames.distance_m.quantile([0.1, 0.5, 0.9])
    stored = sum(path.stat().st_size for path in (build.workspace.data / "renders").rglob("*.parquet"))
    steps_ms = _profile_ms(build.workspace, sample, seed)
    steps_ms["orchestration"] = 1000 * build.orchestration_cpu_s / len(frames)
    whole_ms = 1000 * build.cpu_s / len(frames)
    overhead = sum(steps_ms[name] for name in ("orchestration", "labels", "encoding")) / whole_ms
    return "\n".join(
        [
            f"{len(frames):,} frames in {build.cpu_s:.0f} CPU s, {frames.transparent.mean():.0%} of them transparent. "
            f"The foreground is {foreground:.1%} of the image on average. Containers are {median_m:.2f} m away "
            f"(80% from {near_m:.2f} to {far_m:.2f} m). A frame takes {stored / len(frames) / 1000:.1f} KB, and the "
            f"largest process {build.peak_bytes / 1e9:.2f} GB.\n",
            *_table(pd.DataFrame(rows), build.cpu_s / len(frames), frames.transparent.value_counts(normalize=True)),
            "\nCPU ms a frame: " + ", ".join(f"{name} {ms:.1f}" for name, ms in steps_ms.items()) + ". "
            f"Orchestration, labels and encoding are {overhead:.0%} of the whole build's {whole_ms:.0f} ms.",
        ]
    )


def _shot(workspace: Workspace, frame: Any) -> recipes.Shot:
    path = workspace.path
    scenes = load_scenes(path("poses", f"{frame.background}/{frame.object}"))
    return recipes.Shot(
        load_background(path("backgrounds", frame.background)),
        load_surface(path("surfaces", frame.background)),
        load_light_rig(path("lights", frame.background)),
        load_container(path("objects", frame.object)),
        load_grasps(path("grasps", frame.object)).grasps,
        next(scene for scene in scenes if scene.id == frame.id),
    )


def _score(shot: recipes.Shot, reference_samples: int, with_baselines: bool) -> list[dict[str, Any]]:
    reference = recipes.our_reference(shot, reference_samples)
    renders = {name: (recipes.ours(shot, quality), reference) for name, quality in QUALITIES.items()}
    if with_baselines:
        reference = recipes.baseline_reference(shot, reference_samples)
        renders |= {"bop": (recipes.bop_preset(shot), reference), "choc": (recipes.choc_recipe(shot), reference)}
    return [
        {"recipe": name, "cpu_s": render.cpu_s, "psnr_db": shot.psnr_db(render.layer, truth)}
        for name, (render, truth) in renders.items()
    ]


def _table(scores: pd.DataFrame, build_cpu_s: float, mix: pd.Series) -> list[str]:
    """Times are weighted by the build's own mix of opaque and transparent frames."""
    cpu_s = scores.pivot_table("cpu_s", "recipe", "transparent") @ mix
    cpu_s[["default", "high"]] += build_cpu_s - cpu_s["default"]
    lines = ["| Recipe | CPU s a frame | Speed | PSNR, opaque | PSNR, transparent |", "|---|---|---|---|---|"]
    for name, label in RECIPES.items():
        cells = [label, f"{cpu_s[name]:.3f}", f"{cpu_s['bop'] / cpu_s[name]:.1f}x"]
        for transparent in (False, True):
            db = scores.psnr_db[(scores.recipe == name) & (scores.transparent == transparent)]
            cells.append(f"{db.mean():.1f} dB (worst of {len(db)}: {db.min():.1f})" if len(db) else "none")
        lines.append(f"| {' | '.join(cells)} |")
    shared = scores[scores.frame.isin(scores.frame[scores.recipe == "bop"])]
    db = shared.pivot_table("psnr_db", "recipe", "transparent")
    both = ", ".join(f"{RECIPES[name]} {' / '.join(f'{x:.1f}' for x in db.loc[name])}" for name in RECIPES)
    return [*lines, f"\nOpaque / transparent dB on the frames that every recipe rendered: {both}."]


def _profile_ms(workspace: Workspace, sample: pd.DataFrame, seed: int) -> dict[str, float]:
    """The CPU time a frame of each step, from rendering part of the sampled frames' shards again."""
    profile, rng, count = cProfile.Profile(time.process_time), np.random.default_rng(seed), 0
    for frame in sample.itertuples():
        shot, scenes = (
            _shot(workspace, frame),
            load_scenes(workspace.path("poses", f"{frame.background}/{frame.object}")),
        )
        scenes = [scenes[index] for index in rng.permutation(len(scenes))[:_PROFILED_FRAMES]]
        shard = shot.background, shot.surface, shot.rig, shot.container, shot.grasps, scenes, RenderParams()
        with profile:
            for foreground in render_frames(*shard):
                encode_foreground(foreground, shot.background.depth_m)
        count += len(scenes)
    spent_s = {entry.code: entry.totaltime for entry in profile.getstats()}
    return {name: 1000 * spent_s[step.__code__] / count for name, step in _STEPS.items()}
