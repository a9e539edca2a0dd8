"""Generated glasses with a foot, a stem and a bowl."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.design import Design, Vessel
from hoc_pipeline.objects.generators.modelling import evenly, rounded_lip, turned_part
from hoc_pipeline.objects.generators.proportions import Range, blended, height_and_width_m
from hoc_pipeline.objects.lathe import arc, profile_normals

_BOWL_ROWS = 16


@dataclass(frozen=True)
class StemKind:
    """The ranges that one family's proportions are drawn from."""

    height_cm: Range
    width_cm: Range  # the bowl at its widest; taller glasses lean to the wide end
    bowl: Range  # the bowl's share of the height
    widest_at: Range  # as a share of the bowl's depth
    lip: Range  # the lip's width over the widest
    fullness: Range  # 1 is a cone and 2 an ellipse
    foot: Range  # the foot's width over the bowl's
    stem_mm: Range  # diameter
    flare: Range = (0, 0)  # how far the lip turns out again, as a share of the widest radius
    opaque: bool = False


STEM_KINDS = {
    "wine_glass": StemKind((14, 23), (6.2, 9), (0.48, 0.62), (0.32, 0.55), (0.7, 0.92), (1.55, 2.2), (0.8, 1), (6, 9)),
    "flute": StemKind((16, 23), (4.4, 6.2), (0.55, 0.7), (0.45, 1), (0.8, 1), (1.3, 2.1), (1.05, 1.3), (6, 9)),
    "coupe": StemKind((10, 16), (7.8, 10.4), (0.28, 0.42), (0.7, 1), (0.93, 1), (1.7, 2.4), (0.72, 0.9), (6, 9)),
    "cocktail_glass": StemKind((11, 18), (7.6, 10.4), (0.36, 0.5), (1, 1), (1, 1), (1, 1.15), (0.72, 0.88), (6, 9)),
    "goblet": StemKind((11, 17.5), (6.4, 8.8), (0.55, 0.7), (0.45, 1), (0.88, 1), (1.7, 2.7), (0.8, 1), (9, 16)),
    "snifter": StemKind((9, 15), (7, 10), (0.66, 0.78), (0.34, 0.45), (0.6, 0.75), (1.8, 2.2), (0.72, 0.88), (8, 13)),
    "cordial_glass": StemKind((6, 13), (3.8, 5.8), (0.45, 0.62), (0.5, 1), (0.85, 1), (1.3, 2.3), (0.9, 1.1), (6, 9)),
    "balloon_glass": StemKind(
        (16, 21), (8.8, 10.4), (0.48, 0.58), (0.42, 0.55), (0.68, 0.85), (1.9, 2.3), (0.72, 0.85), (7, 10)
    ),
    "tulip_glass": StemKind(
        (13, 21), (6, 8.8), (0.66, 0.82), (0.28, 0.45), (0.6, 0.8), (1.6, 2.1), (0.8, 1), (9, 15), (0.12, 0.32)
    ),
    "chalice": StemKind(
        (11, 19), (6.4, 9), (0.48, 0.66), (0.45, 1), (0.8, 1), (1.4, 2.7), (0.8, 1), (8, 16), (0, 0.14), opaque=True
    ),
    "dessert_cup": StemKind(
        (7, 13), (7, 10.4), (0.52, 0.7), (0.7, 1), (0.9, 1), (1.3, 2.5), (0.65, 0.85), (11, 20), (0, 0.14), opaque=True
    ),
}


