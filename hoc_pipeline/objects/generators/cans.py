"""Generated cans: tins of food, drink cans and card tubes."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.design import Design
from hoc_pipeline.objects.generators.modelling import moved, slab, turned_part
from hoc_pipeline.objects.generators.packaging import label_print
from hoc_pipeline.objects.generators.proportions import Range, height_and_width_m

_SEAM_M = 0.003  # the height of the rolled joint between an end and the wall


@dataclass(frozen=True)
class CanKind:
    height_cm: Range
    width_cm: Range
    drink: bool = False  # drawn in at both ends, and printed on the metal
    lidded: float = 0.0  # the chance of a plastic lid


CAN_KINDS = {
    "drink_can": CanKind((8.8, 16.8), (5.3, 6.8), drink=True),
    "food_can": CanKind((7, 14), (6.4, 10.2), lidded=0.15),
    "flat_can": CanKind((3.3, 5.8), (6.6, 9.4)),
    "tube_can": CanKind((14, 24), (6.6, 8), lidded=1.0),
}


def make_can(kind: CanKind, rng: np.random.Generator) -> Design:
    height, width = height_and_width_m(kind.height_cm, kind.width_cm, rng)
    radius, tin = width / 2, finishes.tinplate(rng)
    if kind.drink:
        foot, neck = 0.78 * radius, rng.uniform(0.8, 0.88) * radius
        base = [(0, 0.008), (0.5 * foot, 0.006), (0.9 * foot, 0), (foot, 0.0005), (0.97 * radius, 0.006)]
        wall = [base[-1], (radius, 0.009), (radius, height - 0.016), (0.97 * radius, height - 0.012)]
        wall.append((neck - 0.001, height - _SEAM_M))
        top = _lid_profile(neck, 0.005, rings=0)
    else:
        base = (_lid_profile(radius, _SEAM_M, rings=3)[::-1] * (1, -1)).tolist()
        wall = [base[-1], (base[-1][0], height - _SEAM_M)]
        top = _lid_profile(radius, _SEAM_M, rings=int(rng.integers(1, 4)))
    top = top + np.array([0, height])
    print_ = label_print(rng, np.pi * width, height, drink=kind.drink)
    printed = Material(texture=print_, roughness=rng.uniform(0.22, 0.5), metallic=rng.uniform(0, 0.6) * kind.drink)
    parts = [turned_part(wall, printed), turned_part(base, tin)]
    if rng.random() < kind.lidded:
        lid = [top[0], (radius, height - _SEAM_M), (radius, height - 0.0005), (radius - 0.002, height)]
        lid += [(radius - 0.003, height - 0.001), (0, height - 0.001)]
        color = finishes.off_white(rng) if rng.random() < 0.6 else finishes.household_color(rng)
        parts.append(turned_part(lid, finishes.painted(color, 0.35)))
    else:
        parts.append(turned_part(top, tin))
        if kind.drink or rng.random() < 0.5:
            parts += _ring_pull(top, kind.drink, tin, rng)
    return Design(tuple(parts), solid="reversible")


def _lid_profile(radius: float, recess: float, rings: int) -> np.ndarray:
    """The top's profile, from the wall over the seam at z = 0 to the axis, with rings pressed into it."""
    seam = [(-0.001, -_SEAM_M), (0, 0.0006 - _SEAM_M), (0, -0.0005), (-0.0008, 0), (-0.0018, -recess)]
    ripples = [
        ((0.8 - 0.17 * ring + step) * radius, rise - recess)
        for ring in range(rings)
        for step, rise in ((0.05, 0), (0, 0.0008), (-0.05, 0))
    ]
    return np.vstack([np.add(seam, (radius, 0)), *ripples, (0, -recess)])


def _ring_pull(top: np.ndarray, drink: bool, tin: Material, rng: np.random.Generator) -> list[Part]:
    """The tab, and on some drinks the dark of the hole that it has opened."""
    radius, z = top[:, 0].max(), top[-1, 1]
    dark = finishes.painted((18, 16, 16), 0.6)
    x = -0.25 * radius if drink else 0.5 * radius
    parts = [
        moved(slab((0.024, 0.014, 0.0014), tin, 0.006, 0.0004), (x, 0, z)),
        moved(slab((0.007, 0.008, 0.0016), finishes.painted((90, 90, 92), 0.4, 1.0), 0.003, 0.0002), (x - 0.005, 0, z)),
    ]
    if drink and rng.random() < 0.5:
        parts.append(moved(slab((0.014, 0.02, 0.0004), dark, 0.006, 0.0001), (0.48 * radius, 0, z)))
    return parts
