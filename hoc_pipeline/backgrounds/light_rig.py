"""How a photo is lit and how its camera draws, in the camera frame.

Strengths are in the photo's exposure: a radiance of 1 is a white pixel. Colours are linear.
"""

from dataclasses import dataclass
from typing import Literal

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Light:
    kind: Literal["sun", "point", "spot", "area"]
    color: Vector
    strength: float  # as in Blender: irradiance for a sun (pi makes a white card that faces it white), else watts
    direction: Vector = (0.0, 0.0, 1.0)  # unit, the way that the light travels; not for a point
    position_m: Vector = (0.0, 0.0, 0.0)  # not for a sun
    angle_deg: float = 10.0  # a sun's angular diameter, a spot's full cone, an area's spread
    size_m: tuple[float, float] = (0.1, 0.1)  # an area's sides; the first is a point's or spot's diameter
    blend: float = 0.15  # how soft a spot's edge is, 0 to 1


@dataclass(frozen=True)
class LightRig:
    lights: tuple[Light, ...]  # the main one first
    ambient: Vector  # the radiance from every direction that the photo does not show
    estimated: bool  # False when the user gave the lights
    blur_px: float  # sigma of the Gaussian that makes a sharp render as soft as the photo
    grain: float  # the photo's noise, as a standard deviation in sRGB 0..1
