"""Exact masks and depths from one ray through each pixel centre, and how much of each outline pixel is covered."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.rendering.foreground import LABEL_DEPTH_UNIT_M
from hoc_pipeline.rendering.subject import Body, Subject

# A base that stands on the plane is at the plane's own depth, so rounding alone must not hide it.
CONTACT_TOLERANCE_M = 0.001
# The standard deviation of Cycles' default pixel filter, Blackman-Harris of width 1.5.
PIXEL_FILTER_SIGMA_PX = 0.417
_NEAREST_M = 1e-3
_CAMERA_CENTRE = np.zeros(3, np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Labels:
    """(h, w) arrays over `window`. Depths are float32 z on the label grid, 0 for none."""

    window: Window
    object_mask: np.ndarray  # visible container
    hand_mask: np.ndarray  # visible arm
    glass_mask: np.ndarray  # the part of `object_mask` whose nearest surface is clear
    object_depth_m: np.ndarray  # the container with nothing in front of it
    hand_depth_m: np.ndarray  # inside `hand_mask`
    opaque_depth_m: np.ndarray  # the nearest arm, filling or container that is not clear, unless the photo hides it
    coverage: np.ndarray  # float32 0..1: the share of each pixel's filter that meets the container or arm
    unhidden: np.ndarray  # bool: pixels where the photo's own things are not in front

    @property
    def visible(self) -> np.ndarray:
        return self.object_mask | self.hand_mask


def cast_labels(
    subject: Subject, camera: Camera, scene_depth_m: np.ndarray, margin_px: int, outline_rays: int
) -> Labels:
    """The labels over the subject's rectangle plus a margin. `scene_depth_m` is (H, W) and hides what is behind it."""
    bounds = np.array([_pixel_bounds(body, camera) for body in subject.bodies])
    window = _window(bounds[:, 0].min(axis=0) - margin_px, bounds[:, 1].max(axis=0) + margin_px, camera)
    view, bounds = camera.cropped(window), bounds - (window.left, window.top)
    rays = view.rays()

    container, arm, opaque = np.full((3, *window.shape), np.inf, np.float32)
    for body, (low, high) in zip(subject.bodies, bounds, strict=True):
        within = _window(low, high, view).slices
        depth_m = body.distances(_CAMERA_CENTRE, rays[within])
        for nearest in [arm if body.is_arm else container] + [opaque] * (not body.shape.clear):
            np.minimum(nearest[within], depth_m, out=nearest[within])

    front, limit_m = np.minimum(container, arm), scene_depth_m[window.slices] + np.float32(CONTACT_TOLERANCE_M)
    hit, visible = np.isfinite(front), front <= limit_m
    hand_mask = visible & (arm < container)
    return Labels(
        window=window,
        object_mask=visible & ~hand_mask,
        hand_mask=hand_mask,
        glass_mask=visible & (front < opaque),
        object_depth_m=_on_grid(container, np.isfinite(container)),
        hand_depth_m=_on_grid(arm, hand_mask),
        opaque_depth_m=_on_grid(opaque, opaque <= limit_m),
        coverage=_coverage(subject, bounds, view, hit, _filter_offsets_px(outline_rays)),
        # A pixel on the outline whose centre misses goes with its neighbours.
        unhidden=visible | ~hit & (_grown(visible) | ~_grown(hit)),
    )


def _pixel_bounds(body: Body, camera: Camera) -> np.ndarray:
    """(2, 2): the lowest and highest (u, v) of the body."""
    points_m = body.points_m
    if points_m[2].min() < _NEAREST_M:
        return np.array([(0, 0), (camera.width, camera.height)])
    slopes = points_m[:2] / points_m[2]
    return np.array([slopes.min(axis=1), slopes.max(axis=1)]) * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def _window(low: np.ndarray, high: np.ndarray, camera: Camera) -> Window:
    """The pixels between two (u, v) corners, held inside the image and never empty."""
    last = (camera.width - 1, camera.height - 1)
    (left, top), (right, bottom) = np.clip([np.floor(low), np.ceil(high)], 0, last).astype(int).tolist()
    return Window(left, top, right + 1, bottom + 1)


def _on_grid(depth_m: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.rint(np.where(mask, depth_m, 0) * np.float32(1 / LABEL_DEPTH_UNIT_M)) * np.float32(LABEL_DEPTH_UNIT_M)


def _grown(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _NEIGHBOURS).view(bool)


@cache
def _filter_offsets_px(count: int) -> np.ndarray:
    """(N, 2) points on a golden spiral, spread as the pixel filter is, with their mean at the pixel's centre."""
    index = np.arange(count)
    radius = np.sqrt(-2 * np.log(1 - (index + 0.5) / count))
    angle = index * np.pi * (3 - np.sqrt(5))
    offsets = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    offsets -= offsets.mean(axis=0)
    return offsets / offsets.std(axis=0) * PIXEL_FILTER_SIGMA_PX


def _coverage(
    subject: Subject, bounds: np.ndarray, view: Camera, hit: np.ndarray, offsets_px: np.ndarray
) -> np.ndarray:
    """Cycles' own alpha is as noisy as its few samples, and more rays along the outline cost almost nothing."""
    rows, columns = np.nonzero(_grown(hit) & _grown(~hit))
    rays = np.ones((len(rows), len(offsets_px), 3), np.float32)
    rays[..., 0] = (columns[:, None] + offsets_px[:, 0] - view.cx) / view.fx
    rays[..., 1] = (rows[:, None] + offsets_px[:, 1] - view.cy) / view.fy
    covered = np.zeros(rays.shape[:2], bool)
    for body, ((left, top), (right, bottom)) in zip(subject.bodies, bounds, strict=True):
        near = (columns > left - 2) & (columns < right + 2) & (rows > top - 2) & (rows < bottom + 2)
        if near.any():
            covered[near] |= body.blocks(_CAMERA_CENTRE, rays[near].reshape(-1, 3)).reshape(-1, len(offsets_px))
    coverage = hit.astype(np.float32)
    coverage[rows, columns] = covered.mean(axis=1)
    return coverage
