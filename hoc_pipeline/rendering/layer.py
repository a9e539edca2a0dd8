"""The subject as a layer of premultiplied linear light, before blur and grain: bodies first, then what Cycles draws."""

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.pictures.images import srgb_from_linear, to_bytes
from hoc_pipeline.rendering.albedo import crowd_albedo, remodulate
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.labels import Labels, has_matt
from hoc_pipeline.rendering.matt import MattShader
from hoc_pipeline.rendering.proxy import proxy_for
from hoc_pipeline.rendering.subject import Subject
from hoc_pipeline.rendering.tracing import PIXEL_GRID_FILTER, traced_colors

_FILL_PX = 41  # wider than a hand
_PICTURE_STRIDE_PX = 3  # only glass shows the picture sharply


def render_layer(
    stage: Stage, matt: MattShader, camera: Camera, subject: Subject, labels: Labels, backdrop: np.ndarray, seed: int
) -> np.ndarray:
    """(h, w, 4) float32 over the labels' window. `backdrop` is the (H, W, 3) uint8 photo with the subject's shadows."""
    picture, alpha, view = backdrop.copy(), labels.traced_alpha, camera.cropped(labels.window)
    color, blurred_albedo = np.zeros((2, *alpha.shape, 3), np.float32)
    albedo, proxy = crowd_albedo(subject, view, labels), None
    if has_matt(subject, stage.quality) and subject.crowd and labels.crowd:
        proxy = proxy_for(subject.crowd, subject.bodies[0], camera, matt)
        shown, radiance = labels.crowd_shown, matt.shade(subject, view, labels, albedo, backdrop)
        arms = shown & (subject.crowd.holders.take(labels.crowd.faces) > 0)
        _draw_bodies(picture[labels.window.slices], radiance, shown & ~arms, arms)

        color, blurred_albedo, weight = (
            cv2.sepFilter2D(it, cv2.CV_32F, PIXEL_GRID_FILTER, PIXEL_GRID_FILTER)
            for it in (radiance, albedo, shown.view(np.uint8))
        )
        matt_alpha = (labels.alpha - alpha) * (weight > 0)
        gain = cv2.merge([matt_alpha / np.maximum(weight, np.float32(1e-6))] * 3)
        color, blurred_albedo = cv2.multiply(color, gain), cv2.multiply(blurred_albedo, gain)
        alpha = alpha + matt_alpha
    if not labels.glass_mask.any():
        picture = cv2.resize(
            picture, None, fx=1 / _PICTURE_STRIDE_PX, fy=1 / _PICTURE_STRIDE_PX, interpolation=cv2.INTER_AREA
        )
    stage.show(subject, camera, picture, proxy)
    for window, traced, traced_albedo in traced_colors(stage, camera, labels, seed):
        color[window.slices] += traced
        blurred_albedo[window.slices] += traced_albedo
    remodulate(color, blurred_albedo, albedo, subject, view, labels)
    return cv2.merge([color, alpha])


def _draw_bodies(picture: np.ndarray, radiance: np.ndarray, bodies: np.ndarray, arms: np.ndarray) -> None:
    """Cycles has the holding arms themselves, so what they hide is filled in from around them."""
    if not bodies.any():
        return
    picture[bodies] = to_bytes(srgb_from_linear(radiance.reshape(-1, 3).take(np.flatnonzero(bodies), axis=0)))
    left, top, width, height = cv2.boundingRect(arms.view(np.uint8))
    if width:
        near = np.s_[top : top + height, left : left + width]
        known = (~arms[near]).astype(np.float32)
        sums, counts = (cv2.blur(it, (_FILL_PX, _FILL_PX)) for it in (picture[near] * known[..., None], known))
        fillable = arms[near] & (counts > 0.01)
        picture[near][fillable] = np.minimum(sums[fillable] / counts[fillable, None], 255)
