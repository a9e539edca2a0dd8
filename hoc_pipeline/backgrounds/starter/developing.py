"""From a render's linear light to what a small, cheap camera would have saved."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LUMINANCE, Vector, as_vector
from hoc_pipeline.backgrounds.starter.textures import Rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.pictures.images import decode_image, encode_image, srgb_from_linear, to_bytes

# Highlights roll off from here instead of clipping.
_SHOULDER = 0.7
# However dark the scene, exposure stops where this percentile of it reaches white.
_HIGHLIGHT_PERCENTILE = 96
# Windows are left to burn out. The lights make a white card on the table about 1.
_UNMETERED_ABOVE = 1.0
# Stops from what the meter asks for. Scenes take these in turn: of seven, one is dim, one dull and one blown out.
METERED, DULL, DIM, BLOWN_OUT = (-0.25, 0.25), (-1.4, -0.7), (-3.0, -1.8), (0.9, 1.6)
EXPOSURES = (METERED, BLOWN_OUT, METERED, DULL, METERED, METERED, DIM)


@dataclass(frozen=True)
class Look:
    white_balance: Vector  # gains on linear light
    mean_luminance: float  # what automatic exposure aims for
    stops: float  # and how far it misses
    contrast: float  # an exponent on linear light
    vignetting: float  # an exponent on the cosine of the angle off the axis
    blur_px: float
    grain: float  # a standard deviation in sRGB 0..1
    jpeg_quality: int


def draw_look(rng: Rng, light_color: np.ndarray, exposure_stops: tuple[float, float]) -> Look:
    """White balance takes out most of the light's colour, and adds a cast of its own, now and then a strong one."""
    gains = light_color ** -rng.uniform(0.5, 1) * np.exp(rng.normal(0, rng.choice([0.045, 0.12], p=(0.75, 0.25)), 3))
    stops = rng.uniform(*exposure_stops)
    return Look(
        white_balance=as_vector(gains),
        mean_luminance=rng.uniform(0.17, 0.32),
        stops=stops,
        contrast=1 + 0.45 * rng.random() ** 2,
        vignetting=rng.uniform(0, 2),
        blur_px=rng.uniform(0.25, 0.75),
        grain=rng.uniform(0.003, 0.014) * 2 ** max(-stops / 3, 0),  # a camera that is short of light turns up its gain
        jpeg_quality=int(rng.integers(85, 98)),
    )


def develop(linear: np.ndarray, camera: Camera, look: Look, rng: Rng) -> np.ndarray:
    """The (H, W, 3) uint8 photo of (H, W, 3) linear light."""
    falloff = np.linalg.norm(camera.rays(), axis=-1, keepdims=True) ** np.float32(-look.vignetting)
    gains = np.array(look.white_balance, np.float32)
    light = cv2.GaussianBlur(np.maximum(linear, 0) * falloff * gains, (0, 0), look.blur_px)
    luminance = light @ LUMINANCE
    luminance = luminance[luminance <= max(_UNMETERED_ABOVE, np.median(luminance))]
    # Meters are not fooled all the way by a white or a black table.
    exposure = min((look.mean_luminance / luminance.mean()) ** 0.7, 1 / np.percentile(luminance, _HIGHLIGHT_PERCENTILE))
    light = 0.25 * (light * np.float32(exposure * 2**look.stops / 0.25)) ** look.contrast
    rolled = _SHOULDER + (1.03 - _SHOULDER) * np.tanh((light - _SHOULDER) / (1.03 - _SHOULDER))
    srgb = srgb_from_linear(np.where(light > _SHOULDER, rolled, light))
    srgb += look.grain * rng.standard_normal((*camera.shape, 1), np.float32)
    jpeg = encode_image(to_bytes(srgb), ".jpg", (cv2.IMWRITE_JPEG_QUALITY, look.jpeg_quality))
    return decode_image(jpeg)
