"""Generated cups, mugs and tumblers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.design import Design, Vessel
from hoc_pipeline.objects.generators.modelling import rounded_lip, turned_part
from hoc_pipeline.objects.generators.packaging import cup_print
from hoc_pipeline.objects.generators.proportions import Range, blended, height_and_width_m
from hoc_pipeline.objects.lathe import ANGLES, arc, profile_normals
from hoc_pipeline.objects.shading import shaded_part

_ROLL_RADIUS_M = 0.0014  # the rolled lip of a disposable cup
_WALL_ROWS = 10


@dataclass(frozen=True)
class CupKind:
    """The ranges that one family's proportions are drawn from."""

    substance: str  # "paper", "plastic", "clear plastic", "ceramic" or "glass"
    height_cm: Range
    width_cm: Range  # at the widest; taller cups lean to the wide end
    taper: Range  # the base's width over the lip's
    belly: Range  # how far the middle swells, as a share of the lip's radius; below 0 is a waist
    heel: Range  # the rounding between base and wall, as a share of the base's radius
    wall_mm: Range
    floor_mm: Range
    rolled_lip: bool = False
    handle: bool = False
    faceted: float = 0.0  # the chance of flat facets
    stepped: float = 0.0  # the chance of moulded steps in the wall
    lidded: bool = False
    ogee: Range = (0, 0)  # how far the upper half swells and the lower is drawn in, or the reverse below 0
    flare: Range = (0, 0)  # how far the lip turns out, as a share of its radius


CUP_KINDS = {
    "paper_cup": CupKind(
        "paper", (6, 15), (6, 9), (0.62, 0.76), (0, 0), (0.02, 0.03), (0.7, 0.9), (4, 7), rolled_lip=True
    ),
    "takeaway_cup": CupKind(
        "paper", (8, 15), (7, 8.8), (0.62, 0.72), (0, 0), (0.02, 0.03), (0.7, 0.9), (4, 7), True, lidded=True
    ),
    "party_cup": CupKind(
        "plastic", (7, 14), (6.6, 9), (0.58, 0.72), (0, 0.03), (0.05, 0.15), (0.8, 1), (1.5, 3), True, stepped=0.8
    ),
    "clear_cup": CupKind(
        "clear plastic", (7, 15), (6.6, 9), (0.56, 0.75), (0, 0.04), (0.05, 0.2), (0.8, 1), (1.5, 3), True, stepped=0.5
    ),
    "beaker": CupKind("plastic", (6, 18), (5.8, 8.8), (0.68, 1), (-0.05, 0.08), (0.05, 0.4), (1.5, 2.5), (3, 5)),
    "ceramic_cup": CupKind("ceramic", (5, 11), (6, 9), (0.6, 1), (0, 0.18), (0.15, 0.6), (3, 4.5), (5, 8)),
    "mug": CupKind(
        *("ceramic", (7.6, 13), (7.2, 9.4), (0.72, 1.08), (-0.05, 0.12), (0.06, 0.45), (3, 5), (5, 8)),
        handle=True,
        flare=(-0.04, 0.08),
    ),
    "teacup": CupKind(
        *("ceramic", (5.5, 7.6), (7, 9.8), (0.5, 0.8), (0.08, 0.2), (0.35, 0.65), (2.6, 4), (4, 7)),
        handle=True,
        flare=(0, 0.08),
    ),
    "glass_mug": CupKind(
        "glass", (8.5, 15), (7, 9), (0.7, 1.05), (0, 0.1), (0.08, 0.4), (3, 4.5), (7, 14), handle=True, faceted=0.3
    ),
    "beer_glass": CupKind(
        *("glass", (13, 21), (6.8, 8.8), (0.62, 0.9), (-0.04, 0.08), (0.05, 0.2), (2, 3), (8, 18)),
        ogee=(0.04, 0.14),
        flare=(-0.06, 0.04),
    ),
    "shot_glass": CupKind(
        *("glass", (5, 10), (4.2, 6.4), (0.62, 1), (-0.06, 0.04), (0.05, 0.3), (2.2, 3.5), (8, 18)),
        faceted=0.2,
        ogee=(-0.12, 0.02),
        flare=(0, 0.12),
    ),
    "tumbler": CupKind(
        "glass", (5.5, 11.5), (5, 8.8), (0.68, 1), (-0.02, 0.08), (0.05, 0.3), (2.2, 3.5), (7, 16), faceted=0.45
    ),
    "highball": CupKind(
        "glass", (11.5, 18), (5.6, 8.6), (0.62, 1), (-0.09, 0.06), (0.05, 0.2), (2, 3), (8, 18), faceted=0.25
    ),
    "stemless": CupKind("glass", (8, 13), (7, 9), (0.95, 1.3), (0.18, 0.32), (0.35, 0.55), (1.5, 2.2), (4, 8)),
}


