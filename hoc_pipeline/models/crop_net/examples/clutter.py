"""Made-up pictures and lumps, so that the networks meet far more kinds of non-container than the photos hold."""

import string

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.crop_net.examples.layers import Layer, depth_units
from hoc_pipeline.rendering.foreground import THING

TEXTURE_PX = 256
LUMP_RADIUS_M, LUMP_CENTRE = 0.08, np.array([0.0, 0.0, 1.0])
_LUMP_PX = 72


def draw_texture(rng: np.random.Generator) -> np.ndarray:
    """(TEXTURE_PX, TEXTURE_PX, 3) uint8: overlapping shapes of all sizes, as in a photo, or only a grain."""
    palette = np.clip(rng.uniform(20, 235, (12, 1)) + rng.normal(0, rng.uniform(5, 70), (12, 3)), 0, 255)
    image = np.full((TEXTURE_PX, TEXTURE_PX, 3), palette[0], np.uint8)
    for _ in range(int(rng.choice([0, 12, 60, 250]))):
        color, centre = palette[rng.integers(len(palette))].tolist(), rng.uniform(0, TEXTURE_PX, 2)
        _draw_shape(image, centre, min(90, 5 / rng.uniform(0.02, 1)), color, rng)
    grain = rng.normal(0, rng.uniform(2, 22), (*(2 ** rng.integers(2, 8, 2)), 1)) + np.zeros(3)
    light = smooth_noise((TEXTURE_PX, TEXTURE_PX), 4, rng)[..., None] * 0.2 + 1
    return np.clip(image * light + cv2.resize(grain, (TEXTURE_PX, TEXTURE_PX)), 0, 255).astype(np.uint8)


def smooth_noise(shape: tuple[int, int], cells: int, rng: np.random.Generator) -> np.ndarray:
    """(h, w) float32 of about unit spread, with `cells` bumps across."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


def lit(height_px: np.ndarray, albedo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(h, w, 3) float32: a surface that rises `height_px` towards the camera, under a random lamp, mostly overhead."""
    height_px = height_px.astype(np.float32)
    across, down = (cv2.Sobel(height_px, cv2.CV_32F, dx, 1 - dx, scale=-1 / 8) for dx in (1, 0))
    right, below = rng.normal(0, 0.7), rng.normal(-0.7, 0.6)
    cosine = (across * right + down * below + 1) / np.sqrt((across**2 + down**2 + 1) * (right**2 + below**2 + 1))
    facing, ambient = np.maximum(cosine, 0)[..., None], rng.uniform(0.25, 0.65)
    shine = np.exp(30 * (facing - 1)) * rng.uniform(0, 90)
    return (albedo * (ambient + (1.1 - ambient) * facing) + shine).astype(np.float32)


def draw_lump(texture: np.ndarray, rng: np.random.Generator) -> Layer:
    """A lit solid that is no container: a ball, a ring, a stick, or several of them fused into a toy or a tool."""
    mask = _lump_outline(rng)
    inside = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # Inflating the outline makes a disc a ball and a line a rod.
    bulge_px = cv2.GaussianBlur(np.sqrt(inside * (2 * inside.max() - inside)), (0, 0), 1.2) * rng.uniform(0.3, 1.1)
    bulge_px += (np.arange(_LUMP_PX, dtype=np.float32)[:, None] - _LUMP_PX / 2) * rng.uniform(-0.3, 0.8)
    rgb = lit(bulge_px, texture[:_LUMP_PX, :_LUMP_PX] if rng.random() < 0.5 else texture[0, 0], rng)
    cover = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.5)[..., None]
    rgba = np.clip(np.dstack([rgb * cover, 255 * (1 - cover)]), 0, 255).astype(np.uint8)
    focal, centre = _LUMP_PX / 2 * LUMP_CENTRE[2] / LUMP_RADIUS_M, (_LUMP_PX - 1) / 2
    exact_m = LUMP_CENTRE[2] * (1 - bulge_px / focal)
    sensed_m = exact_m + smooth_noise((_LUMP_PX, _LUMP_PX), 20, rng) * rng.uniform(0, 0.002)
    marks = np.dstack([depth_units(sensed_m), depth_units(exact_m), np.full(mask.shape, THING)]) * mask[..., None]
    return Layer(Camera(focal, focal, centre, centre, _LUMP_PX, _LUMP_PX), rgba, marks.astype(np.uint16))


def _lump_outline(rng: np.random.Generator) -> np.ndarray:
    mask = np.zeros((_LUMP_PX, _LUMP_PX), np.uint8)
    parts = int(rng.choice([1, 1, 2, 3, 5]))
    reach = _LUMP_PX * (0.44 if parts == 1 else 0.27)
    for _ in range(parts):
        centre = _LUMP_PX / 2 + rng.uniform(-1, 1, 2) * (_LUMP_PX * 0.46 - reach)
        box = (centre.tolist(), (2 * reach, 2 * reach * rng.uniform(0.12, 1)), rng.uniform(0, 180))
        if rng.random() < 0.2:
            cv2.ellipse(mask, (box[0], (box[1][0] * 0.8, box[1][1] * 0.8), box[2]), (1,), int(rng.integers(2, 9)))
        else:
            cv2.ellipse(mask, box, (1,), -1)
    return mask


def _draw_shape(
    image: np.ndarray, centre: np.ndarray, radius: float, color: list[float], rng: np.random.Generator
) -> None:
    kind, at = rng.integers(5), centre.astype(int).tolist()
    box = (at, (2 * radius, 2 * radius * rng.uniform(0.15, 1)), rng.choice([0, 90, rng.uniform(0, 180)]))
    if kind == 0:
        cv2.ellipse(image, box, color, -1, cv2.LINE_AA)
    elif kind == 1:
        cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), color, cv2.LINE_AA)
    elif kind == 2:
        cv2.fillPoly(image, [(centre + rng.normal(0, radius, (4, 2))).astype(np.int32)], color, cv2.LINE_AA)
    elif kind == 3:
        end = (centre + rng.normal(0, 4 * radius, 2)).astype(int).tolist()
        cv2.line(image, at, end, color, int(rng.integers(1, 4)), cv2.LINE_AA)
    else:
        word = "".join(rng.choice(list(string.ascii_letters), rng.integers(3, 9)))
        cv2.putText(image, word, at, int(rng.integers(5)), min(radius / 20, 1.5), color, 1 + (radius > 15), cv2.LINE_AA)
