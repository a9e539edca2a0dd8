"""One shard's frames: labels by rays, then shadows, colour, blur, grain and sensor depth."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import LightRig
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.rendering.blender.devices import use_device
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.compositing import blur_reach_px, composite_layer
from hoc_pipeline.rendering.foreground import Foreground, shaded
from hoc_pipeline.rendering.gpus import usable_devices
from hoc_pipeline.rendering.labels import Labels, cast_labels
from hoc_pipeline.rendering.layer import render_layer
from hoc_pipeline.rendering.matt import MattShader
from hoc_pipeline.rendering.motion_blur import motion_blurred, streaks_px
from hoc_pipeline.rendering.params import RenderParams
from hoc_pipeline.rendering.quality import QUALITIES
from hoc_pipeline.rendering.sensor import SENSOR_MARGIN_PX, sense
from hoc_pipeline.rendering.shadows import ShadowCaster
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.rendering.surroundings import surroundings_of
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Scene

# The textures of every arm and companion stay in memory after it has left the stage, until the stage is made anew.
_FRAMES_PER_STAGE = 128


def render_frames(
    background: Background,
    surface: Surface,
    rig: LightRig,
    cast: Cast,
    scenes: Sequence[Scene],
    params: RenderParams,
    device_index: int = 0,
) -> Iterator[Foreground]:
    """The foreground of each scene, in order. Blender has one scene, so finish with one shard before the next."""
    cv2.setNumThreads(1)  # every core has a worker of its own
    camera, quality = background.camera, QUALITIES[params.quality]
    surroundings = surroundings_of(background, surface, rig)
    response = surroundings.response
    poser, shadows, matt = Poser(cast, surface.normal), ShadowCaster(camera, surface, rig), MattShader(surroundings)
    margin_px = max(SENSOR_MARGIN_PX, blur_reach_px(rig))
    for index, scene in enumerate(scenes):
        if index % _FRAMES_PER_STAGE == 0:
            stage = Stage(surroundings, quality)
            if params.device != "cpu":
                gpus = usable_devices(params.device)
                use_device(params.device, gpus[device_index % len(gpus)])
        subject, seed = poser.pose(scene), scene.appearance_seed
        labels = cast_labels(subject, camera, surface.scene_depth_m, margin_px, quality)
        shade = shadows.shade(subject)
        backdrop = shaded(background.rgb, shade)
        layer = render_layer(stage, matt, camera, subject, labels, response.without_curve(backdrop), seed)
        if scene.earlier is not None:
            layer = motion_blurred(layer, streaks_px(subject, poser.pose(scene.earlier), labels, camera))
        rgb, painted = composite_layer(layer, backdrop[labels.window.slices], rig, response, derive_rng(seed, "grain"))
        yield Foreground(
            window=labels.window,
            rgb=rgb,
            painted=painted,
            shade=shade,
            instances=labels.instances,
            holders=labels.holders,
            depth_m=labels.depth_m,
            amodal=labels.amodal,
            sensor_depth_m=_sensor_depth(labels, background, derive_rng(seed, "sensor")),
            people=subject.people,
            skin_tone=subject.skin_tone,
        )


def _sensor_depth(labels: Labels, background: Background, rng: np.random.Generator) -> np.ndarray:
    inside_glass = labels.glass_mask & (labels.opaque_depth_m > 0)
    behind_m = np.where(inside_glass, labels.opaque_depth_m, background.depth_m[labels.window.slices])
    return sense(labels.depth_m, behind_m, labels.glass_mask, background.camera.cropped(labels.window), rng)