def make_cup(kind: CupKind, rng: np.random.Generator) -> Design:
    kind = blended(kind, [other for other in CUP_KINDS.values() if other.rolled_lip == kind.rolled_lip], rng)
    height, width = height_and_width_m(kind.height_cm, kind.width_cm, rng)
    wall, floor = rng.uniform(*kind.wall_mm) / 1000, rng.uniform(*kind.floor_mm) / 1000
    lip_radius = _ROLL_RADIUS_M if kind.rolled_lip else wall / 2
    top = height - lip_radius
    radius_at = _wall_curve(kind, rng, top, width / 2 - (2 * lip_radius - wall))
    heel = rng.uniform(*kind.heel) * float(radius_at(np.zeros(1))[0])

    outer = _cup_profile(radius_at, 0, heel, top)
    cavity = _cup_profile(lambda z: radius_at(z) - wall, floor, max(heel, 2 * wall), top)
    if rng.random() < kind.stepped:
        outer, cavity = _stepped(outer, cavity, rng)
    if kind.rolled_lip:
        lip = arc((cavity[-1, 0] + lip_radius, top), lip_radius, -100, 180, 9)[:-1]
        outer = np.vstack([outer[:-1], (np.interp(lip[0, 1], outer[:, 1], outer[:, 0]), lip[0, 1])])
    else:
        lip = rounded_lip(outer, cavity)
    outer = np.vstack([_recessed_base(outer[1, 0], min(0.4 * floor, 0.003)), outer[1:]])

    outside, inside = _materials(kind, rng, np.pi * width, height)
    if outside is inside:
        profile = np.vstack([outer, lip, cavity[::-1]])
        facets = _facets(profile, len(outer), wall, rng) if rng.random() < kind.faceted else 1.0
        parts = [turned_part(profile, outside, facets)]
    else:
        parts = [turned_part(outer, outside), turned_part(np.vstack([outer[-1:], lip, cavity[::-1]]), inside)]
    if kind.handle:
        parts.append(_handle(lambda z: radius_at(z) - wall / 2, height, inside, rng))
    if kind.lidded:
        return Design((*parts, _lid(width / 2, height, rng)))
    return Design(tuple(parts), Vessel(cavity, 0.7 * wall), NO_SYMMETRY if kind.handle else ANY_ANGLE)


def _wall_curve(
    kind: CupKind, rng: np.random.Generator, top: float, widest: float
) -> Callable[[np.ndarray], np.ndarray]:
    """The outer radius as a function of z."""
    taper, belly, skew = rng.uniform(*kind.taper), rng.uniform(*kind.belly), rng.uniform(-0.6, 0.6)
    ogee, flare = rng.uniform(*kind.ogee), rng.uniform(*kind.flare)

    def shape(s: np.ndarray) -> np.ndarray:
        curves = belly * np.sin(np.pi * s) * (1 + skew * (1 - 2 * s)) - ogee * np.sin(2 * np.pi * s)
        return taper + (1 - taper) * s + curves + flare * s**6

    scale = widest / shape(np.linspace(0, 1, 200)).max()
    return lambda z: scale * shape(z / top)


def _cup_profile(radius_at: Callable[[np.ndarray], np.ndarray], bottom: float, heel: float, top: float) -> np.ndarray:
    """From the axis along a flat bottom, around the heel and up the wall."""
    corner = arc((-heel, bottom + heel), heel, -90, 0, 5)
    z = np.concatenate([corner[:, 1], np.linspace(bottom + heel, top, _WALL_ROWS + 1)[1:]])
    radius = radius_at(z) + np.pad(corner[:, 0], (0, _WALL_ROWS))
    return np.vstack([(0, bottom), np.stack([radius, z], axis=1)])


def _recessed_base(radius: float, depth: float) -> np.ndarray:
    return np.array([(0, depth), (0.84 * radius, depth), (0.9 * radius, 0)])


