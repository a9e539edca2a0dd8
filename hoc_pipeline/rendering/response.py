"""A camera's tone curve. It is undone on the photo, light is added up without it, and the sum gets it again.

So what is rendered has the contrast and saturation of the photo's own things, and what glass shows is unchanged.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import CONTRAST_PIVOT, LightRig, incident
from hoc_pipeline.pictures.images import linear_from_srgb, srgb_from_linear, to_bytes

_LEAST_SINE = 0.6  # exposure follows what faces a low light, not only the surface


@dataclass(frozen=True, eq=False)
class Response:
    pivot: np.ndarray  # (3,) float32 linear
    contrast: float

    @classmethod
    def of(cls, rig: LightRig, point_m: np.ndarray, up: np.ndarray) -> "Response":
        """For a camera that was exposed for that point of the surface."""
        white = np.array(rig.ambient, float)
        for light in rig.lights:
            towards, irradiance = incident(light, point_m)
            white += np.array(light.color) * irradiance * max(towards @ up, _LEAST_SINE) / np.pi
        return cls(np.maximum(CONTRAST_PIVOT * white, 1e-3).astype(np.float32), rig.contrast)

    @property
    def white(self) -> np.ndarray:
        """(3,): the light of a white card on the surface."""
        return self.pivot / CONTRAST_PIVOT

    def to_srgb(self, light: np.ndarray) -> np.ndarray:
        """(N, 3) linear light as sRGB in 0..1."""
        gains = np.diag(self.pivot ** np.float32(1 - self.contrast))
        return srgb_from_linear(cv2.pow(np.maximum(light, 0), self.contrast) @ gains)

    def light(self, rgb: np.ndarray) -> np.ndarray:
        """The float32 linear light that gave (..., 3) uint8 pixels."""
        return cv2.LUT(rgb.reshape(-1, 1, 3), self._light_of_byte).reshape(rgb.shape)

    def without_curve(self, rgb: np.ndarray) -> np.ndarray:
        """An (H, W, 3) uint8 picture as a camera without the curve would have taken it."""
        return cv2.LUT(rgb, to_bytes(srgb_from_linear(self._light_of_byte)))

    @cached_property
    def _light_of_byte(self) -> np.ndarray:
        shown = linear_from_srgb(np.arange(256, dtype=np.uint8))[:, None, None]
        return (self.pivot * (shown / self.pivot) ** (1 / self.contrast)).astype(np.float32)
