"""New colours, prints, camera faults and depth faults for training pictures. None of them moves a label."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from hoc_pipeline.models.crop_net.examples.clutter import lit, smooth_noise
from hoc_pipeline.models.crop_net.examples.layers import BODY, EXACT, HAND, HOLE, LABEL, SENSOR, Layer, Patch
from hoc_pipeline.rendering.foreground import THING

# The chance of each change. They were set by looking at batches beside real photos, not tuned one by one.
_RECOLOR, _REPRINT, _RETONE_PEOPLE, _RECOLOR_BODY = 0.7, 0.35, 0.6, 0.3
_BLUR, _SHARPEN, _GREY = 0.25, 0.25, 0.08
_DEPTH_LOST_ON_OBJECT, _DEPTH_HOLES, _DEPTH_WAVES, _DEPTH_MISALIGNED, _DEPTH_ENDS = 0.04, 0.25, 0.3, 0.2, 0.06
_PAINT_DEPTH_NOISE = 0.006  # at most, as a share of the distance
_SHARPENING = np.array([[0, -0.25, 0], [-0.25, 2, -0.25], [0, -0.25, 0]], np.float32)


def recolored(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(h, w, 3) uint8 with other hues, saturation and brightness, and the same shading."""
    saturation = rng.uniform(0, 1.4)
    mixing = np.eye(3)[rng.permutation(3)] * saturation + (1 - saturation) / 3
    gains = np.exp(rng.normal(0, rng.uniform(0, 0.45), (3, 1)) + rng.normal(0, 0.25))
    return cv2.transform(rgb, mixing * gains)


