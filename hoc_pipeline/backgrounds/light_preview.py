"""A quick picture of a light rig, to judge against its photo."""

import numpy as np

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.light_rig import LightRig, incident
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.pictures.images import srgb_from_linear, to_bytes

# Albedo and gloss: white shows tint and exposure, grey the shading, and polished black where each light is.
_BALLS = ((0.8, 0.0), (0.18, 0.0), (0.01, 1.0))
_RADIUS_SHARE = 0.09
_MIN_HIGHLIGHT_DEG = 12.0


def preview_lights(background: Background, rig: LightRig) -> np.ndarray:
    """(H, W, 3) uint8: the photo with three balls over it, lit by the rig alone."""
    rgb, camera = background.rgb.copy(), background.camera
    radius = max(1, int(_RADIUS_SHARE * min(camera.shape)))
    depth_m = float(np.median(background.depth_m[background.depth_m > 0]))
    for index, (albedo, gloss) in enumerate(_BALLS):
        u, v = camera.width // 2 + (index - 1) * 5 * radius // 2, camera.height * 4 // 5
        window = Window(u - radius, v - radius, u + radius + 1, v + radius + 1)
        rays = camera.cropped(window).rays()
        centre_m = rays[radius, radius] * depth_m
        normals, coverage = _ball(normalized(rays), normalized(centre_m), radius)
        mirrored = normalized(rays) - 2 * (normalized(rays) * normals).sum(axis=-1, keepdims=True) * normals
        linear = np.zeros_like(normals) + albedo * np.array(rig.ambient)
        for light in rig.lights:
            towards, irradiance = incident(light, centre_m)
            size_deg = max(light.angle_deg if light.kind == "sun" else 0, _MIN_HIGHLIGHT_DEG)
            highlight = mirrored @ towards > np.cos(np.radians(size_deg / 2))
            shading = albedo * np.maximum(normals @ towards, 0) + gloss * highlight
            linear += shading[..., None] * np.multiply(light.color, irradiance / np.pi)
        rgb[window.slices] = to_bytes(coverage * srgb_from_linear(linear) + (1 - coverage) * rgb[window.slices] / 255)
    return rgb


def _ball(views: np.ndarray, centre: np.ndarray, radius_px: int) -> tuple[np.ndarray, np.ndarray]:
    """(h, w, 3) normals and (h, w, 1) coverage of the largest ball, centred on a unit vector, that the views hold."""
    along = (views @ centre)[..., None]
    offset = views * along - centre
    miss = np.linalg.norm(offset, axis=-1, keepdims=True)
    radius = min(miss[[0, -1]].min(), miss[:, [0, -1]].min())
    normals = normalized(offset - views * np.sqrt(np.maximum(radius**2 - miss**2, 0)))
    return normals, np.clip((1 - miss / radius) * radius_px, 0, 1)
