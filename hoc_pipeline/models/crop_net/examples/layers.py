"""Layers that frames are taken apart into, and the canvas that puts them together again in new ways."""

from dataclasses import dataclass

import cv2
import numpy as np
import pyarrow as pa

from hoc_pipeline.dataset.frame import Backdrop
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.models.crop_net.inference.views import View, depth_gain, footprint, warp_color, warp_nearest
from hoc_pipeline.rendering.foreground import FIRST_PERSON

DEPTH_UNIT_M = 0.00025
# A layer's `marks` hold these three channels.
SENSOR, EXACT, LABEL = range(3)
SEE_THROUGH, HOLE = 0, 1  # in the depth channels: what lies behind is read, or nothing is
# Containers and things keep their labels in `frame.instances`. `HAND` is a hand and forearm that hold a container.
BODY, HAND, IGNORED = FIRST_PERSON, FIRST_PERSON + 1, 255
CLEAR_RGBA = (0, 0, 0, 255)


@dataclass(frozen=True, eq=False)
class Layer:
    """Something to put in front of a picture, which becomes `picture * alpha / 255 + rgb`."""

    camera: Camera
    rgba: np.ndarray  # (h, w, 4) uint8
    marks: np.ndarray  # (h, w, 3) uint16


@dataclass(frozen=True, eq=False)
class PackedLayer:
    """Most of a layer is clear, and LZ4 unpacks one in less time than it takes to warp."""

    camera: Camera
    rgba: bytes
    marks: bytes

    @classmethod
    def of(cls, layer: Layer) -> "PackedLayer":
        return cls(layer.camera, *(pa.compress(image, "lz4", asbytes=True) for image in (layer.rgba, layer.marks)))

    def __call__(self) -> Layer:
        return Layer(self.camera, self._unpacked(self.rgba, 4, np.uint8), self._unpacked(self.marks, 3, np.uint16))

    def _unpacked(self, packed: bytes, channels: int, dtype: type) -> np.ndarray:
        size = self.camera.width * self.camera.height * channels * np.dtype(dtype).itemsize
        return np.frombuffer(pa.decompress(packed, size, "lz4"), dtype).reshape(*self.camera.shape, channels)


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
    needs_depth: bool = False  # its labels cannot be told from its colour

    def paste(self, patch: Patch, lagging: Patch | None = None) -> None:
        """The colour is that of `lagging`, if there is one."""
        shown = lagging or patch
        where, rgba = shown.window.slices, shown.rgba
        behind = cv2.multiply(self.rgb[where], cv2.cvtColor(rgba[..., 3], cv2.COLOR_GRAY2RGB), scale=1 / 255)
        self.rgb[where] = cv2.add(behind, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))
        where, depth, labels = patch.window.slices, patch.marks[..., self.depth_channel], patch.marks[..., LABEL]
        np.copyto(self.depth_m[where], depth * patch.metres * (depth != HOLE), where=depth != SEE_THROUGH)
        np.copyto(self.labels[where], labels, where=labels > 0)
        self.needs_depth |= lagging is not None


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
