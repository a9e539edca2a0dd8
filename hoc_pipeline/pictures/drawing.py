"""Overlays and contact sheets, for previews and the report."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import box_corners, transform_points

Color = tuple[int, int, int]
# The Okabe-Ito palette, which colour-blind readers can tell apart.
_NAMED_COLORS: dict[str, Color] = {
    "box": (230, 159, 0),
    "nonstem": (86, 180, 233),
    "stem": (204, 121, 167),
    "bottle": (213, 94, 0),
    "bowl": (0, 114, 178),
    "person": (0, 158, 115),
    "other": (150, 150, 150),
}
_AXIS_COLORS: tuple[Color, ...] = ((230, 50, 50), (50, 200, 50), (60, 90, 255))
# Corner numbers are sign bits, so an edge joins two corners that differ in one bit.
_BOX_EDGES = [(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit]


def category_color(name: str) -> Color:
    """For any category, "person" or "other". It depends on the name alone, so it is the same in every picture."""
    if name in _NAMED_COLORS:
        return _NAMED_COLORS[name]
    hue, saturation, value = derive_rng("category colour", name).uniform((0, 0.5, 0.7), (1, 0.9, 0.95))
    red, green, blue = (round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, saturation, value))
    return red, green, blue


def tinted(rgb: np.ndarray, mask: np.ndarray, color: Color, opacity: float = 0.5) -> np.ndarray:
    out = rgb.copy()
    out[mask] = (1 - opacity) * rgb[mask] + opacity * np.array(color)
    return out


def draw_segment(rgb: np.ndarray, camera: Camera, ends_m: np.ndarray, color: Color) -> None:
    """Draws the line between two (2, 3) camera-frame points, in place, unless one is behind the camera."""
    if np.all(ends_m[:, 2] > 0.01):
        start, end = np.rint(np.clip(camera.project(ends_m), -1e6, 1e6) * 16).astype(int).tolist()
        cv2.line(rgb, start, end, color, max(1, round(max(rgb.shape) / 640)), cv2.LINE_AA, 4)


def draw_pose(rgb: np.ndarray, camera: Camera, camera_from_object: np.ndarray, size: np.ndarray, color: Color) -> None:
    """Draws the 3D box and the object's axes (x red, y green, z blue), in place."""
    corners = transform_points(camera_from_object, box_corners(size))
    for edge in _BOX_EDGES:
        draw_segment(rgb, camera, corners[list(edge)], color)
    for tip, axis_color in zip(np.diag(size / 2), _AXIS_COLORS, strict=True):
        draw_segment(rgb, camera, transform_points(camera_from_object, np.stack([np.zeros(3), tip])), axis_color)


def contact_sheet(images: Sequence[np.ndarray], columns: int, cell: tuple[int, int] = (320, 240)) -> np.ndarray:
    """RGB images in a grid, each fitted into a (width, height) cell."""
    width, height = cell
    sheet = np.full((max(1, -(-len(images) // columns)) * height, columns * width, 3), 32, np.uint8)
    for index, image in enumerate(images):
        scale = min(width / image.shape[1], height / image.shape[0])
        w, h = max(1, int(image.shape[1] * scale)), max(1, int(image.shape[0] * scale))
        top, left = index // columns * height + (height - h) // 2, index % columns * width + (width - w) // 2
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        sheet[top : top + h, left : left + w] = cv2.resize(image, (w, h), interpolation=method)
    return sheet
