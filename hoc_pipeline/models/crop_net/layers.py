"""Frames taken apart into small layers, and the canvas that puts layers together again in new ways."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import Category
from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.models.crop_net.views import View, depth_gain, footprint, warp_color, warp_nearest

DEPTH_UNIT_M = 0.00025
# A layer's `marks` hold these three channels.
SENSOR, EXACT, LABEL = range(3)
SEE_THROUGH, HOLE = 0, 1  # in the depth channels: what lies behind is read, or nothing is
OBJECT, HAND, IGNORED = 1, 2, 3
CLEAR_RGBA = (0, 0, 0, 255)

_KEPT_RADIUS_PX = 44  # a little more than a crop shows
_KEPT_RADII = 5.0  # how far from the container the arm is kept
_SHADOW_RADII = 1.7
_GLASS_TRANSMITTANCE = 0.7  # at most this share of the photo behind glass or a soft edge is swapped for a new one
_SAME_DEPTH_M = 0.015
_SHADOW_FADE_PX = 8


@dataclass(frozen=True, eq=False)
class Layer:
    """Something to put in front of a picture, which becomes `picture * alpha / 255 + rgb`."""

    camera: Camera
    rgba: np.ndarray  # (h, w, 4) uint8
    marks: np.ndarray  # (h, w, 3) uint16

    @property
    def nbytes(self) -> int:
        return self.rgba.nbytes + self.marks.nbytes


@dataclass(frozen=True, eq=False)
class Cutout:
    """One frame's container, arm and shadow, with its labels."""

    layer: Layer
    category: Category
    background: str
    rotation: np.ndarray
    translation: np.ndarray
    size: np.ndarray
    symmetry_deg: int
    transparent: bool
    held: bool


@dataclass(frozen=True, eq=False)
class Patch:
    """A layer as one view sees it, over the part of the view that it reaches."""

    window: Window
    rgba: np.ndarray  # (h, w, 4) uint8
    marks: np.ndarray  # (h, w, 3) uint16, with depths still those of the layer's own camera
    metres: np.ndarray  # (h, w) float32: turns those depths into the view's, in metres


@dataclass(eq=False)
class Canvas:
    """A picture being put together, from the back to the front."""

    rgb: np.ndarray  # (h, w, 3) uint8
    depth_m: np.ndarray  # (h, w) float32
    labels: np.ndarray  # (h, w) uint16
    depth_channel: int  # SENSOR or EXACT

    def paste(self, patch: Patch, labelled: bool = True) -> None:
        """Covers the canvas with `patch`. Unless it is `labelled`, what it covers loses its label."""
        where = patch.window.slices
        behind = cv2.multiply(self.rgb[where], cv2.cvtColor(patch.rgba[..., 3], cv2.COLOR_GRAY2RGB), scale=1 / 255)
        self.rgb[where] = cv2.add(behind, cv2.cvtColor(patch.rgba, cv2.COLOR_RGBA2RGB))
        depth, labels = patch.marks[..., self.depth_channel], patch.marks[..., LABEL]
        np.copyto(self.depth_m[where], depth * patch.metres * (depth != HOLE), where=depth != SEE_THROUGH)
        np.copyto(self.labels[where], labels if labelled else 0, where=labels > 0)


def canvas_of(backdrop: Layer, view: View, depth_channel: int, outside: tuple[int, ...] | None) -> Canvas:
    """A backdrop through `view`. Beyond its edges lies the colour `outside`, or its mirror image for None."""
    homography, shape = view.homography(backdrop.camera), view.camera.shape
    rgb = cv2.cvtColor(warp_color(backdrop.rgba, homography, shape, outside), cv2.COLOR_RGBA2RGB)
    marks = warp_nearest(backdrop.marks, homography, shape, mirrored=outside is None)
    depth_m = marks[..., SENSOR] * (depth_gain(homography, shape) * DEPTH_UNIT_M)
    return Canvas(rgb, depth_m, marks[..., LABEL].copy(), depth_channel)


def patch_of(layer: Layer, view: View) -> Patch:
    """`layer` through `view`. Out of sight, it is one clear pixel."""
    homography = view.homography(layer.camera)
    left, top, right, bottom = footprint(np.linalg.inv(homography), layer.camera.shape, view.camera.shape)
    window = Window(left, top, right, bottom) if left < right and top < bottom else Window(0, 0, 1, 1)
    homography[:, 2] = homography @ (window.left, window.top, 1)
    return Patch(
        window,
        warp_color(layer.rgba, homography, window.shape, CLEAR_RGBA),
        warp_nearest(layer.marks, homography, window.shape, mirrored=False),
        depth_gain(homography, window.shape) * DEPTH_UNIT_M,
    )


