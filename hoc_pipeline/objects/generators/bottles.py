"""Generated bottles: for drinks, to squeeze and to spray."""

from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, HALF_TURN, NO_SYMMETRY
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.closures import CLOSURES, closure
from hoc_pipeline.objects.generators.design import Design, Vessel
from hoc_pipeline.objects.generators.modelling import turned_part
from hoc_pipeline.objects.generators.packaging import label_print
from hoc_pipeline.objects.generators.proportions import Range, height_and_width_m
from hoc_pipeline.objects.lathe import ANGLES, arc

_BODY_ROWS, _SHOULDER_ROWS = 7, 8
_LABEL_GAP_M = 0.0003
_WALLS_M = {"clear plastic": 0.0009, "glass": 0.0028}
# Hue, saturation and value of what a clear bottle holds, and whether light passes through it.
_WATER = ((0.55, 0.02, 1.0), True)
_DRINKS = (
    ((0.04, 0.75, 0.1), False),  # cola
    ((0.09, 0.9, 0.95), False),  # orange juice
    ((0.12, 0.05, 0.94), False),  # milk
    ((0.99, 0.85, 0.55), False),  # berry juice, or ketchup
    ((0.09, 0.55, 0.9), True),  # tea
    ((0.15, 0.5, 0.97), True),  # oil
    ((0.3, 0.45, 0.9), True),  # lime, or washing-up liquid
    ((0.56, 0.5, 0.97), True),  # a sports drink, or glass cleaner
    _WATER,
)


@dataclass(frozen=True)
class BottleKind:
    """The ranges that one family's proportions are drawn from."""

    substance: str  # "clear plastic", "glass", "plastic" or "metal"
    closures: tuple[str, ...]
    height_cm: Range
    width_cm: Range  # at the widest; taller bottles lean to the wide end
    neck_cm: Range  # its width
    body: Range  # where the shoulder starts, as a share of the height under the closure
    neck: Range  # the share of what is above that which is neck and not shoulder
    oval: Range = (1, 1)  # the narrow side over the wide
    waist: Range = (0, 0)  # how far the body is drawn in, as a share of its radius
    labelled: float = 0.9
    ribbed: float = 0.0
    water: float = 0.0  # the chance that a full one holds water, and not some other drink


_CAP, _SQUIRTS = ("cap",), ("nozzle", "flip_top", "nozzle", "spout")
BOTTLE_KINDS = {
    "water_bottle": BottleKind(
        *("clear plastic", ("cap", "cap", "spout"), (16, 32), (5.6, 9), (2.6, 3.4), (0.62, 0.78), (0.05, 0.15)),
        waist=(0, 0.12),
        ribbed=0.8,
        water=1.0,
    ),
    "soda_bottle": BottleKind(
        "clear plastic", _CAP, (16, 32), (5.8, 9), (2.5, 3.8), (0.55, 0.72), (0.05, 0.2), waist=(0, 0.16), ribbed=0.2
    ),
    "glass_bottle": BottleKind("glass", ("foil", "crown"), (19, 32), (5.6, 8.4), (2.5, 3), (0.48, 0.66), (0.2, 0.65)),
    "flask": BottleKind(
        "metal", ("tall_cap", "cap"), (18, 28), (6.2, 8.6), (3.2, 5.6), (0.68, 0.9), (0.05, 0.25), labelled=0.1
    ),
    "sports_bottle": BottleKind(
        "plastic", ("spout",), (18, 26), (6.4, 7.8), (4.2, 6), (0.85, 0.92), (0.1, 0.2), waist=(0, 0.16), labelled=0.4
    ),
    "milk_bottle": BottleKind("plastic", _CAP, (9, 26), (4.4, 9), (3, 3.9), (0.6, 0.86), (0.05, 0.2), waist=(0, 0.06)),
    "squeeze_bottle": BottleKind(
        "plastic", _SQUIRTS, (14, 24), (6.4, 10), (2.6, 3.6), (0.55, 0.82), (0.03, 0.1), (0.52, 0.78), (0, 0.14)
    ),
    "clear_squeeze_bottle": BottleKind(
        "clear plastic", _SQUIRTS, (14, 25), (6, 9.5), (2.4, 3.2), (0.5, 0.8), (0.03, 0.1), (0.55, 0.78), (0, 0.14)
    ),
    "spray_bottle": BottleKind(
        "plastic", ("trigger",), (22, 30), (8, 11), (2.8, 3.2), (0.42, 0.6), (0.1, 0.35), (0.5, 0.75)
    ),
    "clear_spray_bottle": BottleKind(
        "clear plastic", ("trigger",), (20, 29), (6.5, 10), (2.8, 3.2), (0.45, 0.66), (0.1, 0.3), (0.58, 1)
    ),
    "pump_bottle": BottleKind(
        "plastic", ("pump",), (14, 22), (5.6, 8.4), (2.4, 2.9), (0.72, 0.9), (0.05, 0.15), (0.62, 1.2)
    ),
}


