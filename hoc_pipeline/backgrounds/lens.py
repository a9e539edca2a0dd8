"""Lens distortion, and the pinhole camera that is left once it is removed."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera

LensModel = Literal["brown", "realsense", "fisheye"]
# Zooming in further than this to hide empty corners would lose three quarters of the photo.
_MAX_ZOOM = 2.0
_ZOOM_STEP = 0.0025
_PROBE_SIDE = 33
# OpenCV's default of five steps leaves the rim of a wide lens pixels out.
_INVERSION_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5)


@dataclass(frozen=True)
class Lens:
    """How a real camera departs from its pinhole. Coefficients are in OpenCV's order."""

    model: LensModel = "brown"
    coefficients: tuple[float, ...] = ()
    skew_px: float = 0.0

    @property
    def is_pinhole(self) -> bool:
        return self.model != "fisheye" and not any(self.coefficients) and not self.skew_px


def source_pixels(lens: Lens, source: Camera, target: Camera) -> np.ndarray:
    """(H, W, 2) float32: for each pixel of the pinhole `target`, the (u, v) where `source` saw that ray."""
    coefficients = np.array(lens.coefficients or (0.0,) * 4)
    size = (target.width, target.height)
    maps = cv2.fisheye.initUndistortRectifyMap if lens.model == "fisheye" else cv2.initUndistortRectifyMap
    if lens.model == "realsense":
        # librealsense applies the tangential terms after the radial ones, where OpenCV adds the two.
        p1, p2 = coefficients[2:4].tolist()
        coefficients[2:4] = 0
    x, y = maps(np.eye(3), coefficients, np.eye(3), target.matrix, size, cv2.CV_32FC1)
    if lens.model == "realsense":
        r2 = np.square(target.rays()[..., :2]).sum(axis=-1)
        x, y = x + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return np.dstack([source.fx * x + lens.skew_px * y + source.cx, source.fy * y + source.cy]).astype(np.float32)


def pixel_rays(lens: Lens, camera: Camera) -> np.ndarray:
    """(H, W, 3) float32: the direction that each stored pixel looks in, with z = 1."""
    rays = camera.rays()
    if lens.is_pinhole:
        return rays
    rays[..., 0] -= lens.skew_px / camera.fx * rays[..., 1]
    stored, coefficients = rays[..., :2].reshape(-1, 1, 2).astype(float), np.array(lens.coefficients or (0.0,) * 4)
    if lens.model == "fisheye":
        ideal = cv2.fisheye.undistortPoints(stored, np.eye(3), coefficients)
    else:  # RealSense's variant differs by the product of its radial and tangential terms, far under a pixel
        ideal = cv2.undistortPointsIter(stored, np.eye(3), coefficients, np.eye(3), np.eye(3), _INVERSION_STOP)
    rays[..., :2] = ideal.reshape(*camera.shape, 2)
    return rays


def undistorted_camera(lens: Lens, source: Camera) -> Camera | None:
    """`source`, zoomed in just enough that every pixel shows the photo. None if no lens could be like this one."""
    if lens.is_pinhole:
        return source
    # A coarse grid whose outer points are the image's outer pixels.
    sx, sy = (_PROBE_SIDE - 1) / (source.width - 1), (_PROBE_SIDE - 1) / (source.height - 1)
    for zoom in np.arange(1, _MAX_ZOOM, _ZOOM_STEP).tolist():
        camera = replace(source, fx=source.fx * zoom, fy=source.fy * zoom)
        probe = Camera(camera.fx * sx, camera.fy * sy, camera.cx * sx, camera.cy * sy, _PROBE_SIDE, _PROBE_SIDE)
        pixels = source_pixels(lens, source, probe)
        inside = np.all((pixels > -0.5) & (pixels < (source.width - 0.5, source.height - 0.5)))
        unfolded = np.all(np.diff(pixels[..., 0], axis=1) > 0) and np.all(np.diff(pixels[..., 1], axis=0) > 0)
        if inside and unfolded:
            return camera
    return None
