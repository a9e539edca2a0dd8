"""New colours, prints and paint for what is in a training picture. None of them moves a label."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from hoc_pipeline.models.crop_net.examples.clutter import lit, smooth_noise
from hoc_pipeline.models.crop_net.examples.layers import BODY, EXACT, HAND, HOLE, LABEL, SENSOR, Layer, Patch
from hoc_pipeline.rendering.foreground import THING

# The chance of each change. They were set by looking at batches beside real photos, not tuned one by one.
_RECOLOR, _REPRINT, _RETONE_PEOPLE, _RECOLOR_BODY = 0.6, 0.3, 0.6, 0.3
_DEPTH_LOST_ON_OBJECT, _DEPTH_PATCHY_ON_OBJECT = 0.04, 0.1
_PAINT_DEPTH_NOISE = 0.006  # at most, as a share of the distance


def recolored(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(h, w, 3) uint8 with other hues, saturation and brightness, and the same shading."""
    saturation = rng.uniform(0, 1.8)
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
    if (chance := rng.random()) < _DEPTH_LOST_ON_OBJECT + _DEPTH_PATCHY_ON_OBJECT:  # as on black or shiny things
        if chance > _DEPTH_LOST_ON_OBJECT:
            on_object &= smooth_noise(patch.window.shape, int(rng.integers(4, 16)), rng) > rng.uniform(-0.5, 1)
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