def make_bottle(kind: BottleKind, rng: np.random.Generator) -> Design:
    height, width = height_and_width_m(kind.height_cm, kind.width_cm, rng)
    style, neck = str(rng.choice(kind.closures)), min(rng.uniform(*kind.neck_cm) / 200, 0.4 * width)
    top = height - CLOSURES[style].rise_m
    shoulder = rng.uniform(*kind.body) * (top - CLOSURES[style].skirt_m)
    band = shoulder * rng.uniform((0.14, 0.82), (0.5, 0.97))
    outer = _profile(kind, rng, width / 2, neck, shoulder, top - CLOSURES[style].skirt_m, top, band)
    # A bottle is either round or plainly oval, so that none sits on the edge between two symmetries.
    oval = rng.uniform(*kind.oval)
    section = _Section(oval if oval < 0.8 else 1.0, rng.uniform(2, 3.2), neck, width / 2)

    vessel, contents = None, "none"
    is_open = kind.substance in _WALLS_M and section.oval == 1 and style in ("cap", "foil", "crown")
    is_open = is_open and rng.random() < 0.3
    if kind.substance not in _WALLS_M:
        parts = [section.turned(np.vstack([outer, (0, top)]), _opaque(kind.substance, rng))]
    elif is_open or rng.random() < 0.2:
        wall = _WALLS_M[kind.substance]
        cavity = _cavity(outer, wall)
        parts = [section.turned(np.vstack([outer, cavity[::-1]]), _clear_material(kind.substance, rng))]
        vessel = Vessel(cavity, wall, fullest=0.6, pourable=False) if is_open else None
    else:
        parts, contents = [section.turned(np.vstack([outer, (0, top)]), _drink_material(kind, rng))], "drink"
    if rng.random() < kind.labelled:
        rows = outer[(outer[:, 1] >= band[0]) & (outer[:, 1] <= band[1])] + (_LABEL_GAP_M, 0)
        print_ = label_print(rng, np.pi * width * (1 + section.oval) / 2, float(np.ptp(band)))
        parts.append(section.turned(rows, Material(texture=print_, roughness=rng.uniform(0.25, 0.55))))
    if not is_open:
        parts += closure(style, neck, top, rng)
    symmetry_deg = NO_SYMMETRY if CLOSURES[style].points else ANY_ANGLE if section.oval == 1 else HALF_TURN
    return Design(tuple(parts), vessel, symmetry_deg, contents=contents)


@dataclass(frozen=True)
class _Section:
    """The body's level outline: a superellipse that is wide along x, and becomes a circle at the neck."""

    oval: float
    squareness: float
    neck_m: float
    radius_m: float

    def turned(self, profile: np.ndarray, material: Material) -> Part:
        if self.oval == 1:
            return turned_part(profile, material)
        narrow = np.interp(profile[:, :1], (self.neck_m, self.radius_m), (self.neck_m, self.oval * self.radius_m))
        ratio = np.minimum(narrow / np.maximum(profile[:, :1], 1e-9), 1)
        power = np.interp(ratio, (self.oval, 1), (self.squareness, 2))
        scale = (np.abs(np.cos(ANGLES)) ** power + np.abs(np.sin(ANGLES) / ratio) ** power) ** (-1 / power)
        return turned_part(profile, material, scale)


