"""One frame rendered by each recipe that is compared, with its CPU time and its PSNR."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import bpy
import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import LightRig
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.lamps import add_light, set_ambient
from hoc_pipeline.rendering.blender.meshes import add_part
from hoc_pipeline.rendering.blender.session import place, render_linear, reset_scene
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, FIRST_PERSON, THING, shaded
from hoc_pipeline.rendering.labels import Labels, cast_labels
from hoc_pipeline.rendering.layer import render_layer
from hoc_pipeline.rendering.matt import MattShader
from hoc_pipeline.rendering.quality import QUALITIES, Quality
from hoc_pipeline.rendering.shadows import ShadowCaster
from hoc_pipeline.rendering.subject import Poser, Subject
from hoc_pipeline.rendering.surroundings import Surroundings, surroundings_of
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Scene

BASELINE_BOUNCES = 6
_LEAST_SCORED_PX = 200
_REFERENCE_SEED = 1  # not that of any render that is scored, so that they share no noise


@dataclass(frozen=True, eq=False)
class Shot:
    """All that one frame is made from."""

    background: Background
    surface: Surface
    rig: LightRig
    cast: Cast
    scene: Scene

    @cached_property
    def subject(self) -> Subject:
        return Poser(self.cast, self.surface.normal).pose(self.scene)

    @cached_property
    def labels(self) -> Labels:
        """Its window and masks are those of every quality."""
        return self.labels_for(QUALITIES["default"])

    def labels_for(self, quality: Quality) -> Labels:
        camera, scene_depth_m = self.background.camera, self.surface.scene_depth_m
        return cast_labels(self.subject, camera, scene_depth_m, margin_px=2, quality=quality)

    @cached_property
    def surroundings(self) -> Surroundings:
        return surroundings_of(self.background, self.surface, self.rig)

    @cached_property
    def backdrop(self) -> np.ndarray:
        """The photo with the subject's shadows."""
        return shaded(
            self.background.rgb, ShadowCaster(self.background.camera, self.surface, self.rig).shade(self.subject)
        )

    @cached_property
    def regions(self) -> dict[str, np.ndarray]:
        """The (h, w) masks that are scored apart. A container counts with the hand and forearm that hold it."""
        instances, holders = self.labels.instances, self.labels.holders
        clear = [
            FIRST_CONTAINER + n
            for n, placed in enumerate(self.scene.containers)
            if self.cast.container(placed).transparent
        ]
        owners = np.where(holders > 0, holders, instances)
        masks = {
            "opaque": self.labels.visible & (owners < THING) & ~np.isin(owners, clear),
            "transparent": np.isin(owners, clear),
            "bodies": owners >= FIRST_PERSON,
        }
        return {name: mask for name, mask in masks.items() if mask.sum() >= _LEAST_SCORED_PX}

    def psnr_db(self, layer: np.ndarray, reference: np.ndarray) -> dict[str, float]:
        """By region, of two (h, w, 4) premultiplied layers, each laid on the photo and developed to sRGB."""
        response, scores = self.surroundings.response, {}
        for name, mask in self.regions.items():
            photo = response.light(self.backdrop[self.labels.window.slices][mask])
            a, b = (
                response.developed(rgba[:, :3] + (1 - rgba[:, 3:]) * photo) for rgba in (layer[mask], reference[mask])
            )
            scores[name] = float(-10 * np.log10(np.mean((a - b) ** 2)))
        return scores


@dataclass(frozen=True)
class Timed:
    layer: np.ndarray  # (h, w, 4) over the shot's window
    cpu_s: float


def ours(shot: Shot, quality: Quality) -> Timed:
    """The layer that a build makes for this frame, before blur and grain."""
    stage, matt, subject = Stage(shot.surroundings, quality), MattShader(shot.surroundings), shot.subject
    picture = shot.surroundings.response.undone(shot.backdrop)
    start_s = time.process_time()
    labels = shot.labels_for(quality)
    layer = render_layer(stage, matt, shot.background.camera, subject, labels, picture, shot.scene.appearance_seed)
    return Timed(layer, time.process_time() - start_s)


def our_reference(shot: Shot, samples: int) -> np.ndarray:
    """Our scene as plain Cycles draws it: bodies, solid glass, whole textures, its own filter and denoiser."""
    stage = Stage(shot.surroundings, replace(QUALITIES["high"], glass_bounces=32, shortcuts=False))
    stage.show(shot.subject, shot.background.camera, shot.surroundings.response.undone(shot.backdrop))
    stage.aim(shot.background.camera.cropped(shot.labels.window), _REFERENCE_SEED, at_glass=True)
    scene = bpy.context.scene
    scene.render.use_border = False
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.sample_clamp_indirect = samples, True, 0
    return render_linear() * shot.labels.showing[..., None]


def bop_preset(shot: Shot) -> Timed:
    """BlenderProc's settings for BOP: the whole frame, 50 adaptive samples, the default denoiser, persistent data."""
    scene = _plain_scene(shot)
    scene.render.use_persistent_data = True
    _render_cheaply(scene)  # loading the scene is not charged, as if it were kept over many frames
    scene.cycles.samples, scene.cycles.use_denoising = 50, True
    return _timed(shot, render_linear)


def choc_recipe(shot: Shot) -> Timed:
    """The paper's settings: the whole frame, 2,048 adaptive samples, and two more renders for its labels."""
    scene = _plain_scene(shot)
    scene.cycles.samples = 2048

    def render() -> np.ndarray:
        rgba = render_linear()
        _render_cheaply(scene)
        _render_cheaply(scene)
        return rgba

    return _timed(shot, render)


def baseline_reference(shot: Shot, samples: int) -> np.ndarray:
    """The baselines' scene with every sample and no clamping. It keeps their bounces, so dark rims cost nothing."""
    scene, window = _plain_scene(shot), shot.labels.window
    set_camera(shot.background.camera.cropped(window))
    scene.cycles.sample_clamp_indirect = 0
    scene.cycles.samples, scene.cycles.use_adaptive_sampling, scene.cycles.seed = samples, False, _REFERENCE_SEED
    return render_linear()


def _plain_scene(shot: Shot) -> bpy.types.Scene:
    """The subject and the lights only."""
    scene = reset_scene()
    scene.render.film_transparent = True
    scene.cycles.adaptive_threshold, scene.cycles.max_bounces = 0.01, BASELINE_BOUNCES
    set_camera(shot.background.camera)
    set_ambient(shot.rig.ambient)
    for light in shot.rig.lights:
        add_light(light)
    for body in shot.subject.bodies:
        for part in body.shape.parts:
            place(add_part(part), body.camera_from_body)
    for part in shot.subject.crowd.parts if shot.subject.crowd else ():
        add_part(part)
    return scene


def _render_cheaply(scene: bpy.types.Scene) -> None:
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    render_linear()


def _timed(shot: Shot, render: Callable[[], np.ndarray]) -> Timed:
    window = shot.labels.window
    start_s = time.process_time()
    rgba = render()
    return Timed(rgba[window.slices], time.process_time() - start_s)
