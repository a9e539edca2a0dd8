"""A starter scene's lights, in the room's frame: one main light from any side, a weaker one, and ambient light."""

from dataclasses import replace

import numpy as np

from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Light, Vector, as_vector, incident
from hoc_pipeline.backgrounds.starter.surroundings import Surroundings
from hoc_pipeline.backgrounds.starter.textures import Rng

# The range of each source's elevation in degrees, and of its warmth: -1 is a blue sky and 1 a filament bulb.
_SOURCES = {
    "window": ((20, 45), (-0.6, 0.1)),
    "panel": ((45, 80), (-0.2, 0.4)),
    "bulb": ((30, 75), (0.2, 1.0)),
    "spot": ((30, 70), (0.0, 0.8)),
    "sun": ((28, 70), (0.0, 0.5)),
}
_INDOOR_SOURCES = ("window", "window", "panel", "bulb", "spot")
# Furniture lines the walls, and a lamp must not end up inside it.
_WALL_CLEARANCE_M = 0.35
# Walls hide about a third of the ambient light from the table.
_INDOOR_AMBIENT_GAIN = 1.5


def draw_lights(
    rng: Rng, focus_m: np.ndarray, around: Surroundings, outdoors: bool
) -> tuple[tuple[Light, ...], Vector]:
    """The lights, main one first, and the ambient radiance. They make a white card on the table about white."""
    main_share = rng.uniform(0.4, 0.75)
    lights = [_lamp(rng, "sun" if outdoors else str(rng.choice(_INDOOR_SOURCES)), focus_m, around, main_share)]
    if not outdoors and rng.random() < 0.6:
        lights.append(_lamp(rng, str(rng.choice(_INDOOR_SOURCES)), focus_m, around, main_share * rng.uniform(0.1, 0.4)))
    sky = _color(rng.uniform(-0.7, 0)) if outdoors else np.sqrt(lights[0].color * _color(rng.uniform(-0.4, 0.4)))
    return tuple(lights), as_vector(sky * (1 - main_share) * (1 if outdoors else _INDOOR_AMBIENT_GAIN))


def _color(warmth: float) -> np.ndarray:
    color = np.exp(warmth * np.array([0.35, 0, -0.55]))
    return color / (color @ LUMINANCE)


def _lamp(rng: Rng, source: str, focus_m: np.ndarray, around: Surroundings, share: float) -> Light:
    elevations_deg, warmths = _SOURCES[source]
    limits = np.array([around.half_width_m, around.back_m]) - _WALL_CLEARANCE_M
    # Directions away from the back wall always fit, so this ends within a few draws.
    while True:
        elevation, azimuth = np.radians(rng.uniform(*elevations_deg)), rng.uniform(0, 2 * np.pi)
        towards = np.array(
            [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
        )
        position = focus_m + towards * rng.uniform(1.3, 2.3)
        if source == "sun" or (abs(position[0]) < limits[0] and position[1] < limits[1]):
            break
    color, direction, at = as_vector(_color(rng.uniform(*warmths))), as_vector(-towards), as_vector(position)
    if source == "sun":
        # From a clear sky to thin cloud.
        light = Light("sun", color, 1.0, direction, angle_deg=float(np.exp(rng.uniform(0, 3.5))))
    elif source in ("window", "panel"):
        side = rng.uniform(0.6, 1.2) if source == "window" else rng.uniform(0.3, 0.8)
        light = Light("area", color, 1.0, direction, at, 180.0, (side, side * rng.uniform(0.6, 1)))
    else:
        side = rng.uniform(0.04, 0.3)
        light = Light("spot" if source == "spot" else "point", color, 1.0, direction, at, 120.0, (side, side), 0.7)
    # A low light is allowed to leave the table dimmer, or it would burn out whatever faces it.
    return replace(light, strength=float(np.pi * share / (incident(light, focus_m)[1] * max(towards[2], 0.55))))
