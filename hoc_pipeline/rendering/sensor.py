"""What a RealSense D435 makes of exact depth: noise, ragged outlines, holes at edges, and glass.

Sizes are angles, so the model holds at any resolution. `benchmarks/sensor.py` compares it with a real capture.
"""

import cv2
import numpy as np
from scipy.special import ndtri

from hoc_pipeline.backgrounds.background import depth_from_stored, depth_to_stored
from hoc_pipeline.geometry.camera import Camera

# No pixel farther than this from the foreground changes. It cuts off the widest stereo shadows.
SENSOR_MARGIN_PX = 16

MAX_RANGE_M = 10.0
BASELINE_M = 0.05
# Stereo errs by a fixed disparity, so its depth error is this times the square of the range.
NOISE_AT_1M_M = 0.0039
# Units and exposures differ, so each frame's noise is scaled by a log-normal factor.
NOISE_SPREAD = 0.25
# The matching window makes neighbouring pixels err and fail together.
PATCH_RAD = 0.026
OUTLINE_JITTER_RAD = 0.001
# Matching fails on the far side of a step in inverse depth, as far out as the window still holds the near side.
EDGE_REACH_RAD = 0.014
EDGE_STEP_PER_M = 0.07
EDGE_STEP_SPREAD = 0.5
# The near side loses a thinner rim, along about half of its outline.
RIM_RAD = 0.004
DROPOUT_SHARE = 0.008
# Beta distributions, drawn once a frame: the share of glass with no reading, and the share of the other
# glass that reads what is behind it. What remains reads somewhere between the two.
GLASS_MISSING_BETA = (4.5, 1.6)
GLASS_SEE_THROUGH_BETA = (3.0, 2.6)
GLASS_PATCH_RAD = 0.035
# Cubic interpolation of unit white noise has this standard deviation.
_CUBIC_STD = 0.86


def sense(
    depth_m: np.ndarray, behind_m: np.ndarray, glass: np.ndarray, camera: Camera, rng: np.random.Generator
) -> np.ndarray:
    """(h, w) float32 sensor depth in whole millimetres, 0 for none.

    `depth_m` is the foreground's exact z, 0 where there is none. `behind_m` is what the sensor reads without
    the foreground, or without the glass where `glass` is true. It has its own noise already and gets no more.
    """
    depth_m, behind_m = depth_m.astype(np.float32, copy=False), behind_m.astype(np.float32, copy=False)
    side = 2 * SENSOR_MARGIN_PX + 1
    within_reach = cv2.dilate((depth_m > 0).view(np.uint8), np.ones((side, side), np.uint8)).view(bool)

    columns, rows = _jittered_pixels(camera, rng)
    front_m = cv2.remap(depth_m, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    clear = cv2.remap(glass.view(np.uint8), columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) > 0
    front = front_m > 0

    sigma_at_1m = np.float32(NOISE_AT_1M_M * rng.lognormal(0, NOISE_SPREAD))
    noisy_m = front_m + sigma_at_1m * front_m * front_m * _smooth_noise(camera, PATCH_RAD, rng)
    sensed_m = np.where(front, noisy_m, behind_m)

    mismatch_noise = _smooth_noise(camera, PATCH_RAD, rng)
    lost = _edge_holes(front_m, np.where(front, front_m, behind_m), mismatch_noise, camera)
    lost |= front & (mismatch_noise > ndtri(1 - DROPOUT_SHARE)) | (front_m > MAX_RANGE_M)
    if clear.any():
        sensed_m = np.where(clear, _through_glass(noisy_m, behind_m, camera, rng), sensed_m)
    sensed_m = np.where(within_reach, sensed_m * ~lost, behind_m)
    return depth_from_stored(depth_to_stored(np.maximum(sensed_m, 0)))


def _smooth_noise(camera: Camera, size_rad: float, rng: np.random.Generator) -> np.ndarray:
    """(h, w) float32 Gaussian noise of unit variance that is smooth over about `size_rad`."""
    cell = max(1, round(size_rad * camera.fx))
    coarse = rng.standard_normal((camera.height // cell + 4, camera.width // cell + 4), np.float32) / _CUBIC_STD
    field = cv2.resize(coarse, None, fx=cell, fy=cell, interpolation=cv2.INTER_CUBIC)
    top, left = rng.integers(cell, 2 * cell, 2)
    return field[top : top + camera.height, left : left + camera.width]


def _jittered_pixels(camera: Camera, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The (h, w) column and row that each pixel really measures."""
    jitter_px = np.float32(OUTLINE_JITTER_RAD * camera.fx)
    columns = np.arange(camera.width, dtype=np.float32) + jitter_px * _smooth_noise(camera, PATCH_RAD, rng)
    rows = np.arange(camera.height, dtype=np.float32)[:, None] + jitter_px * _smooth_noise(camera, PATCH_RAD, rng)
    return columns, rows


def _edge_holes(front_m: np.ndarray, scene_m: np.ndarray, mismatch_noise: np.ndarray, camera: Camera) -> np.ndarray:
    """(h, w) bool: pixels lost beside the foreground's depth steps, and on its steepest slopes."""
    front_per_m, scene_per_m = (np.divide(1, z, out=np.zeros_like(z), where=z > 0) for z in (front_m, scene_m))
    least_step_per_m = EDGE_STEP_PER_M * np.exp(-EDGE_STEP_SPREAD * mismatch_noise)
    mismatched = cv2.dilate(front_per_m, _disc(EDGE_REACH_RAD, camera)) - scene_per_m > least_step_per_m
    # A hole behind the foreground says nothing of how far away its background is.
    farthest_per_m = cv2.erode(np.where(scene_m > 0, scene_per_m, np.float32(np.inf)), _disc(RIM_RAD, camera))
    mismatched |= (front_per_m - farthest_per_m > least_step_per_m) & (mismatch_noise > 0)

    # The second camera is to the right, so a pixel is hidden from it if foreground to its right lands left of it there.
    columns, disparity = np.arange(camera.width, dtype=np.float32), np.float32(BASELINE_M * camera.fx)
    front_lands = np.where(front_m > 0, columns - disparity * front_per_m, np.float32(np.inf))
    leftmost = np.minimum.accumulate(front_lands[:, ::-1], axis=1)[:, ::-1]
    return mismatched | (leftmost < columns - disparity * scene_per_m - 1)


def _disc(radius_rad: float, camera: Camera) -> np.ndarray:
    side = 2 * min(max(1, round(radius_rad * camera.fx)), SENSOR_MARGIN_PX) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def _through_glass(surface_m: np.ndarray, behind_m: np.ndarray, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """(h, w) readings if every pixel were glass: mostly none, then what is behind, and at times the glass itself."""
    missing, see_through = rng.beta(*GLASS_MISSING_BETA), rng.beta(*GLASS_SEE_THROUGH_BETA)
    # Half a standard deviation either side of the threshold is a ramp, as the two matches blend.
    behind_share = np.clip(0.5 + np.float32(ndtri(see_through)) - _smooth_noise(camera, GLASS_PATCH_RAD, rng), 0, 1)
    reading_m = surface_m + behind_share * (behind_m - surface_m)
    found = _smooth_noise(camera, GLASS_PATCH_RAD, rng) > ndtri(missing)
    return reading_m * (found & ((behind_m > 0) | (behind_share == 0)))
