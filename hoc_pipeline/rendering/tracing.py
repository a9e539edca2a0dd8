"""The colours that Cycles draws: containers, things and the hands that hold them.

Cycles traces a regular grid that is finer than the pixels. Neighbouring pixels then share its samples, and print and
edges come out far cleaner than from as many random samples in each pixel.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.rendering.blender.denoiser import denoise
from hoc_pipeline.rendering.blender.materials import BASE_COLOR_PASS
from hoc_pipeline.rendering.blender.stage import Stage
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, PHOTO, THING, shifted
from hoc_pipeline.rendering.labels import PIXEL_FILTER_SIGMA_PX, Labels, dilated
from hoc_pipeline.rendering.quality import Quality
from hoc_pipeline.rendering.regions import DENOISING, plan_regions

_PASSES = (
    [f"Combined.{name}" for name in "RGBA"],
    [f"Denoising Albedo.{name}" for name in "RGB"],
    [f"Denoising Normal.{name}" for name in "XYZ"],
    [f"{BASE_COLOR_PASS}.{name}" for name in "RGB"],
)
# Pieces in neighbouring cells are traced and denoised together, since each call has a cost.
_CLUSTER_CELL_PX = 8
# A cluster gets the grid that it would have at this share of its distance. Things alone get the coarsest.
_MAIN_DETAIL, _COMPANION_DETAIL = 1.0, 0.6
# The denoiser expects each pixel's noise to be its own, so this much of the pixel filter waits until after it.
_LATE_FILTER = np.array([0.02, 0.96, 0.02], np.float32)
PIXEL_GRID_FILTER = np.array([0.14, 0.72, 0.14], np.float32)  # all of it, and enough to hide a staircase
_BILINEAR_VARIANCE = 1 / 6
# Colours are carried a little past the outline, so that the denoiser sees no edge there to smear.
_PADDING_PX, _PADDING_WEIGHT = 5, 0.05
_DARKEST_ALBEDO = 0.05  # added before dividing by albedo, which would magnify the noise on black
_DENOISER_MARGIN_PX = 6  # of context around each rectangle, so that no seam shows
_MID_GREY = 0.5
_BRIGHTEST = 4.0  # times white


@dataclass(frozen=True)
class _Grid:
    """Points `scale` to a pixel's side over a window of the image, with the same top left corner."""

    window: Window
    scale: float

    def camera(self, image: Camera) -> Camera:
        view, scale = image.cropped(self.window), self.scale
        cx, cy = self._grid_from_pixel @ (view.cx, view.cy, 1)
        return Camera(view.fx * scale, view.fy * scale, cx, cy, *self._size)

    def enlarged(self, pixels: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(
            pixels, self._grid_from_pixel, self._size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )

    def reduced(self, points: np.ndarray) -> np.ndarray:
        """Values at the grid's points, through the early part of the pixel filter."""
        variance = (PIXEL_FILTER_SIGMA_PX**2 - 2 * _LATE_FILTER[0]) * self.scale**2 - _BILINEAR_VARIANCE
        points = cv2.GaussianBlur(points, (0, 0), np.sqrt(max(variance, 0.1)))
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, self.window.shape[::-1]
        return cv2.warpAffine(points, self._grid_from_pixel, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    @property
    def _grid_from_pixel(self) -> np.ndarray:
        return np.array([[self.scale, 0, (self.scale - 1) / 2], [0, self.scale, (self.scale - 1) / 2]])

    @property
    def _size(self) -> tuple[int, int]:
        height, width = (max(4, int(np.ceil(side * self.scale))) for side in self.window.shape)  # Blender's least
        return width, height


def traced_colors(
    stage: Stage, camera: Camera, labels: Labels, seed: int
) -> Iterator[tuple[Window, np.ndarray, np.ndarray]]:
    """Rectangles of the labels' window, with (h, w, 3) float32 linear light and base colour times the traced alpha.

    They may overlap, but a pixel is in one cluster only, so they add up to the whole.
    """
    for window, within in _clusters(labels.traced_alpha > 0):
        glass, quality = labels.glass_mask[window.slices] & within, stage.quality
        depths_m = labels.depth_m[window.slices][within]
        depths_m = depths_m[depths_m > 0] if depths_m.any() else depths_m
        pixel_m = float(np.median(depths_m)) / camera.fx
        shown = labels.instances[window.slices][within]
        detail = (
            _MAIN_DETAIL if FIRST_CONTAINER in shown else _COMPANION_DETAIL * ((shown > PHOTO) & (shown < THING)).any()
        )
        scale = quality.grid_scale(detail * pixel_m, bool(glass.any()))
        grid = _Grid(shifted(window, labels.window.left, labels.window.top), scale)

        stage.aim(grid.camera(camera), derive_seed(seed, "cycles"), bool(glass.any()))
        samples = np.where(glass, np.uint8(quality.glass_samples), within * np.uint8(quality.samples))
        rgba, albedo, normal, base = (_padded(grid.reduced(points)) for points in _trace(stage, grid.enlarged(samples)))
        weight = cv2.merge([1 / np.maximum(rgba[..., 3], np.float32(1e-5))] * 3)
        color = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB) * weight
        color = _denoised(color, albedo * weight, normal * weight, within, glass, quality)
        # A highlight far above white would spread into a halo.
        late = _LATE_FILTER if scale > 1 else PIXEL_GRID_FILTER
        alpha = cv2.merge([labels.traced_alpha[window.slices] * within] * 3)
        color, base = (
            cv2.sepFilter2D(it, -1, late, late) * alpha for it in (np.minimum(color, _BRIGHTEST), base * weight)
        )
        yield window, color, base


def _clusters(mask: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    """The mask's pieces, each as its rectangle and its own pixels there."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    cells, where = (
        np.zeros(np.array(mask.shape) // _CLUSTER_CELL_PX + 1, bool),
        (rows // _CLUSTER_CELL_PX, columns // _CLUSTER_CELL_PX),
    )
    cells[where] = True
    count, pieces = cv2.connectedComponents(cells.view(np.uint8))
    for own in (pieces[where] == piece for piece in range(1, count)):
        down, across = rows[own], columns[own]
        window = Window(int(across.min()), int(down.min()), int(across.max()) + 1, int(down.max()) + 1)
        within = np.zeros(window.shape, bool)
        within[down - window.top, across - window.left] = True
        yield window, within


def _trace(stage: Stage, samples: np.ndarray) -> list[np.ndarray]:
    """Colour and alpha, albedo, normal and base colour, premultiplied, where the (h, w) samples are above 0."""
    rgba, albedo, normal, base = images = [np.zeros((*samples.shape, len(names)), np.float32) for names in _PASSES]
    for region in plan_regions(samples):
        channels = stage.render(region.window, region.samples)
        for image, names in zip(images, _PASSES, strict=True):
            image[region.window.slices] = cv2.merge([channels[name] for name in names])
    # Where a path meets nothing, Cycles gives the world's colour as its albedo.
    return [rgba, albedo * cv2.merge([rgba[..., 3]] * 3), normal, base]


def _padded(premultiplied: np.ndarray) -> np.ndarray:
    return cv2.scaleAdd(cv2.blur(premultiplied, (_PADDING_PX, _PADDING_PX)), _PADDING_WEIGHT, premultiplied)


def _denoised(
    color: np.ndarray, albedo: np.ndarray, normal: np.ndarray, within: np.ndarray, glass: np.ndarray, quality: Quality
) -> np.ndarray:
    """Print is divided out first and put back after, so it loses nothing. The guides are noisy on glass."""
    pattern = (albedo + np.float32(_DARKEST_ALBEDO)) / np.float32(_MID_GREY)
    if glass.any():
        speckled = dilated(glass)
        pattern[speckled] = 1
        albedo, normal = (np.where(speckled[..., None], cv2.medianBlur(guide, 3), guide) for guide in (albedo, normal))
    images, result = (color / pattern, albedo / pattern, normal), color / pattern
    for region in plan_regions(dilated(within).view(np.uint8), DENOISING):
        own, margin = region.window, _DENOISER_MARGIN_PX
        left, top = max(own.left - margin, 0), max(own.top - margin, 0)
        color, albedo, normal = (image[top : own.bottom + margin, left : own.right + margin] for image in images)
        result[own.slices] = denoise(color, albedo, normal, quality.denoiser)[shifted(own, -left, -top).slices]
    return result * pattern
