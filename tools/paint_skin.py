"""Paints the skin's detail: a near-white texture that multiplies any skin tone."""

import cv2
import numpy as np
from scipy import ndimage

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.hands.rig import Arm
from hoc_pipeline.hands.skeleton import DIGIT_BONES
from hoc_pipeline.pictures.images import srgb_from_linear, to_bytes

WIDTH, HEIGHT = 400, 320  # about 1.3 mm a texel on the fingers
HAND_SHARE = 0.8  # of the width; the forearm has the rest
OVERSAMPLING = 2
# The share of red, green and blue that a full-strength mark takes away.
CREASE, VEIN, BLOTCH, FRECKLE = np.array(
    [(0.3, 0.42, 0.44), (0.13, 0.095, 0.035), (0.05, 0.14, 0.15), (0.25, 0.35, 0.45)]
)
# Curves as (x, y) in the hand frame, in units of the distance from the wrist to the middle knuckle.
PALM_LINES = (
    [(0.46, 0.7), (0.25, 0.73), (0.05, 0.8), (-0.12, 0.93)],
    [(-0.38, 0.82), (-0.15, 0.74), (0.08, 0.62), (0.3, 0.5)],
    [(-0.38, 0.8), (-0.14, 0.66), (0.0, 0.42), (0.02, 0.16)],
    [(-0.24, 0.06), (0.0, 0.08), (0.24, 0.05)],
    [(-0.22, -0.03), (0.0, -0.02), (0.22, -0.04)],
)
VEINS = (
    [(-0.13, 0.9), (-0.1, 0.65), (-0.17, 0.42), (-0.12, 0.1), (-0.2, -0.4), (-0.22, -1.0)],
    [(0.1, 0.88), (0.08, 0.66), (-0.02, 0.5), (-0.17, 0.42)],
    [(0.29, 0.8), (0.22, 0.58), (0.16, 0.35), (0.18, 0.0), (0.08, -0.5), (0.05, -1.1)],
    [(0.08, 0.66), (0.14, 0.56), (0.22, 0.55)],
)


def smoothstep(start: float, end: float, values: np.ndarray) -> np.ndarray:
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def _texels(arm: Arm, values: np.ndarray) -> np.ndarray:
    """(V, C) per-vertex values at every oversampled texel. Texels outside the islands copy the nearest inside."""
    size = np.array([WIDTH, HEIGHT]) * OVERSAMPLING
    corners = ((arm.uv * (1, -1) + (0, 1)) * size - 0.5)[arm.uv_faces]
    matrices = np.concatenate([corners, np.ones((len(corners), 3, 1))], axis=2)
    owner = np.full(size[::-1], -1, np.int32)
    for face in np.flatnonzero(np.abs(np.linalg.det(matrices)) > 0.5):
        cv2.fillConvexPoly(owner, np.rint(corners[face] * 16).astype(np.int32), int(face), shift=4)
    rows, columns = ndimage.distance_transform_edt(owner < 0, return_distances=False, return_indices=True)
    faces = owner[rows, columns]
    places = np.stack([columns, rows, np.ones_like(rows)], axis=-1)
    shares = np.einsum("hwi,hwij->hwj", places, np.linalg.pinv(matrices)[faces])
    return np.einsum("hwj,hwjc->hwc", shares, values[arm.faces[faces]])


def _noise(points_m: np.ndarray, cell_m: float) -> np.ndarray:
    """Smooth solid noise, about -1..1, which no seam in the texture can show."""
    lattice = derive_rng("skin", str(cell_m)).uniform(-1.5, 1.5, (32, 32, 32))
    return ndimage.map_coordinates(lattice, np.moveaxis(points_m / cell_m, -1, 0), order=1, mode="grid-wrap")


def _strokes(places: np.ndarray, curves: tuple[list[tuple[float, float]], ...], width: float) -> np.ndarray:
    gaps = np.full(places.shape[:-1], np.inf)
    for curve in map(np.array, curves):
        for start, span in zip(curve[:-1], np.diff(curve, axis=0), strict=True):
            share = np.clip((places - start) @ span / (span @ span), 0, 1)
            gaps = np.minimum(gaps, np.linalg.norm(places - start - share[..., None] * span, axis=-1))
    return np.exp(-np.square(gaps / width))


def paint_skin(arm: Arm) -> np.ndarray:
    """(HEIGHT, WIDTH, 3) uint8 sRGB."""
    digit_shares = arm.weights[:, DIGIT_BONES].sum(axis=2)
    texels = _texels(arm, np.c_[arm.vertices, arm.palmar, digit_shares])
    points, digits = texels[..., :3], texels[..., 4:]
    palm, back = smoothstep(0.4, 0.9, texels[..., 3]), smoothstep(0.25, 0.02, texels[..., 3])
    wobble_m = 0.0007 * _noise(points, 0.005)

    creases = np.zeros(palm.shape)
    for digit, chain in enumerate(arm.joints[1:].reshape(5, 4, 3)):
        on_digit = smoothstep(0.3, 0.6, digits[..., digit])
        for joint, spread_m in ((1, 0.0055), (2, 0.0035)):
            along_m = (points - chain[joint]) @ normalized(chain[joint + 1] - chain[joint - 1]) + wobble_m
            wrinkles = smoothstep(0, 1, np.cos(along_m * 2 * np.pi / 0.0028)) * np.exp(-np.square(along_m / spread_m))
            creases += on_digit * (0.75 * back * wrinkles + palm * np.exp(-np.square(along_m / 0.0009)))
        if digit:  # where the finger leaves the palm
            along_m = (points - (chain[0] + chain[1]) / 2) @ normalized(chain[1] - chain[0]) + wobble_m
            creases += 0.8 * on_digit * palm * np.exp(-np.square(along_m / 0.001))
    places = (points[..., :2] + 0.35 * wobble_m[..., None]) / arm.joints[9, 1]
    creases += 0.7 * palm * _strokes(places, PALM_LINES, 0.009) * smoothstep(0.8, 0.5, digits[..., 0])
    veins = back * _strokes(places + 0.02 * _noise(points, 0.016)[..., None], VEINS, 0.026)
    veins *= 0.7 + 0.3 * _noise(points, 0.02)  # they dive and surface
    blotches = 0.5 + 0.25 * _noise(points, 0.012) + 0.25 * _noise(points, 0.004) + 0.2 * _noise(points, 0.0013)
    freckles = back * smoothstep(1.05, 1.3, _noise(points, 0.0021))

    marks = np.stack([creases, veins, blotches, freckles], axis=-1)
    plain = smoothstep(-0.11, -0.15, points[..., 1:2])  # towards the elbow, whose end has no texture of its own
    marks = np.clip(marks * (1 - plain) + plain * (0, 0, 0.5, 0), 0, 1)
    linear = np.prod(1 - marks[..., None] * np.stack([CREASE, VEIN, BLOTCH, FRECKLE]), axis=-2)
    return to_bytes(srgb_from_linear(cv2.resize(linear, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)))