def _profile(
    kind: BottleKind,
    rng: np.random.Generator,
    radius: float,
    neck: float,
    shoulder: float,
    collar: float,
    top: float,
    band: np.ndarray,
) -> np.ndarray:
    """The outside, from the axis to the lip. It has rows at both ends of the label's `band`, and no ribs under it."""
    heel = rng.uniform(0.12, 0.3) * radius
    z = np.linspace(heel, shoulder, _BODY_ROWS)
    ribs = np.arange(heel + 0.008, shoulder - 0.006, rng.uniform(0.014, 0.022))
    ribs = ribs[((ribs < band[0] - 0.004) | (ribs > band[1] + 0.004)) & (rng.random() < kind.ribbed)][:4]
    marks = np.r_[np.clip(band, heel, shoulder), ribs - 0.003, ribs, ribs + 0.003]
    z = np.union1d(z[(np.abs(z[:, None] - marks).min(axis=1) > 0.002) | (z == heel) | (z == shoulder)], marks)
    waist = rng.uniform(*kind.waist) * np.exp(-np.square((z / shoulder - rng.uniform(0.3, 0.7)) / 0.22))
    body = np.stack([radius * (1 - waist) - 0.0016 * np.isin(z, ribs), z], axis=1)

    # From a dome, through a cone, to the S of a wine bottle.
    s = np.sin(np.linspace(0, np.pi / 2, _SHOULDER_ROWS + 1)[1:])
    dome, ogee = np.sqrt(1 - s**2), (1 + np.cos(np.pi * s)) / 2
    long_neck = kind.neck[1] > 0.3
    swell = rng.dirichlet((0.5, 0.5, 2.5) if long_neck else (1.6, 0.8, 0.8)) @ np.stack([dome, 1 - s, ogee])
    rise = (collar - shoulder) * (1 - rng.uniform(*kind.neck))
    root = neck * (1 + rng.uniform(0, 0.25) * long_neck)
    slope = np.stack([root + (body[-1, 0] - root) * swell, shoulder + rise * s], axis=1)

    corner = arc((body[0, 0] - heel, heel), heel, -90, 0, 4)[:-1]
    return np.vstack([(0, 0.003), (0.75 * corner[0, 0], 0.002), corner, body, slope, (neck, collar), (neck, top)])


def _cavity(outer: np.ndarray, wall: float) -> np.ndarray:
    """A wall's thickness inside `outer`, over a flat floor. A flat shoulder is thickened downwards."""
    floor = outer[0, 1] + 1.5 * wall
    side = outer[2:]
    z = np.r_[floor, side[side[:, 1] > floor + 0.001, 1]]
    nearby = [np.interp(z + step * wall, side[:, 1], side[:, 0]) for step in (-1, 0, 1)]
    return np.vstack([(0, floor), np.stack([np.min(nearby, axis=0) - wall, z], axis=1)])


def _opaque(substance: str, rng: np.random.Generator) -> Material:
    if substance == "metal" and rng.random() < 0.4:
        return finishes.tinplate(rng)
    color = finishes.vivid(rng) if rng.random() < 0.2 else finishes.household_color(rng)
    return finishes.painted(color, rng.uniform(0.25, 0.5), 0.5 * (substance == "metal"))


def _clear_material(substance: str, rng: np.random.Generator) -> Material:
    """Most glass bottles are green or brown."""
    clear = finishes.glass(rng, plastic=substance != "glass")
    if substance != "glass" or rng.random() < 0.3:
        return clear
    tint = finishes.hsv(rng.choice([0.08, 0.27]) + rng.normal(0, 0.015), rng.uniform(0.2, 0.4), rng.uniform(0.8, 0.93))
    return replace(clear, color=finishes.painted(tint, 0).color)


def _drink_material(kind: BottleKind, rng: np.random.Generator) -> Material:
    """A full, capped bottle is one solid of its drink: a thin wall does not show, and nothing moves when it tilts."""
    if kind.substance == "glass":
        tint = _clear_material("glass", rng)
        red, green, blue = (channel**3 for channel in tint.color)  # light crosses two surfaces, and not four
        return replace(tint, color=(red, green, blue), ior=1.36)
    color, is_clear = _WATER if rng.random() < kind.water else _DRINKS[rng.integers(len(_DRINKS))]
    drink = finishes.painted(finishes.hsv(*color), rng.uniform(0.03, 0.1))
    return replace(drink, transmission=1.0, ior=1.34) if is_clear else drink
