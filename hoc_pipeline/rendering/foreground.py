"""What a render adds to its photo. It imports no renderer, so readers can use it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Window

# Depth labels lie on this grid (15 micrometres), which float32 holds exactly and shards store without loss.
LABEL_DEPTH_UNIT_M = 2.0**-16


@dataclass(frozen=True, eq=False)
class Foreground:
    """The container and arm of one frame. Arrays other than `shade` cover `window`."""

    window: Window
    rgb: np.ndarray  # (h, w, 3) uint8: the finished pixels, used where `painted`
    painted: np.ndarray  # (h, w) bool: pixels that the container or arm colours, soft edges included
    shade: np.ndarray  # uint8 grey over the whole image at any resolution: multiplies the photo's sRGB, 255 = 1
    object_mask: np.ndarray  # (h, w) bool: visible container
    hand_mask: np.ndarray  # (h, w) bool: visible hand, arm and sleeve
    object_depth_m: np.ndarray  # (h, w) float32: the container with nothing in front of it, 0 elsewhere
    hand_depth_m: np.ndarray  # (h, w) float32, 0 outside `hand_mask`
    sensor_depth_m: np.ndarray  # (h, w) float32: the whole window as the sensor sees it, 0 for none
    skin_tone: float | None  # 0 (lightest) to 1 (darkest); None on the table


def shaded(photo: np.ndarray, shade: np.ndarray) -> np.ndarray:
    """A new (H, W, 3) uint8 image: the photo with the foreground's shadows on it."""
    full = cv2.resize(shade, photo.shape[1::-1], interpolation=cv2.INTER_LINEAR_EXACT)
    return cv2.multiply(photo, cv2.cvtColor(full, cv2.COLOR_GRAY2RGB), scale=1 / 255)


def composited(photo: np.ndarray, foreground: Foreground) -> np.ndarray:
    """The finished (H, W, 3) uint8 frame."""
    rgb = shaded(photo, foreground.shade)
    np.copyto(rgb[foreground.window.slices], foreground.rgb, where=foreground.painted[..., None])
    return rgb
