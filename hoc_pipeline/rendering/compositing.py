"""Laying a render on its photo, as the photo's camera would have drawn it."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LightRig
from hoc_pipeline.pictures.images import to_bytes
from hoc_pipeline.rendering.response import Response

_LEAST_ALPHA = 1 / 256  # less than this changes no byte
_BLUR_REACH_SIGMAS = 3
_SHARPENING_SIGMA_PX = 1.0
# After demosaicing and compression, a camera's noise is mostly in brightness.
_COLOR_GRAIN_SHARE = 0.4


def blur_reach_px(rig: LightRig) -> int:
    """How far beyond its mask a foreground can colour pixels: the pixel filter, then the blur."""
    return 1 + int(np.ceil(_BLUR_REACH_SIGMAS * rig.blur_px))


def composite_layer(
    layer: np.ndarray, backdrop: np.ndarray, rig: LightRig, response: Response, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(h, w, 3) uint8 pixels of the layer over its (h, w, 3) uint8 backdrop, and an (h, w) mask of those it colours."""
    if rig.blur_px > 0:
        side = 2 * blur_reach_px(rig) - 1
        layer = cv2.GaussianBlur(layer, (side, side), rig.blur_px)
    painted = layer[..., 3] > _LEAST_ALPHA
    index = np.flatnonzero(painted)
    front, rgb = layer.reshape(-1, 4).take(index, axis=0), backdrop.copy()
    if not index.size:
        return rgb, painted
    alpha = front[:, 3:]
    srgb = response.to_srgb(front[:, :3] + (1 - alpha) * response.light(rgb.reshape(-1, 3).take(index, axis=0)))
    if rig.sharpening > 0:
        rgb.reshape(-1, 3)[index] = to_bytes(srgb)
        soft = cv2.GaussianBlur(rgb, (5, 5), _SHARPENING_SIGMA_PX).reshape(-1, 3).take(index, axis=0)
        srgb += np.float32(rig.sharpening) * (srgb - soft * np.float32(1 / 255))
    noise = rng.standard_normal((len(index), 4), np.float32)
    grain = noise[:, :3] * _COLOR_GRAIN_SHARE + noise[:, 3:] * (1 - _COLOR_GRAIN_SHARE**2) ** 0.5
    # The backdrop has its own grain already.
    rgb.reshape(-1, 3)[index] = to_bytes(srgb + grain * (rig.grain * alpha))
    return rgb, painted
