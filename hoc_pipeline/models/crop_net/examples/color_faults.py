"""What another colour camera would make of a training picture. None of it moves a label."""

import cv2
import numpy as np

from hoc_pipeline.models.crop_net.examples.clutter import smooth_noise

# The chance of each fault. They were set by looking at batches beside real frames, not tuned one by one.
_UNEVEN_LIGHT, _GREY, _PROJECTED_DOTS, _JPEG = 0.25, 0.1, 0.35, 0.2
_DEFOCUS, _MOTION, _LOW_RESOLUTION, _SHARPEN = 0.14, 0.1, 0.08, 0.3
_LEVELS = np.arange(256) / 255
_LAPLACIAN = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32)
_UNCHANGED = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]], np.float32)


def photographed(rgb: np.ndarray, grain: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """(h, w, 3) uint8 with another white balance, exposure, tone curve and focus, and `grain` (uint8 noise about 128).

    `scale` is how many of its pixels one of a 640x480 frame covers.
    """
    shape = rgb.shape[0], rgb.shape[1]
    saturation, gains = rng.uniform(0.6, 1.6), np.exp(rng.normal(0, 0.08, (3, 1)) + rng.normal(-0.03, 0.15))
    rgb = cv2.transform(rgb, (np.eye(3) * saturation + (1 - saturation) / 3) * gains)
    if rng.random() < _UNEVEN_LIGHT:
        light = cv2.convertScaleAbs(smooth_noise(shape, int(rng.integers(2, 6)), rng), None, rng.uniform(8, 30), 128)
        rgb = cv2.multiply(rgb, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 128)
    rgb = _focused(cv2.LUT(rgb, _tone_curve(rng)), scale, rng)
    strength = 0.25 * rng.random() ** 3
    rgb = cv2.addWeighted(rgb, 1, grain, strength, -128 * strength)
    if rng.random() < _GREY:
        rgb = _monochrome(rgb, grain, rng)
    if rng.random() < _JPEG:
        _, file = cv2.imencode(".jpg", rgb, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 92))))
        rgb = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
    return rgb


def _tone_curve(rng: np.random.Generator) -> np.ndarray:
    """(256,) uint8. Glare lifts the blacks, and a webcam's contrast crushes them."""
    black, contrast = rng.uniform(-0.05, 0.07), rng.uniform(-0.2, 0.5)
    levels = _LEVELS ** np.exp(rng.normal(0, 0.18))
    levels += contrast * (levels**2 * (3 - 2 * levels) - levels)
    return (255 * np.clip(black + (1 - black) * levels, 0, 1)).astype(np.uint8)


def _focused(rgb: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    choice, size = rng.random(), (rgb.shape[1], rgb.shape[0])
    if (choice := choice - _DEFOCUS) < 0:
        return cv2.GaussianBlur(rgb, (5, 5), 0.3 + rng.random() * scale, sigmaY=0.3 + rng.random() * scale)
    if (choice := choice - _MOTION) < 0:
        angle, streak = rng.uniform(0, np.pi), np.zeros((11, 11), np.float32)
        half = np.rint(rng.uniform(1, 5) * scale * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        cv2.line(streak, (5 - half).tolist(), (5 + half).tolist(), (1,))
        return cv2.filter2D(rgb, -1, streak / streak.sum())
    if (choice := choice - _LOW_RESOLUTION) < 0:
        shrink = 1 + rng.uniform(0.4, 2) * scale
        return cv2.resize(cv2.resize(rgb, [int(side / shrink) for side in size], interpolation=cv2.INTER_AREA), size)
    return cv2.filter2D(rgb, -1, _UNCHANGED + _LAPLACIAN * rng.uniform(0.1, 0.6)) if choice < _SHARPEN else rgb


def _monochrome(rgb: np.ndarray, grain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A depth camera's infrared picture also shows the dots of its projector."""
    grey = cv2.transform(rgb, rng.dirichlet((2, 2, 2))[None])
    if rng.random() < _PROJECTED_DOTS:
        points = (grain[..., 0] > rng.uniform(180, 205)).astype(np.float32)
        dots = cv2.GaussianBlur(points, (5, 5), rng.uniform(0.6, 1.2))
        grey = cv2.convertScaleAbs(grey * (1 + dots * rng.uniform(0.5, 3)))
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