def _stepped(outer: np.ndarray, cavity: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Both profiles, drawn in below each of a few ledges. The ledges slope, so the wall keeps its thickness."""
    ledges = outer[-1, 1] * np.sort(rng.choice([0.17, 0.26, 0.62, 0.71, 0.8, 0.88], rng.integers(1, 4), replace=False))
    knots = (ledges[:, None] + (0, 0.0015)).ravel()
    inset = np.repeat(np.arange(len(ledges), -1, -1), 2)[1:-1] * rng.uniform(0.0005, 0.0009)

    def stepped(profile: np.ndarray) -> np.ndarray:
        z = np.union1d(profile[1:, 1], knots)
        radius = np.interp(z, profile[1:, 1], profile[1:, 0]) - np.interp(z, knots, inset)
        return np.vstack([profile[:1], np.stack([radius, z], axis=1)])

    return stepped(outer), stepped(cavity)


def _facets(profile: np.ndarray, outer_rows: int, wall: float, rng: np.random.Generator) -> np.ndarray:
    """The radial scale that grinds flats into the lower part of the outside, never deeper than 30% of the wall."""
    half_angle = np.pi / rng.choice([8, 12, 16])
    ground = 1 - np.cos(half_angle) / np.cos(ANGLES % (2 * half_angle) - half_angle)
    depth = min(1, 0.3 * wall / (ground.max() * profile[:, 0].max()))
    lower = (profile[:, 1] < rng.uniform(0.45, 0.85) * profile[:, 1].max()) & (np.arange(len(profile)) < outer_rows)
    return 1 - depth * np.outer(lower, ground)


def _materials(kind: CupKind, rng: np.random.Generator, girth: float, height: float) -> tuple[Material, Material]:
    """The outside's and the inside's, which are one object when the cup is the same throughout."""
    if kind.substance in ("glass", "clear plastic"):
        clear = finishes.glass(rng, plastic=kind.substance != "glass")
        return clear, clear
    if kind.substance == "plastic" and not kind.rolled_lip and rng.random() < 0.25:
        steel = finishes.metal(rng)
        return steel, steel
    roughness = rng.uniform(*{"paper": (0.5, 0.8), "plastic": (0.25, 0.5), "ceramic": (0.08, 0.35)}[kind.substance])
    color = finishes.household_color(rng)
    plain, white = finishes.painted(color, roughness), finishes.painted(finishes.off_white(rng), roughness)
    inside = white if kind.substance == "paper" or rng.random() < 0.45 else plain
    if rng.random() < {"paper": 0.9, "plastic": 0.25, "ceramic": 0.6}[kind.substance]:
        return replace(plain, color=(1.0, 1.0, 1.0), texture=cup_print(rng, color, girth, height)), inside
    return plain, inside


def _lid(radius: float, lip_z: float, rng: np.random.Generator) -> Part:
    """Snapped over the lip, with a raised ring to drink from."""
    rise = rng.uniform(0.006, 0.013)
    ring = [(-0.004, -0.005), (0.001, -0.005), (0.001, 0.001), (-0.003, 0.0015), (-0.006, rise), (-0.011, rise)]
    profile = np.vstack([np.add(ring, (radius, 0)), (radius - 0.013, 0.6 * rise), (0, 0.6 * rise)])
    color = finishes.off_white(rng) if rng.random() < 0.6 else (28, 26, 26)
    return turned_part(profile + np.array([0, lip_z]), finishes.painted(color, 0.35))


def _handle(
    mid_wall_at: Callable[[np.ndarray], np.ndarray], height: float, material: Material, rng: np.random.Generator
) -> Part:
    """A loop on +x whose open ends are buried in the wall."""
    low, high = height * rng.uniform(0.2, 0.3), height * rng.uniform(0.8, 0.87)
    reach, squareness, droop = rng.uniform(0.027, 0.04), rng.uniform(0.55, 1), rng.uniform(0, 0.3)
    turn = np.linspace(0, np.pi, 19)
    rise = -np.sign(np.cos(turn)) * np.abs(np.cos(turn)) ** squareness
    out = reach * np.abs(np.sin(turn)) ** squareness * (1 + droop * rise)
    path = np.stack([out, (low + high) / 2 + rise * (high - low) / 2], axis=1)
    normals = profile_normals(path + np.array([1.0, 0]))
    normals[[0, -1]] = (0, -1), (0, 1)
    around = np.arange(12) * np.pi / 6
    section = path[:, None] + normals[:, None] * (rng.uniform(0.003, 0.0045) * np.cos(around))[:, None]
    y = np.broadcast_to(rng.uniform(0.005, 0.008) * np.sin(around), section.shape[:2])
    # Measuring x from the wall's own curve seats every point of both ends at mid-wall.
    x = section[..., 0] + np.sqrt(mid_wall_at(section[..., 1]) ** 2 - y**2)
    points = np.dstack([x, y, section[..., 1]])
    return shaded_part(points.reshape(-1, 3), grid_faces(*y.shape, closed=True), material, crease_deg=70)
