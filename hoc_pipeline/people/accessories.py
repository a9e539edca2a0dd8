"""Shoes, glasses, and the things about a person that are not part of them."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.hands.fabrics import draw_dye
from hoc_pipeline.objects.things import generate_thing
from hoc_pipeline.people.face import GLOSSY
from hoc_pipeline.people.hand_shapes import HANDHELD_SIZES_M
from hoc_pipeline.people.meshing import rings_part, tube_rings
from hoc_pipeline.people.skeleton import MIRROR
from hoc_pipeline.people.surface import CROWN_ROWS, SKULL_COLUMNS, Form
from hoc_pipeline.pictures.images import linear_from_srgb

GLASSES_SHARE = 0.25
_THINGS_OF_A_KIND = 24
_MATT = Material(roughness=0.65)
_FRAMES = linear_from_srgb(
    np.array([(16, 16, 18), (16, 16, 18), (66, 38, 22), (150, 148, 146), (120, 26, 34)], np.uint8)
)
_SEAT_RADIUS_M, _SEAT_THICKNESS_M = 0.18, 0.035


def _dye(rng: np.random.Generator) -> np.ndarray:
    return linear_from_srgb(np.minimum(draw_dye(rng, 0.85) / 255, 1))


def shoe_part(form: Form, rng: np.random.Generator) -> Part:
    """The right one, in its foot's frame."""
    upper = np.full(3, 0.015) if rng.random() < 0.35 else _dye(rng)
    sole = np.full(3, 0.7 if rng.random() < 0.45 else 0.02)
    rings = form.shoe[[0, 0, 0, 1, 1, *range(2, len(form.shoe)), -1]]
    rings[[0, -1]] = rings[[0, -1]].mean(axis=1, keepdims=True)
    colors = np.array([0.5 * sole, 0.5 * sole, sole, sole, *[upper] * (len(rings) - 5), 0.2 * upper])
    return rings_part(rings, colors[:, None], _MATT)


def glasses_parts(form: Form, rng: np.random.Generator) -> list[Part]:
    """In the head's frame. Clear lenses are left out, as they hardly show."""
    color, wire_m = _FRAMES[rng.integers(len(_FRAMES))], rng.uniform(0.001, 0.0026)
    height_m, squareness = rng.uniform(0.015, 0.021), rng.uniform(0.5, 1)
    centre, width_m = form.eye + np.array([0.003, form.eye_radius_m + 0.015, -0.002]), form.eye[0] - 0.005
    turns = np.linspace(0, 2 * np.pi, 17)
    x, z = (np.sign(wave) * np.abs(wave) ** squareness for wave in (np.cos(turns), np.sin(turns)))
    rim = centre + np.c_[width_m * x, -0.004 * x, height_m * z]
    temple, ear = form.skull[CROWN_ROWS - 1, [SKULL_COLUMNS // 3, SKULL_COLUMNS // 2 + 1]] + (0.004, 0, 0.006)
    hinge = rim[0] + (0, 0, 0.007)
    side = np.array([hinge, (temple[0], hinge[1] - 0.008, hinge[2]), temple, ear])
    bridge = np.array([(0, centre[1] + 0.006, centre[2] + 0.008), rim[8] + (0, 0, 0.005)])
    right = [
        tube_rings(path, wire_m, guide, 4) for path, guide in ((rim, (0, 1, 0)), (side, (0, 0, 1)), (bridge, (0, 0, 1)))
    ]
    if rng.random() < 0.12:  # dark lenses
        right.append(np.array([rim[:0:-1], np.broadcast_to(centre + np.array([0, 0.002, 0]), (16, 3))]))
        color = _FRAMES[0]
    return [rings_part(rings, color, GLOSSY) for half in right for rings in (half, half[:, ::-1] * MIRROR)]


@lru_cache(maxsize=3 * _THINGS_OF_A_KIND)
def _handheld(kind: str, number: int) -> tuple[Part, ...]:
    thing = generate_thing(f"handheld_{kind}_{number}", kind, 0)
    scale = (HANDHELD_SIZES_M[kind] / thing.size).astype(np.float32)
    return tuple(
        replace(part, vertices=part.vertices * scale, normals=normalized(part.normals / scale)) for part in thing.parts
    )


def handheld_parts(kind: str, rng: np.random.Generator) -> tuple[Part, ...]:
    """A phone, pen or fruit, stretched to the size that a free hand closes on."""
    return _handheld(kind, int(rng.integers(_THINGS_OF_A_KIND)))


def stool_parts(height_m: float, rng: np.random.Generator) -> list[Part]:
    """On z = 0, about the z axis."""
    up, (seat_color, leg_color) = np.array([0, 0, 1.0]), (_dye(rng), _dye(rng))
    heights_m = height_m - _SEAT_THICKNESS_M * np.array([1.01, 1, 0.9, 0.2, 0.01, 0])
    seat = tube_rings(np.outer(heights_m, up), _SEAT_RADIUS_M * np.array([0, 0.95, 1, 1, 0.93, 0]), (1, 0, 0), 16)
    legs = [
        tube_rings(np.array([(0.16 * x, 0.16 * y, 0), (0.1 * x, 0.1 * y, heights_m[1])]), 0.014, (1, 0, 0), 6)
        for x in (-1, 1)
        for y in (-1, 1)
    ]
    return [rings_part(seat, seat_color, _MATT), *(rings_part(leg, leg_color, _MATT) for leg in legs)]
