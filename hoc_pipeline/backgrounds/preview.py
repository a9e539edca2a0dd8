"""A picture of what was found in a photo."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.morphology import distance_to
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.pictures.drawing import Color, draw_segment, tinted

_FREE: Color = (0, 200, 110)
_SURFACE: Color = (40, 110, 255)
_IGNORED: Color = (255, 70, 40)
_NORMAL: Color = (255, 255, 0)
_NORMAL_LENGTH_M = 0.1


def preview_surface(background: Background, surface: Surface) -> np.ndarray:
    """(H, W, 3) uint8: the free area in green, the rest of the surface in blue and ignore marks in red.

    A yellow post 10 cm tall stands on the free area, to show the normal and the scale.
    """
    rgb = tinted(background.rgb, surface.free_mask, _FREE, 0.35)
    rgb = tinted(rgb, surface.mask & ~surface.free_mask & ~surface.ignore_mask, _SURFACE, 0.45)
    rgb = tinted(rgb, surface.ignore_mask, _IGNORED, 0.35)
    outlines = cv2.findContours(surface.ignore_mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(rgb, outlines, -1, _IGNORED, 1)

    if surface.free_mask.any():
        room_px = distance_to(~np.pad(surface.free_mask, 1))[1:-1, 1:-1]
        pixel = np.unravel_index(np.argmax(room_px), room_px.shape)
        foot_m = background.camera.rays()[pixel] * surface.scene_depth_m[pixel]
        draw_segment(rgb, background.camera, np.stack([foot_m, foot_m + _NORMAL_LENGTH_M * surface.normal]), _NORMAL)
    return rgb
