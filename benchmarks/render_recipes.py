"""One frame rendered by each recipe that is compared, with its CPU time and its PSNR."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import bpy
import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import LightRig
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.objects.container import Container
from hoc_pipeline.pictures.images import linear_from_srgb, srgb_from_linear
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.lamps import add_light, set_ambient
from hoc_pipeline.rendering.blender.meshes import add_part
from hoc_pipeline.rendering.blender.session import place, render_linear, reset_scene
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.labels import Labels, cast_labels
from hoc_pipeline.rendering.layer import render_layer
from hoc_pipeline.rendering.quality import QUALITIES, Quality
from hoc_pipeline.rendering.subject import Poser, Subject
from hoc_pipeline.rendering.surroundings import surroundings_of
from hoc_pipeline.sampling.scene import Scene

BASELINE_BOUNCES = 6
_REFERENCE_SEED = 1  # not that of any render that is scored, so that they share no noise


@dataclass(frozen=True, eq=False)
class Shot:
    """All that one frame is made from."""

    background: Background
    surface: Surface
    rig: LightRig
    container: Container
    grasps: Mapping[str, Grasp]
    scene: Scene

    @cached_property
    def subject(self) -> Subject:
        return Poser(self.container, self.grasps, self.surface.normal).pose(self.scene)

    @cached_property
    def labels(self) -> Labels:
        """Its window and masks are those of every quality."""
        return self.labels_for(QUALITIES["default"])

    def labels_for(self, quality: Quality) -> Labels:
        camera, scene_depth_m = self.background.camera, self.surface.scene_depth_m
        return cast_labels(self.subject, camera, scene_depth_m, margin_px=2, outline_rays=quality.outline_rays)

    def stage(self, quality: Quality) -> Stage:
        return Stage(surroundings_of(self.background, self.surface, self.rig), quality)

    def psnr_db(self, layer: np.ndarray, reference: np.ndarray) -> float:
        """Of two (h, w, 4) premultiplied layers, each over the photo, in sRGB, on the visible container and arm."""
        visible = self.labels.visible
        photo = linear_from_srgb(self.background.rgb[self.labels.window.slices][visible])
        a, b = (
            srgb_from_linear(rgba[:, :3] + (1 - rgba[:, 3:]) * photo) for rgba in (layer[visible], reference[visible])
        )
        return float(-10 * np.log10(np.mean((a - b) ** 2)))


@dataclass(frozen=True)
class Timed:
    layer: np.ndarray  # (h, w, 4) over the shot's window
    cpu_s: float


def ours(shot: Shot, quality: Quality) -> Timed:
    """The layer that a build makes for this frame, before blur and grain."""
    stage, subject = shot.stage(quality), shot.subject
    start_s = time.process_time()
    labels = shot.labels_for(quality)
    layer = render_layer(stage, shot.background.camera, subject, labels, shot.scene.appearance_seed)
    return Timed(layer, time.process_time() - start_s)


def our_reference(shot: Shot, samples: int) -> np.ndarray:
    """Our scene as plain Cycles draws it: solid glass, whole textures, and its own filter, alpha and denoiser."""
    stage = shot.stage(replace(QUALITIES["high"], glass_bounces=32, shortcuts=False))
    stage.show(shot.subject, shot.background.camera.cropped(shot.labels.window), _REFERENCE_SEED)
    scene = bpy.context.scene
    scene.render.use_border = False
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.sample_clamp_indirect = samples, True, 0
    return render_linear()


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
    """Arm, container and lights only."""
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
    return scene


def _render_cheaply(scene: bpy.types.Scene) -> None:
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    render_linear()


def _timed(shot: Shot, render: Callable[[], np.ndarray]) -> Timed:
    window = shot.labels.window
    start_s = time.process_time()
    rgba = render()
    return Timed(rgba[window.slices], time.process_time() - start_s)
