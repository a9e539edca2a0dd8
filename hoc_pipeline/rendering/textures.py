"""Textures at the size that they are seen at. Cycles has no mipmaps, so print finer than a pixel is noise to it."""

import cv2
import numpy as np

from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.triangles import face_areas
from hoc_pipeline.pictures.images import linear_from_srgb, srgb_from_linear, to_bytes

STEPS_PER_OCTAVE = 3
_MEASURED_FACES = 1024
_MAP_WIDTH = 4096  # OpenCV looks points up as an image of them, which must have under 32,767 rows
# A larger texture is first averaged as it is stored, since making it linear would take seconds and gigabytes.
_LINEAR_LIMIT_PX = 1024


def uv_per_metre(part: Part) -> float:
    """How much of the texture's side one metre of the part spans, on average."""
    if part.uv is None:
        return 0.0
    faces = part.faces[:: 1 + len(part.faces) // _MEASURED_FACES]
    double_area, uv = 2 * face_areas(part.vertices, faces).sum(), part.uv[faces]
    (u1, v1), (u2, v2) = (uv[:, 1] - uv[:, 0]).T, (uv[:, 2] - uv[:, 0]).T
    return float(np.sqrt(np.abs(u1 * v2 - u2 * v1).sum() / max(double_area, 1e-12)))


def mip_level(texture: np.ndarray, texel_uv: float) -> int:
    """The level at which a texture's texels span `texel_uv` of its side; 0 if they are larger."""
    factor = texel_uv * np.sqrt(texture.shape[0] * texture.shape[1])
    return round(STEPS_PER_OCTAVE * float(np.log2(max(factor, 1))))


def mipmap(texture: np.ndarray, level: int, is_color: bool) -> np.ndarray:
    """An (H, W, 3) uint8 texture, averaged down. Colour is averaged as light."""
    if level == 0:
        return texture
    size = np.maximum(np.rint(np.array(texture.shape[1::-1]) * 2 ** (-level / STEPS_PER_OCTAVE)), 1).astype(int)
    while max(texture.shape) > max(_LINEAR_LIMIT_PX, 2 * size.max()):
        half = -(-texture.shape[1] // 2), -(-texture.shape[0] // 2)
        texture = cv2.resize(texture, half, interpolation=cv2.INTER_AREA)
    if not is_color:
        return cv2.resize(texture, size.tolist(), interpolation=cv2.INTER_AREA)
    return to_bytes(
        srgb_from_linear(cv2.resize(linear_from_srgb(texture), size.tolist(), interpolation=cv2.INTER_AREA))
    )


def sample_bilinear(image: np.ndarray, x: np.ndarray, y: np.ndarray, border: int) -> np.ndarray:
    """(N, C): an (h, w, C) image, interpolated at N places."""
    places = np.zeros((2, len(x) + -len(x) % _MAP_WIDTH), np.float32)
    places[0, : len(x)], places[1, : len(y)] = x, y
    across, down = places.reshape(2, -1, _MAP_WIDTH)
    return cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=border).reshape(-1, image.shape[2])[: len(x)]
