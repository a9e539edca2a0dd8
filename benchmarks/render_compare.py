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
from hoc_pipeline.dataset.frame import Backdrop
from hoc_pipeline.dataset.labelling import labelled_frame
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.hands.store import load_grasps
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.compositing import finished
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

RECIPES = {"default": "Ours, `default`", "high": "Ours, `high`", "bop": "BOP preset", "choc": "CHOC's recipe"}
_STEPS: dict[str, Any] = {
    "Cycles and denoising": traced_colors,
    "sending the scene to Cycles": Stage.show,
    "shading bodies": MattShader.shade,
    "labels": cast_labels,
    "shadows": ShadowCaster.shade,
    "dressing people": Poser.pose,
    "sensor depth": sense,
    "blur and grain": finished,
    "checking labels": labelled_frame,
    "encoding": encode_foreground,
}
_REGIONS = ("opaque", "transparent", "bodies")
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
        rows += [{"frame": frame.id, "glass": frame.transparent} | score for score in scores]

    pixels = frames.background.map(lambda name: np.prod(dataset.backdrop(name).camera.shape))
    container_px = dataset.containers.select(["frame", "visible_px"]).to_pandas().groupby("frame").visible_px.sum()
    foreground = ((container_px[frames.id].to_numpy() + frames.person_px) / pixels).mean()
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
        Cast(
            load_container(path("objects", frame.object)),
            load_grasps(path("grasps", frame.object)).grasps,
            read_params(workspace).seed,
        ),
        next(scene for scene in scenes if scene.id == frame.id),
    )


def _score(shot: recipes.Shot, reference_samples: int, with_baselines: bool) -> list[dict[str, Any]]:
    reference = recipes.our_reference(shot, reference_samples)
    renders = {name: (recipes.ours(shot, quality), reference) for name, quality in QUALITIES.items()}
    if with_baselines:
        reference = recipes.baseline_reference(shot, reference_samples)
        renders |= {"bop": (recipes.bop_preset(shot), reference), "choc": (recipes.choc_recipe(shot), reference)}
    return [
        {"recipe": name, "cpu_s": render.cpu_s, **shot.psnr_db(render.layer, truth)}
        for name, (render, truth) in renders.items()
    ]


def _table(scores: pd.DataFrame, build_cpu_s: float, mix: pd.Series) -> list[str]:
    """Times are weighted by the build's own mix of opaque and transparent frames."""
    cpu_s = scores.pivot_table("cpu_s", "recipe", "glass") @ mix
    cpu_s[["default", "high"]] += build_cpu_s - cpu_s["default"]
    scores = scores.reindex(columns=["frame", "recipe", *_REGIONS])
    lines = [
        "| Recipe | CPU s a frame | Speed | " + " | ".join(f"PSNR, {r}" for r in _REGIONS) + " |",
        "|---" * 6 + "|",
    ]
    for name, label in RECIPES.items():
        cells = [label, f"{cpu_s[name]:.3f}", f"{cpu_s['bop'] / cpu_s[name]:.1f}x"]
        for region in _REGIONS:
            db = scores[region][scores.recipe == name].dropna()
            cells.append(f"{db.mean():.1f} dB (worst of {len(db)}: {db.min():.1f})" if len(db) else "none")
        lines.append(f"| {' | '.join(cells)} |")
    db = scores[scores.frame.isin(scores.frame[scores.recipe == "bop"])].groupby("recipe")[list(_REGIONS)].mean()
    both = ", ".join(f"{RECIPES[name]} {' / '.join(f'{x:.1f}' for x in db.loc[name])}" for name in RECIPES)
    return [*lines, f"\nOpaque / transparent / bodies dB on the frames that every recipe rendered: {both}."]


def _profile_ms(workspace: Workspace, sample: pd.DataFrame, seed: int) -> dict[str, float]:
    """The CPU time a frame of each step, from rendering part of the sampled frames' shards again."""
    profile, rng, count = cProfile.Profile(time.process_time), np.random.default_rng(seed), 0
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
        count += len(scenes)
    spent_s = {entry.code: entry.totaltime for entry in profile.getstats()}
    return {name: 1000 * spent_s.get(step.__code__, 0) / count for name, step in _STEPS.items()}
