"""Taking a frame apart into layers: its whole foreground for the finder, and close-ups for the crop network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.dataset.labels import LABEL_NAMES, ContainerLabels
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.models.crop_net.examples.layers import (
    BODY,
    HAND,
    HOLE,
    SEE_THROUGH,
    Layer,
    PackedLayer,
    depth_units,
)
from hoc_pipeline.models.crop_net.examples.lookalikes import Ball, ball_of, find_lookalikes
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, PHOTO

_MOST_HIDDEN = 0.6  # of a companion that is still taught. Past this, a crop of it is more a crop of what hides it
_LEAST_VISIBLE_PX = 40
_KEPT_RADIUS_PX = 44  # a little more than a crop shows
# How far a close-up reaches. Each side has its own, as a body that always ended in one place would give the size away.
_KEPT_RADII = (1.5, 2.3)
_SCENE_AREA_PX = 320 * 240  # about what the finder sees of a whole frame
_SHADOW_RADII = 1.7
_GLASS_TRANSMITTANCE = 0.7  # at most this share of the photo behind glass or a soft edge is swapped for a new one
_SAME_DEPTH_M = 0.015
_SHADOW_FADE_PX = 8

LayerSource = Callable[[], Layer]


@dataclass(frozen=True, eq=False)
class Pieces:
    """One frame less its photo. A layer is cut, or unpacked, only when it is asked for."""

    background: str
    containers: tuple[ContainerLabels, ...]  # container i is `FIRST_CONTAINER + i` in every layer
    scene: LayerSource
    closeups: dict[int, LayerSource]  # of the main container, and of each companion that shows well enough
    lookalikes: tuple[tuple[Ball, LayerSource], ...]

    def packed(self) -> "Pieces":
        """A copy that no longer holds the frame."""
        scene = PackedLayer.of(self.scene())
        closeups = {index: PackedLayer.of(source()) for index, source in self.closeups.items()}
        lookalikes = {ball: PackedLayer.of(source()) for ball, source in self.lookalikes}
        return replace(self, scene=scene, closeups={**closeups}, lookalikes=tuple(lookalikes.items()))


def take_apart(frame: Frame) -> Pieces:
    cutter, rng = _Cutter(frame), derive_rng("pieces", frame.id)
    shown = [container for container in frame.containers if container.index == 0 or _shows_well(container)]

    def closeup(ball: Ball) -> LayerSource:
        return partial(cutter.closeup, ball, rng.uniform(*_KEPT_RADII, (2, 2)))

    return Pieces(
        background=frame.background,
        containers=tuple(
            ContainerLabels(**{name: getattr(container, name) for name in LABEL_NAMES})
            for container in frame.containers
        ),
        scene=partial(cutter.scene, [ball_of(container) for container in shown]),
        closeups={container.index: closeup(ball_of(container)) for container in shown},
        lookalikes=tuple((ball, closeup(ball)) for ball in find_lookalikes(frame, rng)),
    )


def _shows_well(container: FrameContainer) -> bool:
    if container.occlusion > _MOST_HIDDEN or container.visible_px < _LEAST_VISIBLE_PX:
        return False
    u, v = container.camera.project(container.translation)
    return bool(0 <= u < container.camera.width and 0 <= v < container.camera.height)


@dataclass(frozen=True, eq=False)
class _Cutter:
    frame: Frame

    def closeup(self, ball: Ball, radii: np.ndarray) -> Layer:
        """`radii` is (2, 2): how far it reaches to the left and up, and to the right and down."""
        centre, radius_px = ball.seen_by(self.frame.camera)
        window = self._within_image(centre - radii[0] * radius_px, centre + radii[1] * radius_px)
        return self._layer(window, _KEPT_RADIUS_PX / radius_px)

    def scene(self, balls: list[Ball]) -> Layer:
        """All that was rendered, and the shadows around the containers."""
        drawn = self.frame.foreground.window
        seen = [ball.seen_by(self.frame.camera) for ball in balls]
        corners = [centre + side * _SHADOW_RADII * radius_px for centre, radius_px in seen for side in (-1, 1)]
        corners += [np.array([drawn.left, drawn.top]), np.array([drawn.right, drawn.bottom])]
        window = self._within_image(np.min(corners, axis=0), np.max(corners, axis=0))
        finest = _KEPT_RADIUS_PX / min(radius_px for _, radius_px in seen)
        return self._layer(window, min(finest, np.sqrt(_SCENE_AREA_PX / np.prod(window.shape))))

    def _within_image(self, start: np.ndarray, stop: np.ndarray) -> Window:
        limits = np.array([self.frame.camera.width, self.frame.camera.height])
        start = np.clip(start, 0, limits - 2).astype(int)
        return Window(*start.tolist(), *np.clip(stop, start + 2, limits).astype(int).tolist())

    def _layer(self, window: Window, shrink: float) -> Layer:
        frame = self.frame
        height, width = (max(2, round(side * min(1.0, shrink))) for side in window.shape)

        def averaged(image: np.ndarray) -> np.ndarray:
            return cv2.resize(image[window.slices], (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)

        # Picked here, not by OpenCV's nearest-neighbour resize, which is off by up to half a pixel.
        rows = window.top + ((np.arange(height) + 0.5) * window.shape[0] / height).astype(int)
        columns = window.left + ((np.arange(width) + 0.5) * window.shape[1] / width).astype(int)

        def picked(image: np.ndarray) -> np.ndarray:
            return image.take(rows, axis=0).take(columns, axis=1)

        rgba = _separated(averaged(frame.rgb), averaged(frame.backdrop.rgb), averaged(self._clearness) / 255)
        labels, sensed_m = picked(self._labels), picked(frame.sensor_depth)
        sees_photo = (picked(self._clearness) > 0) & (np.abs(sensed_m - picked(frame.backdrop.depth_m)) < _SAME_DEPTH_M)
        sensor = np.where(sees_photo, np.uint16(SEE_THROUGH), np.maximum(depth_units(sensed_m), HOLE))
        marks = np.dstack([sensor, depth_units(picked(frame.depth)) * (labels != PHOTO), labels])
        return Layer(frame.camera.cropped(window).resized(width, height), rgba, marks)

    @cached_property
    def _labels(self) -> np.ndarray:
        """(H, W) uint8: the frame's instances, with people as either `HAND` or `BODY`."""
        labels, foreground = np.minimum(self.frame.instances, BODY), self.frame.foreground
        labels[foreground.window.slices][foreground.holders > 0] = HAND
        return labels

    @cached_property
    def _clearness(self) -> np.ndarray:
        """(H, W) uint8: the most of the photo, out of 255, that may show at each pixel."""
        frame, partly = self.frame, round(255 * _GLASS_TRANSMITTANCE)
        by_instance = np.zeros(256, np.uint8)
        by_instance[PHOTO] = 255
        by_instance[[FIRST_CONTAINER + glass.index for glass in frame.containers if glass.transparent]] = partly
        clearness = cv2.LUT(frame.instances, by_instance)
        inside = clearness[frame.foreground.window.slices]
        np.minimum(inside, partly, out=inside, where=frame.foreground.painted)
        return clearness


def _separated(rgb: np.ndarray, photo: np.ndarray, clearness: np.ndarray) -> np.ndarray:
    """The uint8 RGBA that turns `photo` into `rgb`, letting through as much of the photo as it can."""
    ratios = (rgb + 1) / (photo + 1)
    alpha = np.minimum(np.minimum(ratios[..., 0], ratios[..., 1]), np.minimum(ratios[..., 2], clearness))
    # A shadow only darkens. The rounding errors that it would add otherwise are noise, which does not compress.
    only_shadow = clearness == 1
    alpha = np.where(only_shadow, np.minimum(ratios[..., 1], 1), alpha)
    added = np.maximum(rgb - alpha[..., None] * photo, 0) * ~only_shadow[..., None]
    # A shadow that ended at the layer's edge would mark the container with a rectangle.
    to_edge = [np.minimum(np.arange(side), np.arange(side)[::-1]).astype(np.float32) for side in alpha.shape]
    alpha += (1 - alpha) * np.maximum(1 - np.minimum.outer(*to_edge) / _SHADOW_FADE_PX, 0) * only_shadow
    return (np.dstack([added, alpha * 255]) + 0.5).astype(np.uint8)
