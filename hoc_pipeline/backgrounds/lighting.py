"""A photo's light rig: the user's lights where there are any, and an estimate of the rest."""

from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.camera_look import estimate_contrast, estimate_edges, estimate_grain, white_point
from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Light, LightRig, Vector, as_vector, incident
from hoc_pipeline.backgrounds.lights_file import GivenLights, read_lights_file
from hoc_pipeline.backgrounds.main_light import estimate_main_light
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.core.errors import HocError

# A light lower than the angle with this sine would have to burn out whatever faces it to give the surface its share.
MIN_SINE = 0.6
# Beside a user's lights, ambient light makes up what the photo's white lacks, within these shares of it.
AMBIENT_SHARE_LIMITS = (0.15, 0.6)
# Lights that give less than this share of the photo's white are surely misplaced, or aimed the wrong way.
MIN_GIVEN_SHARE = 0.002
# Containers stand and are held around these heights above the surface.
_WORKING_HEIGHTS_M = (0.05, 0.3)
# A light more than 10 degrees below the horizon is under the surface.
_BELOW_SINE = -0.17
# What is within this times the depth of the free area's far part is taken to be in its light.
_NEARBY_FACTOR = 1.2


def light_rig(background: Background, surface: Surface, lights_file: Path | None) -> LightRig:
    given = read_lights_file(lights_file) if lights_file else GivenLights()
    reach_m = _NEARBY_FACTOR * np.percentile(surface.scene_depth_m[surface.free_mask], 90)
    white = white_point(background.rgb, surface.scene_depth_m < reach_m)
    if given.lights is None:
        lights, ambient = _estimated(background, surface, white)
    else:
        lights, lit_share = _by_strength(given.lights, background, surface, white)
        if lit_share < MIN_GIVEN_SHARE and given.ambient is None:
            raise HocError(
                f"{lights_file}: almost no light reaches the surface. Positions are metres in the camera frame (x "
                "right, y down, z forward), and direction is the way that the light travels. A lamp 1.5 m away needs "
                "a strength of about 40. To light the photo by ambient light alone, set ambient."
            )
        ambient = as_vector(white * np.clip(1 - lit_share, *AMBIENT_SHARE_LIMITS))
    edges = estimate_edges(background.rgb, background.synthetic)
    blur_px, sharpening = edges if given.blur_px is None else (given.blur_px, 0.0)
    # Beside a user's lights there is no curve unless they ask for one, so that a strength means what it says.
    contrast = estimate_contrast(background.rgb, white) if given.lights is None else 1.0
    return LightRig(
        lights=lights,
        ambient=given.ambient or ambient,
        estimated=given.lights is None,
        blur_px=blur_px,
        grain=estimate_grain(background.rgb) if given.grain is None else given.grain,
        contrast=given.contrast or contrast,
        sharpening=sharpening if given.sharpening is None else given.sharpening,
    )


def _estimated(background: Background, surface: Surface, white: np.ndarray) -> tuple[tuple[Light, ...], Vector]:
    """A sun and ambient light that together give a white card on the surface the radiance `white`."""
    main, level = estimate_main_light(background, surface), float(white @ LUMINANCE)
    strength = np.pi * level * main.share / max(float(main.towards @ surface.normal), MIN_SINE)
    sun = Light("sun", as_vector(white / level), strength, as_vector(-main.towards), angle_deg=main.angle_deg)
    return (sun,), as_vector(white * (1 - main.share))


def _by_strength(
    lights: tuple[Light, ...], background: Background, surface: Surface, white: np.ndarray
) -> tuple[tuple[Light, ...], float]:
    """The lights, strongest first, and their share of `white`, averaged over where containers will be."""
    free_m = background.camera.backproject(surface.scene_depth_m)[surface.free_mask]
    points_m = [p + height * surface.normal for p in free_m[:: 1 + len(free_m) // 50] for height in _WORKING_HEIGHTS_M]
    radiances = []
    for light in lights:
        towards, facing = incident(light, np.array(points_m))
        sines = towards @ surface.normal
        irradiance = np.mean(facing * np.maximum(sines, MIN_SINE) * (sines > _BELOW_SINE))
        radiances.append(float(irradiance * (LUMINANCE @ light.color) / np.pi))
    order = np.argsort(np.negative(radiances), kind="stable")
    return tuple(lights[index] for index in order), sum(radiances) / float(white @ LUMINANCE)