def backdrop_layer(backdrop: Backdrop) -> Layer:
    depth = depth_units(backdrop.depth_m)
    # Nothing in a starter scene is a container, so what its ignore mask marks are the best negatives that there are.
    ignored = backdrop.ignore_mask & (not backdrop.synthetic)
    marks = np.dstack([depth, depth, ignored * np.uint16(IGNORED)])
    return Layer(backdrop.camera, np.dstack([backdrop.rgb, np.zeros(depth.shape, np.uint8)]), marks)


def depth_units(depth_m: np.ndarray) -> np.ndarray:
    return np.minimum(depth_m / DEPTH_UNIT_M + 0.5, np.iinfo(np.uint16).max).astype(np.uint16)


def cut_out(frame: Frame) -> Cutout:
    """The frame less its photo, no larger or finer than training needs."""
    camera = frame.camera
    radius_px = float(np.sqrt(camera.fx * camera.fy) * np.linalg.norm(frame.size) / 2 / frame.translation[2])
    window = _kept_window(frame, radius_px)
    shrink = min(1.0, _KEPT_RADIUS_PX / radius_px)
    height, width = (max(2, round(side * shrink)) for side in window.shape)

    def averaged(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image[window.slices], (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)

    # Picked here, not by OpenCV's nearest-neighbour resize, which is off by up to half a pixel.
    rows = window.top + ((np.arange(height) + 0.5) * window.shape[0] / height).astype(int)
    columns = window.left + ((np.arange(width) + 0.5) * window.shape[1] / width).astype(int)

    def picked(image: np.ndarray) -> np.ndarray:
        return image[rows][:, columns]

    rgba = _separated(averaged(frame.rgb), averaged(frame.backdrop.rgb), averaged(_clearness(frame)) / 255)
    on_object, on_hand = picked(frame.object_mask), picked(frame.hand_mask)
    sensed_m, photo_m = picked(frame.sensor_depth), picked(frame.backdrop.depth_m)
    solid = on_hand if frame.transparent else on_hand | on_object
    sees_photo = ~solid & (np.abs(sensed_m - photo_m) < _SAME_DEPTH_M)
    sensor = np.where(sees_photo, SEE_THROUGH, np.maximum(depth_units(sensed_m), HOLE))
    exact = depth_units(picked(frame.depth)) * (on_object | on_hand)
    marks = np.dstack([sensor, exact, on_object * OBJECT + on_hand * HAND]).astype(np.uint16)
    layer = Layer(camera.cropped(window).resized(width, height), rgba, marks)
    pose = frame.rotation, frame.translation, frame.size
    held = frame.grasp is not None
    return Cutout(layer, frame.category, frame.background, *pose, frame.symmetry_deg, frame.transparent, held)


def _kept_window(frame: Frame, radius_px: float) -> Window:
    centre, drawn = frame.camera.project(frame.translation), frame.foreground.window
    near, far = _SHADOW_RADII * radius_px, _KEPT_RADII * radius_px
    limits = np.array([frame.camera.width, frame.camera.height])
    start = np.clip(np.clip((drawn.left, drawn.top), centre - far, centre - near), 0, limits - 2).astype(int)
    stop = np.clip(np.clip((drawn.right, drawn.bottom), centre + near, centre + far), start + 2, limits).astype(int)
    return Window(*start.tolist(), *stop.tolist())


def _clearness(frame: Frame) -> np.ndarray:
    """(H, W) uint8: the most of the photo, out of 255, that may show at each pixel."""
    foreground = frame.foreground
    clearness = np.full(frame.camera.shape, 255, np.uint8)
    inside = clearness[foreground.window.slices]
    inside[foreground.painted] = round(255 * _GLASS_TRANSMITTANCE)
    inside[foreground.hand_mask if frame.transparent else foreground.hand_mask | foreground.object_mask] = 0
    return clearness


def _separated(rgb: np.ndarray, photo: np.ndarray, clearness: np.ndarray) -> np.ndarray:
    """The uint8 RGBA that turns `photo` into `rgb`, letting through as much of the photo as it can."""
    ratios = (rgb + 1) / (photo + 1)
    alpha = np.minimum(np.minimum(ratios[..., 0], ratios[..., 1]), np.minimum(ratios[..., 2], clearness))
    added = np.maximum(rgb - alpha[..., None] * photo, 0)
    # A shadow that ended at the layer's edge would mark the container with a rectangle.
    to_edge = [np.minimum(np.arange(side), np.arange(side)[::-1]) for side in alpha.shape]
    fade = np.maximum(1 - np.minimum.outer(*to_edge) / _SHADOW_FADE_PX, 0)
    alpha += (1 - alpha) * fade * (clearness == 1)
    return (np.dstack([added, alpha * 255]) + 0.5).astype(np.uint8)
