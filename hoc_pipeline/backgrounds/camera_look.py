"""How a photo's camera draws: the colour of white, blur and grain."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import LUMINANCE
from hoc_pipeline.pictures.images import linear_from_srgb

# After a camera's own white balance, the light is within about this much of neutral, in log units: from warm to
# cool, and from green to magenta. Colours much farther out are paint.
WARMTH_PRIOR = 0.13
MAGENTA_PRIOR = 0.12
# A colour's vote is its area to this power, so that one painted wall does not outvote many small white things.
AREA_EXPONENT = 0.4
# A pixel's vote is its brightness to this power, since the palest things are the likeliest to be white.
BRIGHTNESS_EXPONENT = 3
# Neutral gets a vote of its own, which decides when the photo holds nothing near grey.
NEUTRAL_VOTE = 0.1
# Automatic exposure puts a white card at about this radiance. The photo's brightest matt surfaces, taken to have
# BRIGHT_ALBEDO, say the rest: they count for BRIGHT_WEIGHT, since a scene may hold nothing pale.
USUAL_WHITE = 0.85
BRIGHT_ALBEDO = 0.7
BRIGHT_WEIGHT = 0.6
BRIGHT_PERCENTILE = 97
# The edge width that a sharp, anti-aliased render has already.
RENDER_BLUR_PX = 0.45
MAX_BLUR_PX = 2.5
MIN_EDGE_PIXELS = 30
_BLOCK_PX = 12
_CHROMA_EDGES = np.linspace(-0.82, 0.82, 42)


def white_point(rgb: np.ndarray) -> np.ndarray:
    """(3,) linear: the radiance that a white card on the surface would have in this photo."""
    step = max(1, max(rgb.shape) // 160)
    linear = linear_from_srgb(cv2.blur(rgb, (step, step))[::step, ::step]).reshape(-1, 3)
    bright = max(float(np.percentile(linear @ LUMINANCE, BRIGHT_PERCENTILE)), 0.01)
    level = (bright / BRIGHT_ALBEDO) ** BRIGHT_WEIGHT * USUAL_WHITE ** (1 - BRIGHT_WEIGHT)
    return level * _tint(linear, bright)


def _tint(linear: np.ndarray, bright: float) -> np.ndarray:
    """(3,) at unit luminance, from (N, 3) pixels: the middle of the pale, nearly grey colours.

    The mean colour would turn a wooden table into orange light.
    """
    weights = np.minimum(linear @ LUMINANCE / bright, 1.3) ** BRIGHTNESS_EXPONENT
    weights *= linear.max(axis=1) < 0.98  # clipped pixels have lost their colour
    red, green, blue = np.log(linear + 1e-3).T
    area = np.histogram2d(red - green, blue - green, [_CHROMA_EDGES.tolist()] * 2, weights=weights)[0] / len(linear)
    centres = (_CHROMA_EDGES[1:] + _CHROMA_EDGES[:-1]) / 2
    redness, blueness = np.meshgrid(centres, centres, indexing="ij")
    warmth, magenta = (redness - blueness) / 2, (redness + blueness) / 2
    prior = np.exp(-((warmth / WARMTH_PRIOR) ** 2 + (magenta / MAGENTA_PRIOR) ** 2) / 2)
    votes = prior * cv2.GaussianBlur(area, (0, 0), 0.7) ** AREA_EXPONENT
    tint = np.exp(np.array([(votes * redness).sum(), 0, (votes * blueness).sum()]) / (votes.sum() + NEUTRAL_VOTE))
    return tint / (tint @ LUMINANCE)


def estimate_blur_px(rgb: np.ndarray) -> float:
    """The Gaussian sigma that makes a sharp render's edges as wide as the photo's.

    A step of width s has a peak slope in proportion to 1 / s, so the slopes after two known blurs give s.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    fine_px, coarse_px = 0.7, 1.6
    fine, coarse = (_slope(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)) for sigma in (fine_px, coarse_px))
    edges = (cv2.Canny(cv2.GaussianBlur(grey, (0, 0), coarse_px), 25, 50, L2gradient=True) > 0) & (coarse > 3)
    if edges.sum() < MIN_EDGE_PIXELS:
        return 0.0
    # The median, since shadows make soft edges in the sharpest photo, and thin lines seem sharper than any step.
    ratio = max(float(np.median(fine[edges] / coarse[edges])) ** 2, 1.01)
    # A central difference spreads an edge like a box two pixels wide, whose variance is a third.
    width_squared = (coarse_px**2 - ratio * fine_px**2) / (ratio - 1) - 1 / 3
    return float(np.sqrt(np.clip(width_squared - RENDER_BLUR_PX**2, 0, MAX_BLUR_PX**2)))


def _slope(grey: np.ndarray) -> np.ndarray:
    return np.hypot(*np.gradient(grey))


def estimate_grain(rgb: np.ndarray) -> float:
    """The standard deviation of the noise in sRGB 0..1, from the photo's plainest unclipped blocks."""
    unit = rgb.astype(np.float32) / 255
    # What a 5 x 5 mean leaves of white noise has 24 / 25 of its variance.
    detail = (unit - cv2.blur(unit, (5, 5))) ** 2 * (25 / 24)
    blocks = (max(1, rgb.shape[1] // _BLOCK_PX), max(1, rgb.shape[0] // _BLOCK_PX))
    variance, level = (cv2.resize(image, blocks, interpolation=cv2.INTER_AREA).mean(axis=2) for image in (detail, unit))
    usable = variance[(level > 0.08) & (level < 0.92)]
    return float(np.sqrt(np.percentile(usable, 20))) if usable.size else 0.0
