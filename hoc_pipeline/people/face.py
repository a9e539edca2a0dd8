"""A face: the painted skin of the head, and the eyes."""

from functools import cache

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Material, Part, joined
from hoc_pipeline.hands.skin import Complexion, plain_skin
from hoc_pipeline.people.builds import Build, baked_arrays
from hoc_pipeline.people.hair import Hair
from hoc_pipeline.people.meshing import rings_part
from hoc_pipeline.people.skeleton import MIRROR
from hoc_pipeline.people.surface import FACE_HEIGHTS_M, FACE_PX, FACE_STRETCH, Form
from hoc_pipeline.pictures.images import linear_from_srgb, srgb_from_linear

GLOSSY = Material(roughness=0.25)
BEARDS = {"shaven": 0.45, "stubble": 0.25, "moustache": 0.05, "goatee": 0.08, "full": 0.17}  # among men
_CROWN_M = 0.108  # above the eyes, on the mean build
_IRISES = linear_from_srgb(np.array([(38, 24, 18), (70, 44, 26), (96, 84, 48), (84, 108, 130)], np.uint8))
_LIPSTICKS = np.array([(160, 36, 48), (186, 92, 104), (120, 44, 56)]) / 255
_WHITE = np.array([0.62, 0.57, 0.53])

# Each texel's height above the eyes, its turn from the nose, and roughly how far from the midline that is on the face.
_Z = np.linspace(*FACE_HEIGHTS_M[::-1], FACE_PX[0], dtype=np.float32)[:, None]
_TURN_DEG = 180 * ((np.arange(FACE_PX[1], dtype=np.float32) + 0.5) / FACE_PX[1]) ** (1 / FACE_STRETCH)
_X = 0.088 * np.radians(_TURN_DEG)


def _ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.clip((values - start) / (end - start), 0, 1)


def _spot(x_m: float, z_m: float, width_m: float, height_m: float) -> np.ndarray:
    return np.exp(-np.square((_X - x_m) / width_m)) * np.exp(-np.square((_Z - z_m) / height_m))


@cache
def _marks() -> dict[str, np.ndarray]:
    """(H, W) masks, 0..1."""
    rng = derive_rng("face")
    lips = cv2.GaussianBlur(baked_arrays()["lips"].astype(np.float32) / 255, (0, 0), 0.7)
    mouth_m = float((lips * _Z).sum() / lips.sum())
    grain = rng.normal(size=FACE_PX).astype(np.float32)
    whiskers = np.clip(1 + 0.25 * grain, 0, 1.2) * (1 - np.minimum(1.5 * lips, 1))
    jaw = _ramp(_Z - np.interp(_TURN_DEG, (0, 45, 80), (-0.142, -0.13, -0.07)), 0, 0.012) * _ramp(_TURN_DEG, 82, 72)
    cheek = _ramp(np.interp(_TURN_DEG, (0, 14, 28, 55, 72), (-0.049, -0.05, -0.062, -0.045, 0.0)) - _Z, 0, 0.008)
    moustache = _ramp(_spot(0, mouth_m + 0.012, 0.028, 0.008), 0.25, 0.5)
    nearby = _ramp(_Z, -0.16, -0.13)  # everything fades out down the neck, to meet the body's plain skin
    marks = {
        "lips": lips,
        "flush": 0.8 * _spot(0.045, -0.035, 0.024, 0.02)
        + 0.7 * _spot(0, -0.032, 0.014, 0.014)
        + _spot(0.145, -0.015, 0.018, 0.03),
        "sockets": _spot(0.029, 0.002, 0.02, 0.012),
        "lashes": _ramp(_spot(0.034, 0.001, 0.0165, 0.0062), 0.25, 0.6),
        "blotches": np.clip(0.4 + 2.5 * cv2.GaussianBlur(grain, (0, 0), 3) + 0.1 * grain, 0, 1) * nearby,
        "lines": np.maximum(np.sin(_Z * 2 * np.pi / 0.011 + 30 * _X), 0) ** 2 * _spot(0, 0.048, 0.05, 0.016)
        + np.exp(-np.square((_X - 0.018 + 0.45 * (_Z + 0.04)) / 0.003)) * _ramp(np.abs(_Z + 0.058), 0.026, 0.012),
        "grain": np.clip(1 + 0.2 * grain, 0, 1.2),
        "shaven": 0.1 * jaw * cheek * whiskers,
        "stubble": 0.4 * jaw * cheek * whiskers,
        "moustache": moustache * whiskers,
        "goatee": jaw * cheek * _ramp(_X, 0.034, 0.025) * whiskers * 0.85,
        "full": jaw * cheek * whiskers * 0.92,
    }
    # Rounding clears the tails, whose subnormal numbers are slow to multiply.
    return {name: mask.round(4).astype(np.float32) for name, mask in marks.items()}


