"""One shard's frames: labels by rays, colour by Cycles, then shadows, blur, grain and sensor depth."""

from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import LightRig
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.objects.container import Container
from hoc_pipeline.rendering.blender.devices import use_device
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.compositing import blur_reach_px, finished
from hoc_pipeline.rendering.foreground import Foreground, shaded
from hoc_pipeline.rendering.labels import Labels, cast_labels
from hoc_pipeline.rendering.layer import render_layer
from hoc_pipeline.rendering.params import RenderParams
from hoc_pipeline.rendering.quality import QUALITIES
from hoc_pipeline.rendering.sensor import SENSOR_MARGIN_PX, sense
from hoc_pipeline.rendering.shadows import ShadowCaster
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.rendering.surroundings import surroundings_of
from hoc_pipeline.sampling.scene import Scene

# About 0.1 MB of every arm stays in memory after it has left the stage, until the stage is made anew.
_FRAMES_PER_STAGE = 128


def render_frames(
    background: Background,
    surface: Surface,
    rig: LightRig,
    container: Container,
    grasps: Mapping[str, Grasp],
    scenes: Sequence[Scene],
    params: RenderParams,
    device_index: int = 0,
) -> Iterator[Foreground]:
    """The foreground of each scene, in order. Blender has one scene, so finish with one shard before the next."""
    cv2.setNumThreads(1)  # every core has a worker of its own
    surroundings, quality = surroundings_of(background, surface, rig), QUALITIES[params.quality]
    poser, shadows = Poser(container, grasps, surface.normal), ShadowCaster(background.camera, surface, rig)
    margin_px = max(SENSOR_MARGIN_PX, blur_reach_px(rig))
    for index, scene in enumerate(scenes):
        if index % _FRAMES_PER_STAGE == 0:
            stage = Stage(surroundings, quality)
            use_device(params.device, device_index)
        subject = poser.pose(scene)
        labels = cast_labels(subject, background.camera, surface.scene_depth_m, margin_px, quality.outline_rays)
        layer = render_layer(stage, background.camera, subject, labels, scene.appearance_seed)
        shade = shadows.shade(subject)
        backdrop = shaded(background.rgb, shade)[labels.window.slices]
        rgb, painted = finished(layer, backdrop, rig, derive_rng(scene.appearance_seed, "grain"))
        yield Foreground.of_one(
            window=labels.window,
            rgb=rgb,
            painted=painted,
            shade=shade,
            object_mask=labels.object_mask,
            hand_mask=labels.hand_mask,
            object_depth_m=labels.object_depth_m,
            hand_depth_m=labels.hand_depth_m,
            sensor_depth_m=_sensor_depth(labels, background, derive_rng(scene.appearance_seed, "sensor")),
            people=int(scene.grasp is not None),
            skin_tone=subject.skin_tone,
        )


def _sensor_depth(labels: Labels, background: Background, rng: np.random.Generator) -> np.ndarray:
    depth_m = np.where(labels.object_mask, labels.object_depth_m, labels.hand_depth_m)
    inside_glass = labels.glass_mask & (labels.opaque_depth_m > 0)
    behind_m = np.where(inside_glass, labels.opaque_depth_m, background.depth_m[labels.window.slices])
    return sense(depth_m, behind_m, labels.glass_mask, background.camera.cropped(labels.window), rng)
