"""Generated bowls, from a cone through a hemisphere to a straight-sided dish."""

from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.design import Design, Vessel
from hoc_pipeline.objects.generators.modelling import evenly, rounded_lip, turned_part
from hoc_pipeline.objects.generators.packaging import crockery_print
from hoc_pipeline.objects.generators.proportions import Range, blended
from hoc_pipeline.objects.lathe import profile_normals

_WALL_ROWS = 11
_FULLEST = 0.5  # which leaves room for a thumb inside the rim
_WALLS_MM = {"ceramic": (3.2, 6), "glass": (2.8, 4.5), "plastic": (2, 3.2), "steel": (1.4, 2), "wood": (5, 8)}


@dataclass(frozen=True)
class BowlKind:
    """The ranges that one family's proportions are drawn from."""

    substance: str  # one of `_WALLS_MM`
    width_cm: Range
    depth: Range  # the height over the width
    base: Range  # the flat base's width over the lip's
    fullness: Range  # 1 is a cone and 2 an ellipse
    flare: Range  # how far the lip turns out, as a share of the radius
    foot_mm: Range  # the height of the ring that it stands on


BOWL_KINDS = {
    "cereal_bowl": BowlKind("ceramic", (13, 18), (0.33, 0.5), (0.35, 0.5), (1.6, 2.3), (0, 0.04), (1, 6)),
    "rice_bowl": BowlKind("ceramic", (10, 14), (0.45, 0.58), (0.32, 0.45), (1.5, 2.1), (0, 0.08), (4, 10)),
    "noodle_bowl": BowlKind("ceramic", (16, 22), (0.36, 0.46), (0.28, 0.4), (1.05, 1.5), (0, 0.05), (4, 10)),
    "soup_dish": BowlKind("ceramic", (16, 22), (0.22, 0.3), (0.42, 0.6), (1.4, 2.2), (0.04, 0.2), (1, 4)),
    "ramekin": BowlKind("ceramic", (9, 15), (0.38, 0.5), (0.7, 0.82), (2.4, 3.6), (0, 0.02), (1, 2)),
    "glass_bowl": BowlKind("glass", (11, 21), (0.36, 0.5), (0.35, 0.55), (1.6, 2.5), (0, 0.05), (1, 2)),
    "plastic_bowl": BowlKind("plastic", (12, 21), (0.3, 0.5), (0.4, 0.62), (1.3, 2.5), (0, 0.12), (1, 3)),
    "mixing_bowl": BowlKind("steel", (14, 23), (0.36, 0.48), (0.38, 0.5), (1.8, 2.4), (0.03, 0.1), (1, 1.5)),
    "wooden_bowl": BowlKind("wood", (12, 21), (0.3, 0.46), (0.35, 0.55), (1.6, 2.3), (0, 0), (1, 3)),
}


def make_bowl(kind: BowlKind, rng: np.random.Generator) -> Design:
    kind = blended(kind, list(BOWL_KINDS.values()), rng)
    width, foot = rng.uniform(*kind.width_cm) / 100, rng.uniform(*kind.foot_mm) / 1000
    height, wall = width * rng.uniform(*kind.depth), rng.uniform(*_WALLS_MM[kind.substance]) / 1000
    cavity = _cavity(kind, rng, width / 2 - wall, foot + wall, height - wall / 2)
    shell = cavity + wall * profile_normals(cavity)
    heel = shell[2]  # the first point of the wall, under which the foot ring stands
    sole = [(0, foot), (heel[0] - 0.006, foot), (heel[0] - 0.005, 0), (heel[0] - 0.001, 0), (heel[0], 0.0008)]
    outer = np.vstack([sole, shell[2:]])
    lip = rounded_lip(outer, cavity, 3)
    outside, inside = _materials(kind.substance, rng, np.pi * width, height)
    if outside is inside:
        parts = [turned_part(np.vstack([outer, lip, cavity[::-1]]), outside)]
    else:
        parts = [turned_part(outer, outside), turned_part(np.vstack([outer[-1:], lip, cavity[::-1]]), inside)]
    return Design(tuple(parts), Vessel(cavity, wall, _FULLEST))


def _cavity(kind: BowlKind, rng: np.random.Generator, radius: float, bottom: float, top: float) -> np.ndarray:
    """A flat floor, most of a quarter of a superellipse, and a lip that may turn out."""
    base, fullness, flare = (rng.uniform(*bounds) for bounds in (kind.base, kind.fullness, kind.flare))
    s = np.linspace(0, 1, 300) ** 2
    swell = (1 - (1 - rng.uniform(0.65, 1) * s) ** fullness) ** (1 / fullness)
    share = base * 0.85 + (1 - flare - base * 0.85) * swell / swell[-1] + flare * np.maximum(1 - (1 - s) / 0.22, 0) ** 2
    wall = np.stack([radius * share / share[-1], bottom + s * (top - bottom)], axis=1)
    shares = np.linspace(0, 1, _WALL_ROWS)
    return np.vstack([(0, bottom), evenly(wall, shares - 0.07 * np.sin(2 * np.pi * shares))])


def _materials(substance: str, rng: np.random.Generator, girth: float, height: float) -> tuple[Material, Material]:
    """The outside's and the inside's, which are one object when the bowl is the same throughout."""
    if substance != "ceramic":
        plastic = finishes.painted(finishes.household_color(rng), rng.uniform(0.25, 0.5))
        makers = {"glass": finishes.glass, "steel": finishes.tinplate, "wood": finishes.wood}
        material = makers[substance](rng) if substance in makers else plastic
        return material, material
    roughness = rng.uniform(0.06, 0.35)
    white = finishes.painted(finishes.off_white(rng), roughness)
    color = finishes.household_color(rng)
    plain = finishes.painted(color, roughness)
    inside = white if rng.random() < 0.45 else plain
    if rng.random() < 0.45:
        return replace(plain, color=(1.0, 1.0, 1.0), texture=crockery_print(rng, color, girth, height)), inside
    return plain, inside