def _brows(female: bool, rng: np.random.Generator) -> np.ndarray:
    arch_m, half_m = rng.uniform((0.002, 0.0018), (0.006, 0.003)) if female else rng.uniform((0, 0.003), (0.004, 0.005))
    along = (_X - 0.009) / 0.054
    centre_m = rng.uniform(0.015, 0.019) + arch_m * np.sin(np.pi * np.clip(along, 0, 1) ** 1.3) - 0.003 * along**2
    width_m = half_m * np.interp(along, (-0.05, 0.1, 0.6, 1), (0, 1, 0.9, 0), left=0, right=0)
    return _ramp(width_m.astype(np.float32) - np.abs(_Z - centre_m.astype(np.float32)), 0, 0.0015) * rng.uniform(
        0.65, 0.95
    )


def face_material(build: Build, complexion: Complexion, hair: Hair, rng: np.random.Generator) -> Material:
    marks, plain = _marks(), complexion.back * plain_skin()[1]
    skin, flushed, fur = srgb_from_linear(np.array([plain, plain * complexion.flush**1.5, hair.color]))
    lips = flushed * (0.88, 0.74, 0.76)
    made_up = build.female and rng.random() < 0.3
    scalp = _ramp(_Z - (_CROWN_M * hair.line(_TURN_DEG)).astype(np.float32), -0.007, 0.003)
    if hair.style == "bald":
        scalp = scalp * _ramp(_Z, 0.06, 0.035) * _ramp(_TURN_DEG, 50, 65) * rng.uniform(0.2, 0.9)
    coats = [
        (marks["blotches"], 0.35, flushed * 0.94),
        (marks["flush"], rng.uniform(0.4, 0.9), flushed),
        (marks["sockets"], rng.uniform(0.3, 0.8), skin * (0.72, 0.66, 0.68)),
        (marks["lines"], float(np.interp(build.age_years, (25, 80), (0.1, 0.8))), skin * 0.72),
        (marks["lips"], 0.9, _LIPSTICKS[rng.integers(len(_LIPSTICKS))] if made_up else lips),
        (marks["lashes"], 0.85 if made_up else 0.55, skin * 0.2),
        (_brows(build.female, rng) * marks["grain"], 1, np.minimum(0.75 * fur, 0.7 * skin)),
        (scalp * marks["grain"], 0.85, 0.85 * fur),
    ]
    if not build.female:
        coats.append((marks[str(rng.choice(list(BEARDS), p=list(BEARDS.values())))], 0.85, 0.9 * fur))
    # Each coat covers its share of what those above it leave bare.
    bare, shares = np.ones(FACE_PX, np.float32), []
    for mask, strength, _ in reversed(coats):
        shares.append(bare * np.minimum(np.float32(strength) * mask, 1, dtype=np.float32))
        bare = bare - shares[-1]
    colors = np.array([*(color for *_, color in reversed(coats)), skin], np.float32)
    painted = np.array([*shares, bare]).reshape(len(colors), -1).T @ colors
    texture = cv2.convertScaleAbs(painted.reshape(*FACE_PX, 3), alpha=255)
    return Material(texture=texture, roughness=complexion.roughness, ior=1.4)


@cache
def _eyes(form: Form, iris_index: int) -> Part:
    iris, tilts = _IRISES[iris_index], np.radians([115, 75, 48, 25, 22.5, 10, 8.5, 0])[:, None]
    colors = np.array([*(np.outer((0.3, 0.6, 0.9, 1), _WHITE)), 0.6 * iris, iris, *np.full((2, 3), 0.004)])
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ball = np.dstack(np.broadcast_arrays(np.sin(tilts) * np.sin(turns), np.cos(tilts), np.sin(tilts) * np.cos(turns)))
    return joined(
        [rings_part(form.eye * side + form.eye_radius_m * ball, colors[:, None], GLOSSY) for side in (MIRROR, 1)]
    )[0]


def eyes_part(form: Form, skin_tone: float, rng: np.random.Generator) -> Part:
    """In the head's frame, looking ahead."""
    return _eyes(form, int(rng.integers(len(_IRISES) if skin_tone < 0.4 else 2)))
