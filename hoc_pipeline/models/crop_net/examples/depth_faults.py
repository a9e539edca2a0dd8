"""What other kinds of depth camera would make of a training picture's depth.

Frames hold exact depth, and that of an active stereo camera, with its wide holes around every outline. Structured light
and time of flight leave thin ones and swell the outline. Learned stereo and phones leave none, and blur it.
"""

import cv2
import numpy as np

from hoc_pipeline.models.crop_net.examples.clutter import smooth_noise

# The chance of each fault. They were set by looking at batches beside real frames, not tuned one by one.
_LEFT_EXACT, _FILLED_FROM_EXACT, _FILLED_FROM_STEREO = 0.1, 0.85, 0.5
_SWOLLEN, _SMOOTHED_FROM_EXACT, _SMOOTHED_FROM_STEREO, _SHADOWED = 0.25, 0.45, 0.12, 0.6
_WAVES, _QUANTISED, _HOLES, _OUT_OF_RANGE, _VIEW_ENDS = 0.25, 0.12, 0.15, 0.08, 0.05
_MISALIGNED, _MOST_MISALIGNMENT_PX = 0.35, 3.0  # the largest spread
_BEYOND_M = 1000.0
_STEP = 1.03  # the ratio of two depths that makes an outline


def measured(depth_m: np.ndarray, is_exact: bool, scale: float, rng: np.random.Generator) -> np.ndarray:
    """(h, w) float32 metres, 0 for no reading. `scale` is how many of its pixels one of a 640x480 frame covers."""
    if is_exact and rng.random() < _LEFT_EXACT:
        return depth_m
    shape = depth_m.shape[0], depth_m.shape[1]
    if rng.random() < (_FILLED_FROM_EXACT if is_exact else _FILLED_FROM_STEREO):
        # Stereo's holes lie on the far side of an outline, so they take the farthest depth around them.
        reach_px = rng.uniform(6, 14) if is_exact else rng.uniform(1, 8)
        depth_m = np.where(depth_m > 0, depth_m, cv2.dilate(depth_m, _square(reach_px * scale)))
    if rng.random() < _SWOLLEN:
        depth_m = _swollen(depth_m, rng.uniform(1, 2.5) * scale, rng)
    if rng.random() < (_SMOOTHED_FROM_EXACT if is_exact else _SMOOTHED_FROM_STEREO):
        depth_m = _smoothed(depth_m, np.exp(rng.uniform(-0.4, 1.8)) * scale)
    elif is_exact and rng.random() < _SHADOWED:
        beside_m = _shifted(depth_m, rng.normal(0, 3 * scale, 2))
        depth_m = depth_m * ((depth_m < beside_m * _STEP) | (beside_m == 0))
    if is_exact or rng.random() < _WAVES:
        depth_m = depth_m * (1 + smooth_noise(shape, int(rng.integers(5, 48)), rng) * rng.uniform(0, 0.0035))
    if rng.random() < _QUANTISED:
        step_m = rng.uniform(0.002, 0.008)
        depth_m = np.rint(depth_m / step_m) * np.float32(step_m)
    depth_m = _with_gaps(depth_m, rng)
    if rng.random() < _MISALIGNED:
        depth_m = _shifted(depth_m, rng.normal(0, rng.uniform(0, _MOST_MISALIGNMENT_PX) * scale, 2))
    return depth_m


def _swollen(depth_m: np.ndarray, reach_px: float, rng: np.random.Generator) -> np.ndarray:
    """Near things spread over their outlines, raggedly."""
    nearest_m = cv2.erode(np.where(depth_m > 0, depth_m, np.float32(_BEYOND_M)), _square(reach_px))
    ragged = smooth_noise((depth_m.shape[0], depth_m.shape[1]), 28, rng) < rng.uniform(0, 2)
    return np.where((nearest_m * _STEP < depth_m) & ragged, nearest_m, depth_m)


def _smoothed(depth_m: np.ndarray, sigma_px: float) -> np.ndarray:
    """Disparity is what gets blurred, so a far wall hardly pulls a near outline back."""
    valid = (depth_m > 0).astype(np.float32)
    weight, disparity = (cv2.GaussianBlur(image, (0, 0), sigma_px) for image in (valid, valid / (depth_m + 1 - valid)))
    return weight * (weight > 0.2) / np.maximum(disparity, 1e-6)


def _with_gaps(depth_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shape = depth_m.shape[0], depth_m.shape[1]
    if rng.random() < _HOLES:
        depth_m = depth_m * (smooth_noise(shape, int(rng.integers(4, 32)), rng) < rng.uniform(0.4, 2))
    if rng.random() < _OUT_OF_RANGE:  # a dark floor or a far wall
        sample_m = np.sort(depth_m[::8, ::8], axis=None)
        depth_m = depth_m * (depth_m < 1.05 * sample_m[int(len(sample_m) * rng.uniform(0.4, 0.9))])
    if rng.random() < _VIEW_ENDS:  # the depth camera's view is often narrower than the colour camera's
        depth_m = depth_m.copy()
        np.rot90(depth_m, int(rng.integers(4)))[: int(rng.uniform(0.05, 0.5) * min(shape))] = 0
    return depth_m


def _shifted(depth_m: np.ndarray, by_px: np.ndarray) -> np.ndarray:
    matrix = np.column_stack([np.eye(2), by_px])
    return cv2.warpAffine(depth_m, matrix, depth_m.shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)


def _square(reach_px: float) -> np.ndarray:
    return np.ones((2 * max(1, round(reach_px)) + 1,) * 2, np.uint8)
