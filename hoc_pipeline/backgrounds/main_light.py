"""Where a photo's main light is, how large it is, and how much of the light it gives."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_probes import find_probes
from hoc_pipeline.backgrounds.light_shading import shading_scores
from hoc_pipeline.backgrounds.light_shadows import shadow_evidence
from hoc_pipeline.backgrounds.point_map import point_map_of
from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.pictures.images import linear_from_srgb

CANDIDATES = 160
MIN_ELEVATION_DEG = 15
# How shading counts beside shadows, and how fast belief falls with their joint score. Tuned on starter scenes.
SHADING_WEIGHT = 0.6
SHARPNESS = 20.0
# With no shadow to measure, the light is taken to be broad and to give this share of what the surface gets.
USUAL_SHARE = 0.45
USUAL_ANGLE_DEG = 40.0
SHARE_LIMITS = (0.25, 0.68)
# Shadows that correlate this well with the photo are believed in full.
TRUSTED_CORRELATION = 0.5
# The angular diameter of a light whose shadows are best matched after each blur, in grid cells.
ANGLE_DEG_OF_PENUMBRA = {0.7: 8.0, 1.3: 18.0, 2.2: 35.0, 3.5: 55.0}


@dataclass(frozen=True, eq=False)
class MainLight:
    towards: np.ndarray  # (3,) unit, from the surface to the light, in the camera frame
    angle_deg: float  # its angular diameter
    share: float  # of the light that falls on the surface


def estimate_main_light(background: Background, surface: Surface) -> MainLight:
    """The mean of the directions, weighted by how well each explains the photo. With no evidence it is overhead."""
    linear, probes = linear_from_srgb(background.rgb), find_probes(point_map_of(background), surface)
    directions = _candidates()
    scores = SHADING_WEIGHT * shading_scores(linear, probes, directions)
    shadows = shadow_evidence(linear, background.camera, surface, probes)
    if shadows:
        scores += [fit.correlation for fit in shadows.fits(directions)]
    # The last factor is the prior: a low light puts little on a table, so it is seldom the main one.
    towards = normalized((np.exp(SHARPNESS * (scores - scores.max())) * directions[:, 2]) @ directions)

    angle_deg, share = USUAL_ANGLE_DEG, USUAL_SHARE
    if shadows:
        fits = {angle: shadows.fits(towards[None], blur)[0] for blur, angle in ANGLE_DEG_OF_PENUMBRA.items()}
        seen_angle_deg = max(fits, key=lambda angle: fits[angle].correlation)
        fit = fits[seen_angle_deg]
        trust = float(np.clip(fit.correlation / TRUSTED_CORRELATION, 0, 1))
        angle_deg += trust * (seen_angle_deg - angle_deg)
        share += trust * (float(np.clip(1 - np.exp(-fit.darkening), *SHARE_LIMITS)) - share)
    return MainLight(frame_with_z(surface.normal) @ towards, angle_deg, share)


def _candidates() -> np.ndarray:
    """(CANDIDATES, 3) directions spread evenly over the sky, along a golden-angle spiral."""
    index, lowest = np.arange(CANDIDATES), np.sin(np.radians(MIN_ELEVATION_DEG))
    z, turn = lowest + (1 - lowest) * (index + 0.5) / CANDIDATES, index * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z], axis=1)
