"""How a photo's camera draws: the colour of white, contrast, edges and grain."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_rig import CONTRAST_PIVOT, LUMINANCE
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
# A window across the room says nothing of the table's light, so nothing counts as much brighter than what is nearby.
NEARBY_PERCENTILE, NEARBY_HEADROOM = 99.5, 1.3
# A photo with nothing brighter than this was short of light, and automatic exposure did not reach its aim.
DIM_BRIGHT = 0.25
# Where this share of what is nearby is burnt out, white lies beyond the top of the scale by about this gain.
BURNT_OUT, BURNT_OUT_SHARE, BURNT_OUT_GAIN = 0.9, 0.3, 1.6
# The edge width that a sharp, anti-aliased render has already.
RENDER_BLUR_PX = 0.45
MAX_BLUR_PX = 2.5
MIN_EDGE_PIXELS = 30
# Shadows make soft edges in the sharpest photo, and thin lines seem sharper than any step. In a real photo the things
# on the table, which containers must match, are a little sharper than the median. A render is in focus everywhere.
EDGE_PERCENTILE, RENDERED_EDGE_PERCENTILE = 65, 50
SHARPENING_PER_PX2 = 1.5  # for each square pixel by which edges are narrower than a render's
# A scene's darkest parts are about this share of white, and a tone curve pushes them lower. Every camera has some
# curve, though a plain scene shows nothing of it.
DARK_PERCENTILE, USUAL_DARK = 3, 0.01
CONTRAST_LIMITS = (1.25, 1.8)
_BLOCK_PX = 12
_CHROMA_EDGES = np.linspace(-0.82, 0.82, 42)


def white_point(rgb: np.ndarray, nearby: np.ndarray | None = None) -> np.ndarray:
    """(3,) linear: the radiance that a white card on the surface would have in this photo.

    `nearby` is (H, W) bool: the surface and what is no farther off, which are in the same light.
    """
    step = max(1, max(rgb.shape) // 160)
    linear = linear_from_srgb(cv2.blur(rgb, (step, step))[::step, ::step]).reshape(-1, 3)
    luminance = linear @ LUMINANCE
    near = luminance if nearby is None else luminance[nearby[::step, ::step].ravel()]
    near = near if near.size else luminance
    ceiling = NEARBY_HEADROOM * np.percentile(near, NEARBY_PERCENTILE)
    bright = max(float(min(np.percentile(luminance, BRIGHT_PERCENTILE), ceiling)), 0.01)
    usual = USUAL_WHITE * min(bright / DIM_BRIGHT, 1)
    level = (bright / BRIGHT_ALBEDO) ** BRIGHT_WEIGHT * usual ** (1 - BRIGHT_WEIGHT)
    burnt_out = min(float(np.mean(near > BURNT_OUT)) / BURNT_OUT_SHARE, 1)
    return level * BURNT_OUT_GAIN**burnt_out * _tint(linear, bright)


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


def estimate_contrast(rgb: np.ndarray, white: np.ndarray) -> float:
    """The exponent of the camera's tone curve, from how dark the darkest channel gets beside (3,) linear `white`."""
    darkest = linear_from_srgb(cv2.blur(rgb, (3, 3))[::3, ::3].min(axis=2))
    dark = max(float(np.percentile(darkest, DARK_PERCENTILE) / (white @ LUMINANCE)), 1e-4)
    return float(np.clip(np.log(dark / CONTRAST_PIVOT) / np.log(USUAL_DARK / CONTRAST_PIVOT), *CONTRAST_LIMITS))


def estimate_edges(rgb: np.ndarray, is_rendered: bool = False) -> tuple[float, float]:
    """The Gaussian sigma, or else the amount of sharpening, that makes a render's edges as wide as the photo's.

    A step of width s has a peak slope in proportion to 1 / s, so the slopes after two known blurs give s.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    fine_px, coarse_px = 0.7, 1.6
    fine, coarse = (_slope(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)) for sigma in (fine_px, coarse_px))
    edges = (cv2.Canny(cv2.GaussianBlur(grey, (0, 0), coarse_px), 25, 50, L2gradient=True) > 0) & (coarse > 3)
    if edges.sum() < MIN_EDGE_PIXELS:
        return 0.0, 0.0
    percentile = RENDERED_EDGE_PERCENTILE if is_rendered else EDGE_PERCENTILE
    ratio = max(float(np.percentile(fine[edges] / coarse[edges], percentile)) ** 2, 1.01)
    # A central difference spreads an edge like a box two pixels wide, whose variance is a third.
    width_squared = (coarse_px**2 - ratio * fine_px**2) / (ratio - 1) - 1 / 3
    excess = width_squared - RENDER_BLUR_PX**2
    return float(np.sqrt(np.clip(excess, 0, MAX_BLUR_PX**2))), float(np.clip(-SHARPENING_PER_PX2 * excess, 0, 1))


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