def make_stemware(kind: StemKind, rng: np.random.Generator) -> Design:
    kind, transparent = blended(kind, list(STEM_KINDS.values()), rng), not kind.opaque
    height, width = height_and_width_m(kind.height_cm, kind.width_cm, rng)
    radius = width / 2
    wall = rng.uniform(0.0013, 0.002) if transparent else rng.uniform(0.0018, 0.003)
    cavity = _bowl(kind, rng, radius - wall, height * rng.uniform(*kind.bowl), height - wall / 2)
    bowl = cavity + wall * profile_normals(cavity)
    support = _foot_and_stem(rng, radius * rng.uniform(*kind.foot), rng.uniform(*kind.stem_mm) / 2000, bowl)
    outer = np.vstack([support, bowl[bowl[:, 1] > support[-1, 1]]])
    profile = np.vstack([outer, rounded_lip(outer, cavity, 4), cavity[::-1]])
    material = finishes.glass(rng) if transparent else _opaque(rng)
    return Design((turned_part(profile, material),), Vessel(cavity, wall))


def _opaque(rng: np.random.Generator) -> Material:
    if rng.random() < 0.3:
        return finishes.metal(rng)
    return finishes.painted(finishes.household_color(rng), rng.uniform(0.1, 0.4))


def _bowl(kind: StemKind, rng: np.random.Generator, radius: float, depth: float, top: float) -> np.ndarray:
    """The inside: a superellipse up to the widest point, then a parabola in to the lip, which may flare."""
    widest_at, lip, fullness = (rng.uniform(*bounds) for bounds in (kind.widest_at, kind.lip, kind.fullness))
    lip = max(lip, 1 - 0.6 * (1 - widest_at))  # a bowl that is widest near its top has no room to close in
    s = np.linspace(0, 1, 400) ** 2
    lower = (1 - np.maximum(1 - s / widest_at, 0) ** fullness) ** (1 / fullness)
    upper = 1 - (1 - lip) * (np.maximum(s - widest_at, 0) / max(1 - widest_at, 1e-6)) ** 2
    shape = lower * upper + rng.uniform(*kind.flare) * np.maximum(1 - (1 - s) / 0.35, 0) ** 2
    dense = np.stack([radius * shape / shape.max(), top - depth * (1 - s)], axis=1)
    return evenly(dense, np.linspace(0, 1, _BOWL_ROWS) ** 1.25)  # closer at the bottom, which curves most


def _foot_and_stem(rng: np.random.Generator, foot: float, stem: float, bowl: np.ndarray) -> np.ndarray:
    """The profile from the axis under the foot to where the stem flares into the outside of `bowl`."""
    edge = rng.uniform(0.001, 0.0016)
    joint = bowl[np.argmax(bowl[:, 0] > 1.7 * stem)]
    length = joint[1] - 2 * edge
    rise, flare = min(rng.uniform(0.009, 0.02), 0.42 * length), min(rng.uniform(0.008, 0.016), 0.42 * length)
    waist_low, waist_high = np.array([stem, 2 * edge + rise]), np.array([stem, joint[1] - flare])
    sole = np.vstack([(0, edge), (0.75 * foot, 0.6 * edge), arc((foot - edge, edge), edge, -90, 80, 6)])
    instep = _bezier(sole[-1], np.array([stem, 2 * edge + 0.25 * rise]), waist_low, 8)[1:]
    # The flare arrives along the bowl's tangent, so that the two meet with no crease.
    onward = bowl[np.argmax(bowl[:, 1] > joint[1])] - joint
    elbow_z = max(joint[1] - onward[1] / onward[0] * (joint[0] - stem), joint[1] - 0.9 * flare)
    neck = _bezier(waist_high, np.array([stem, elbow_z]), joint, 5)
    shaft = np.linspace(waist_low, waist_high, 7)[1:-1]
    swell = rng.uniform(0.15, 0.6) * stem if rng.random() < 0.3 else 0
    shaft[:, 0] += min(swell, 0.15 * (waist_high[1] - waist_low[1])) * np.sin(np.linspace(0, np.pi, 7)[1:-1]) ** 3
    return np.vstack([sole, instep, shaft, neck])


def _bezier(start: np.ndarray, control: np.ndarray, end: np.ndarray, count: int) -> np.ndarray:
    t = np.linspace(0, 1, count)[:, None]
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
