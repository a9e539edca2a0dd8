"""How a photo is lit and how its camera draws, in the camera frame.

Strengths are in the photo's exposure: a radiance of 1 is a white pixel. Colours are linear.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.storage.files import read_json, require_format, write_json

FORMAT_VERSION = 2  # 1 had no contrast or sharpening
CONTRAST_PIVOT = 0.35
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)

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
    contrast: float = 1.0  # the tone curve: an exponent on linear light, about a grey of CONTRAST_PIVOT x white
    sharpening: float = 0.0  # the amount of an unsharp mask with a sigma of 1 pixel, on sRGB


def as_vector(values: Any) -> Vector:
    x, y, z = (float(value) for value in values)
    return x, y, z


def incident(light: Light, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (..., 3) unit directions from points to the light, and the (...) irradiance on cards there that face it.

    The irradiance is before the light's colour, and takes a lamp to be small beside its distance.
    """
    if light.kind == "sun":
        return np.broadcast_to(-np.array(light.direction), points_m.shape), np.full(points_m.shape[:-1], light.strength)
    offsets_m = np.array(light.position_m) - points_m
    towards = normalized(offsets_m)
    irradiance = light.strength / (4 * np.pi * np.maximum(np.square(offsets_m).sum(axis=-1), 1e-4))
    if light.kind == "point":
        return towards, irradiance
    off_axis_cos = -towards @ light.direction
    in_beam = off_axis_cos >= np.cos(np.radians(light.angle_deg / 2))
    return towards, irradiance * in_beam * (4 * off_axis_cos if light.kind == "area" else 1)


def save_light_rig(rig: LightRig, folder: Path) -> None:
    write_json(folder / "lights.json", {"format": FORMAT_VERSION} | asdict(rig))


def load_light_rig(folder: Path) -> LightRig:
    stored = read_json(folder / "lights.json")
    require_format(folder, stored["format"], FORMAT_VERSION)
    lights = []
    for light in stored["lights"]:
        fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in light.items()}
        lights.append(Light(**fields))
    ambient = as_vector(stored["ambient"])
    look = {key: stored[key] for key in ("blur_px", "grain", "contrast", "sharpening") if key in stored}
    return LightRig(tuple(lights), ambient, stored["estimated"], **look)
