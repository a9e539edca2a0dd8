"""A photo's light rig: the user's lights where there are any, and an estimate of the rest."""

from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.camera_look import estimate_blur_px, estimate_grain, white_point
from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Light, LightRig, as_vector
from hoc_pipeline.backgrounds.lights_file import GivenLights, read_lights_file
from hoc_pipeline.backgrounds.surface import Surface


def light_rig(background: Background, surface: Surface, lights_file: Path | None) -> LightRig:
    given = read_lights_file(lights_file) if lights_file else GivenLights()
    white = white_point(background.rgb, surface.mask)
    level = float(white @ LUMINANCE)
    lights = given.lights or (
        Light("sun", as_vector(white / level), np.pi * level / 2, as_vector(-surface.normal), angle_deg=30),
    )
    return LightRig(
        lights,
        given.ambient or as_vector(white / 2),
        given.lights is None,
        estimate_blur_px(background.rgb) if given.blur_px is None else given.blur_px,
        estimate_grain(background.rgb) if given.grain is None else given.grain,
    )
