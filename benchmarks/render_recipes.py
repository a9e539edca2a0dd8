"""One frame, or tiles of it, as each recipe that is compared renders it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import bpy
import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import LightRig
from hoc_pipeline.backgrounds.morphology import distance_to
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.rendering.blender.camera import set_camera
from hoc_pipeline.rendering.blender.lamps import add_light, set_ambient
from hoc_pipeline.rendering.blender.meshes import add_part
from hoc_pipeline.rendering.blender.session import place, render_linear, reset_scene
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, FIRST_PERSON, THING, reframed, shaded, shifted
from hoc_pipeline.rendering.labels import Labels, cast_labels
from hoc_pipeline.rendering.layer import render_layer
from hoc_pipeline.rendering.matt import MattShader
from hoc_pipeline.rendering.quality import QUALITIES, Quality
from hoc_pipeline.rendering.shadows import ShadowCaster
from hoc_pipeline.rendering.subject import Poser, Subject
from hoc_pipeline.rendering.surroundings import Surroundings, surroundings_of
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Scene

_BOP_SAMPLES, _BOP_BOUNCES = 50, 6
_LEAST_SCORED_PX = 200
_TILE_PX = 40
_CONTEXT_PX = 8  # around a tile, for the denoiser
_REFERENCE_CONTEXT_PX = 2  # it leaves the denoiser little to do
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

    def draw_tile(self, region: str, rng: np.random.Generator) -> "Tile":
        """The cell of a grid that holds a random pixel of the region. On average, its error is the whole region's."""
        mask = self.regions[region]
        top, left = (rng.choice(np.argwhere(mask)) // _TILE_PX * _TILE_PX).tolist()
        window = Window(left, top, min(left + _TILE_PX, mask.shape[1]), min(top + _TILE_PX, mask.shape[0]))
        return Tile(region, reframed(mask[window.slices], window, Window(0, 0, *mask.shape[::-1])))

    def squared_error(self, layer: np.ndarray, reference: np.ndarray, mask: np.ndarray) -> float:
        """The mean in the mask, of two (h, w, 4) premultiplied layers, each laid on the photo and developed to sRGB."""
        response = self.surroundings.response
        photo = response.light(self.backdrop[self.labels.window.slices][mask])
        a, b = (response.to_srgb(rgba[:, :3] + (1 - rgba[:, 3:]) * photo) for rgba in (layer[mask], reference[mask]))
        return float(np.mean((a - b) ** 2))


@dataclass(frozen=True, eq=False)
class Tile:
    region: str
    mask: np.ndarray  # (h, w) over the shot's window: the pixels that are scored

    def around(self, margin_px: int) -> Window:
        """In the shot's window, which it may overhang."""
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return Window(left - margin_px, top - margin_px, left + width + margin_px, top + height + margin_px)


def ours(shot: Shot, quality: Quality, tiles: Sequence[Tile] = ()) -> tuple[np.ndarray, float]:
    """The (h, w, 4) layer that a build makes, before blur and grain, and its CPU time. Tiles limit its tracing."""
    stage, matt, subject = Stage(shot.surroundings, quality), MattShader(shot.surroundings), shot.subject
    picture = shot.surroundings.response.without_curve(shot.backdrop)
    start_s = time.process_time()
    labels = shot.labels_for(quality)
    if tiles:
        near = distance_to(np.any([tile.mask for tile in tiles], axis=0)) <= _CONTEXT_PX
        labels = replace(labels, traced_alpha=labels.traced_alpha * near)
    layer = render_layer(stage, matt, shot.background.camera, subject, labels, picture, shot.scene.appearance_seed)
    return layer, time.process_time() - start_s


def our_references(shot: Shot, tiles: Sequence[Tile], samples: int) -> list[np.ndarray]:
    """Our scene as plain Cycles draws it: bodies, solid glass, whole textures, its own filter and denoiser."""
    stage = Stage(shot.surroundings, replace(QUALITIES["high"], glass_bounces=32, shortcuts=False))
    stage.show(shot.subject, shot.background.camera, shot.surroundings.response.without_curve(shot.backdrop))
    bpy.context.scene.render.use_border = False
    return [layer * shot.labels.unoccluded[..., None] for layer in _references(shot, tiles, samples)]


def bop_preset_cpu_s(shot: Shot) -> float:
    """For the whole frame. Loading the scene is not charged, as if it were kept over many frames."""
    cycles = _bop_scene(shot).cycles
    cycles.samples, cycles.use_denoising = 1, False
    render_linear()
    cycles.samples, cycles.use_denoising = _BOP_SAMPLES, True
    start_s = time.process_time()
    render_linear()
    return time.process_time() - start_s


def bop_preset(shot: Shot, tiles: Sequence[Tile], reference_samples: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """A layer for each tile, and its reference. That keeps the preset's bounces, so dark rims cost nothing."""
    _bop_scene(shot)
    return [_render(shot, tile.around(_CONTEXT_PX)) for tile in tiles], _references(shot, tiles, reference_samples)


def _bop_scene(shot: Shot) -> bpy.types.Scene:
    """The subject and the lights only, with BlenderProc's settings for BOP."""
    scene = reset_scene()
    scene.render.film_transparent = scene.render.use_persistent_data = scene.cycles.use_denoising = True
    cycles = scene.cycles
    cycles.samples, cycles.adaptive_threshold, cycles.max_bounces = _BOP_SAMPLES, 0.01, _BOP_BOUNCES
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


def _references(shot: Shot, tiles: Sequence[Tile], samples: int) -> list[np.ndarray]:
    """Of the current scene, with every sample and no clamping."""
    cycles = bpy.context.scene.cycles
    cycles.samples, cycles.seed, cycles.sample_clamp_indirect = samples, _REFERENCE_SEED, 0
    cycles.use_adaptive_sampling, cycles.use_denoising = False, True
    return [_render(shot, tile.around(_REFERENCE_CONTEXT_PX)) for tile in tiles]


def _render(shot: Shot, part: Window) -> np.ndarray:
    """A layer over the shot's window that is empty beyond that part of it."""
    window = shot.labels.window
    part = shifted(part, window.left, window.top)
    set_camera(shot.background.camera.cropped(part))
    return reframed(render_linear(), part, window)