def printed(rgb: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`rgb` with a texture of the same shape multiplied in, at about its old brightness."""
    strength = rng.uniform(0.4, 1)
    product = cv2.multiply(rgb, texture, scale=1 / (sum(cv2.mean(texture)) / 3 + 10))
    return cv2.addWeighted(product, strength, rgb, 1 - strength, 0)


def restyled(patch: Patch, texture: np.ndarray, glass: Sequence[int], rng: np.random.Generator) -> Patch:
    """The patch with a new look for people, things and containers, but for the labels in `glass`.

    `texture` covers the patch. Things change as containers do, so that looking restyled says nothing about being one.
    """
    labels, rgb = patch.marks[..., LABEL].astype(np.uint8), cv2.cvtColor(patch.rgba, cv2.COLOR_RGBA2RGB)
    on_object = (labels > 0) & (labels <= THING)
    opaque = on_object
    for label in glass:
        opaque = opaque & (labels != label)
    look = recolored(rgb, rng) if rng.random() < _RECOLOR else rgb
    look = printed(look, texture, rng) if rng.random() < _REPRINT else look
    cv2.copyTo(look, opaque.view(np.uint8), rgb)
    on_body = labels == BODY
    if rng.random() < _RETONE_PEOPLE:
        gains = np.exp(rng.normal(0, 0.08, 3) + rng.normal(0, 0.25))
        cv2.copyTo(cv2.transform(rgb, np.diag(gains)), (on_body | (labels == HAND)).view(np.uint8), rgb)
    if rng.random() < _RECOLOR_BODY and on_body.any():  # real clothes have prints as bold as any box's
        look = printed(recolored(rgb, rng), texture, rng) if rng.random() < 0.5 else recolored(rgb, rng)
        cv2.copyTo(look, on_body.view(np.uint8), rgb)
    rgba = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = patch.rgba[..., 3]
    if rng.random() < _DEPTH_LOST_ON_OBJECT:  # as on black, shiny or too near things
        marks = patch.marks.copy()
        marks[on_object, SENSOR] = HOLE
        return replace(patch, rgba=rgba, marks=marks)
    return replace(patch, rgba=rgba)


def painted(layer: Layer, label: int, rng: np.random.Generator) -> Layer:
    """The layer with one container in plain opaque paint, lit anew from its exact shape, and measured as a solid.

    Nearly all stem glasses are clear, so without this the networks learn that only clear things have stems.
    """
    left, top, width, height = cv2.boundingRect((layer.marks[..., LABEL] == label).view(np.uint8))
    if min(width, height) < 3:
        return layer
    painted_layer = replace(layer, rgba=layer.rgba.copy(), marks=layer.marks.copy())
    rgba, marks = (
        image[top : top + height, left : left + width] for image in (painted_layer.rgba, painted_layer.marks)
    )
    on_object = marks[..., LABEL] == label
    depth = marks[..., EXACT] * on_object.astype(np.float32)
    distance = float(depth.sum() / on_object.sum())
    # The surface is taken to fall away just outside its outline, as a rounded one does.
    depth = np.where(on_object, depth, cv2.dilate(depth, np.ones((3, 3), np.uint8)) + distance / layer.camera.fx)
    albedo = np.clip(rng.uniform(40, 240) + rng.normal(0, rng.uniform(0, 70), 3), 10, 255).astype(np.float32)
    rgb = lit((1 - depth / distance) * layer.camera.fx, albedo, rng)
    cv2.copyTo(np.dstack([cv2.convertScaleAbs(rgb), np.zeros_like(rgba[..., 3])]), on_object.view(np.uint8), rgba)
    sensed = depth * (1 + smooth_noise((height, width), 7, rng) * rng.uniform(0, _PAINT_DEPTH_NOISE))
    np.copyto(marks[..., SENSOR], np.clip(sensed, HOLE, np.iinfo(np.uint16).max), "unsafe", on_object)
    return painted_layer


def photographed(rgb: np.ndarray, grain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`rgb` by another camera: white balance, exposure, tone curve, focus, and `grain` (uint8 noise about 128)."""
    saturation, gains = rng.uniform(0.6, 1.3), np.exp(rng.normal(0, 0.07, (3, 1)) + rng.normal(-0.1, 0.16))
    grey = rng.random() < _GREY  # as from an infrared or a monochrome camera
    rgb = cv2.transform(rgb, (np.eye(3) * saturation + (1 - saturation) / 3) * gains)
    veil = rng.uniform(0, 25)
    rgb = cv2.LUT(rgb, (veil + (255 - veil) * (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.2))).astype(np.uint8))
    focus = rng.random()
    if focus < _BLUR:
        rgb = cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.3, 1.0), sigmaY=rng.uniform(0.3, 1.0))
    elif focus < _BLUR + _SHARPEN:
        rgb = cv2.filter2D(rgb, -1, _SHARPENING)
    strength = 0.2 * rng.random() ** 2
    rgb = cv2.addWeighted(rgb, 1, grain, strength, -128 * strength)
    return cv2.transform(rgb, np.tile(rng.dirichlet((2, 2, 2)), (3, 1))) if grey else rgb


def degraded(depth_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sensor depth by a worse sensor: holes, waves, and a pixel or two off from the colour image."""
    shape = depth_m.shape[0], depth_m.shape[1]
    if rng.random() < _DEPTH_WAVES:
        depth_m = depth_m * (1 + smooth_noise(shape, int(rng.integers(6, 24)), rng) * rng.uniform(0, 0.003))
    if rng.random() < _DEPTH_HOLES:
        depth_m = depth_m * (smooth_noise(shape, int(rng.integers(4, 20)), rng) < rng.uniform(0.3, 2))
    if rng.random() < _DEPTH_ENDS:  # the depth camera's view is often narrower than the colour camera's
        depth_m = depth_m.copy()
        np.rot90(depth_m, int(rng.integers(4)))[: int(rng.uniform(0.05, 0.5) * min(shape))] = 0
    if rng.random() < _DEPTH_MISALIGNED:
        depth_m = np.roll(depth_m, np.rint(rng.normal(0, 1.2, 2)).astype(int), (0, 1))
    return depth_m
