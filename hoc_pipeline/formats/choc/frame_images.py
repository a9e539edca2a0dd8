"""A CHOC frame's images, decoded."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.formats.choc.layout import HAND_VALUE
from hoc_pipeline.formats.choc.release import ListedFrame, ObjectEntry
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.pictures.images import read_image

# The background is 13 or 14. A true NOCS value lies within 0.5 of the middle, so one of its channels is 54 or more.
_DARKEST_NOCS = 32
_ROUNDED_DOWN_MM = 0.5


@dataclass(frozen=True, eq=False)
class LabelImages:
    """Cropped to `window`, which holds everything that they show."""

    window: Window
    rays: np.ndarray  # (h, w, 3), with z = 1
    object_mask: np.ndarray  # (h, w) bool: the visible container, where it has depth
    hand_mask: np.ndarray  # (h, w) bool
    depth_m: np.ndarray  # (h, w), 0 outside both masks
    nocs: np.ndarray  # (h, w, 3) float32 in 0..1, drawn through the hand
    has_nocs: np.ndarray  # (h, w) bool


def read_label_images(frame: ListedFrame, entry: ObjectEntry, camera: Camera) -> LabelImages:
    mask = _read(frame.images["mask"], camera, np.uint8, colour=False)
    depth_mm = _read(frame.images["depth"], camera, np.uint16, colour=False)
    nocs = _read(frame.images["nocs"], camera, np.uint8, colour=True)
    has_nocs = any_channel_above(nocs, _DARKEST_NOCS)
    left, top, width, height = cv2.boundingRect(mask | has_nocs)
    window = Window(left, top, left + width, top + height)
    mask, depth_mm, nocs, has_nocs = (image[window.slices] for image in (mask, depth_mm, nocs, has_nocs))
    if stray := set(np.flatnonzero(np.bincount(mask.ravel())).tolist()) - {0, entry.mask_value, HAND_VALUE}:
        raise HocError(f"{frame.images['mask']}: has the value {min(stray)}, but its object is a {entry.category}.")
    object_mask = (mask == entry.mask_value) & (depth_mm > 0)
    if not object_mask.any():
        raise HocError(f"{frame.images['mask']}: none of the container is visible and has depth.")
    depth_m = np.where((mask > 0) & (depth_mm > 0), (depth_mm + _ROUNDED_DOWN_MM) / 1000, 0)
    rays = camera.cropped(window).rays()
    return LabelImages(window, rays, object_mask, mask == HAND_VALUE, depth_m, nocs / np.float32(255), has_nocs)


def read_colour(frame: ListedFrame, camera: Camera) -> np.ndarray:
    """(H, W, 3) uint8."""
    return _read(frame.images["rgb"], camera, np.uint8, colour=True)


def read_foreground_mask(frame: ListedFrame, camera: Camera) -> np.ndarray:
    """(H, W) uint8, above 0 on the container and the hand."""
    return _read(frame.images["mask"], camera, np.uint8, colour=False)


def any_channel_above(image: np.ndarray, level: int) -> np.ndarray:
    """(H, W, 3) uint8 to (H, W) bool, many times as fast as `max` over the last axis."""
    return cv2.inRange(image, np.zeros(3), np.full(3, float(level))) == 0


def _read(path: Path, camera: Camera, dtype: type[np.unsignedinteger], colour: bool) -> np.ndarray:
    image = read_image(path)
    if image.shape[:2] != camera.shape:
        raise HocError(f"{path}: is {image.shape[1]}x{image.shape[0]}, not {camera.width}x{camera.height}.")
    if image.dtype != dtype or (colour and image.ndim == 2):
        raise HocError(f"{path}: is not {8 * np.dtype(dtype).itemsize}-bit{' colour' if colour else ''}.")
    return image if colour or image.ndim == 2 else np.ascontiguousarray(image[..., 0])
