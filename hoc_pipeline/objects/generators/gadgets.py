"""Made things that lie about on tables: electronics, books and tools. Each rests on its side, along x."""

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.artwork import BLACK, Panel, scaled
from hoc_pipeline.objects.generators.finishes import Rgb
from hoc_pipeline.objects.generators.modelling import moved, rod, slab, tube, turned_part
from hoc_pipeline.objects.generators.packaging import cover_print


def phone(rng: np.random.Generator) -> list[Part]:
    length = rng.uniform(0.125, 0.165)
    size = np.array([length, 0.48 * length, rng.uniform(0.007, 0.011)])
    case = slab(size, finishes.painted(_casing(rng), rng.uniform(0.25, 0.6)), 0.009, 0.002)
    if rng.random() < 0.3:  # face down
        lenses = slab((0.03, 0.02, 0.0015), finishes.painted(BLACK, 0.1), 0.006, 0.0004)
        return [case, moved(lenses, (length / 2 - 0.022, size[1] / 2 - 0.016, size[2]))]
    return [case, moved(_screen(size[0] - 0.005, size[1] - 0.005, rng), (0, 0, size[2]))]


def remote(rng: np.random.Generator) -> list[Part]:
    size = rng.uniform((0.13, 0.038, 0.014), (0.22, 0.055, 0.024))
    return [slab(size, _keys(_casing(rng), int(rng.integers(7, 12)), 3, rng, gap=0.5), 0.012, 0.004)]


def keyboard(rng: np.random.Generator) -> list[Part]:
    size = rng.uniform((0.28, 0.11, 0.01), (0.44, 0.15, 0.026))
    return [slab(size, _keys(_casing(rng), round(size[0] / 0.02), 6, rng), 0.006, 0.003)]


def laptop(rng: np.random.Generator) -> list[Part]:
    width, color = rng.uniform(0.27, 0.35), _casing(rng)
    depth, shell = 0.69 * width, finishes.painted(color, 0.4, 0.6 * rng.random())
    base, lid = (slab((width, depth, thickness), shell, 0.009, 0.002) for thickness in (0.012, 0.006))
    if rng.random() < 0.3:
        return [base, moved(lid, (0, 0, 0.012))]
    keys = slab((0.9 * width, 0.48 * depth, 0.001), _keys(scaled(color, 0.5), 14, 6, rng), 0.002, 0.0003)
    turn = rotation_about(0, np.radians(rng.uniform(62, 88)))
    hinge = np.array([0, depth / 2, 0.012]) + turn @ (0, depth / 2, 0)
    screen = moved(_screen(width - 0.012, depth - 0.016, rng), (0, 0, 0.006))
    return [base, moved(keys, (0, 0.17 * depth, 0.012)), moved(lid, hinge, turn), moved(screen, hinge, turn)]


def mouse(rng: np.random.Generator) -> list[Part]:
    length, width, height = rng.uniform((0.09, 0.055, 0.026), (0.125, 0.068, 0.04))
    s = -np.cos(np.linspace(0.12, np.pi - 0.12, 11))
    girth = np.sqrt(1 - s**2) ** 0.65
    radii = np.stack([girth * width / 2, girth * (1 - 0.3 * s) * height / 2], axis=1)
    path = np.stack([s * length / 2, 0 * s, 0.7 * radii[:, 1]], axis=1)
    body = tube(path, radii, finishes.painted(_casing(rng), rng.uniform(0.25, 0.6)), 14)
    wheel = slab((0.016, 0.006, 0.006), finishes.painted((70, 70, 74), 0.6), 0.002)
    return [body, moved(wheel, (s[7] * length / 2 - 0.004, 0, 1.7 * radii[7, 1] - 0.004))]


def book(rng: np.random.Generator) -> list[Part]:
    """Pages between two covers and a spine."""
    height, thickness, board = rng.uniform(0.17, 0.3), rng.uniform(0.006, 0.038), rng.uniform(0.0006, 0.0024)
    width, color = height * rng.uniform(0.62, 0.78), finishes.household_color(rng)
    roughness = rng.uniform(0.25, 0.7)
    plain = finishes.painted(color, roughness)
    front = plain if rng.random() < 0.2 else Material(texture=cover_print(rng, color), roughness=roughness)
    paper = finishes.painted(finishes.off_white(rng), 0.9)
    parts = [
        slab((width, height, board), plain, 0.001, 0.0002),
        moved(slab((width - 2 * board, height - 2 * board, thickness), paper, 0.001, 0.0002), (0, 0, board / 2)),
        moved(slab((width, height, board), front, 0.001, 0.0002), (0, 0, thickness)),
        moved(slab((0.002, height, thickness + board), plain, 0.0009, 0.0005), (-width / 2, 0, 0)),
    ]
    return [moved(part, rotation=rotation_about(2, np.pi / 2)) for part in parts]


def pen(rng: np.random.Generator) -> list[Part]:
    """From a pencil to a marker."""
    length, radius = rng.uniform(0.125, 0.17), rng.uniform(0.0035, 0.009)
    barrel, cap = (finishes.painted(color(rng), 0.35) for color in (finishes.household_color, finishes.vivid))
    joint = rng.uniform(0.6, 0.75) * length
    return [
        rod([(0, 0.001 if radius < 0.006 else radius), (0.014, radius), (joint, radius)], barrel),
        rod([(joint, 1.15 * radius), (length - 0.003, 1.1 * radius), (length, 0.7 * radius)], cap),
    ]


def tool(rng: np.random.Generator) -> list[Part]:
    makers = (_cutlery, _cutlery, _scissors, _screwdriver, _hammer, _stapler, _drill)
    grip = finishes.painted(finishes.vivid(rng) if rng.random() < 0.65 else BLACK, rng.uniform(0.3, 0.6))
    return makers[rng.integers(len(makers))](grip, finishes.tinplate(rng), rng)


def tape(rng: np.random.Generator) -> list[Part]:
    radius, width = rng.uniform(0.026, 0.055), rng.uniform(0.012, 0.03)
    hole = radius * rng.uniform(0.6, 0.8)
    outside = finishes.painted(finishes.household_color(rng), rng.uniform(0.2, 0.7))
    return [
        turned_part([(hole, 0), (radius, 0), (radius, width), (hole, width)], outside, segments=24),
        turned_part([(hole, width), (hole, 0)], finishes.painted((196, 170, 130), 0.9), segments=24),
    ]


def cable(rng: np.random.Generator) -> list[Part]:
    """A loose coil, with a plug at one end."""
    s = np.linspace(0, 1, 56)
    heading = np.cumsum(rng.uniform(0.08, 0.3) + 0.22 * np.sin(2 * np.pi * (rng.uniform(1, 3) * s + rng.random())))
    steps = rng.uniform(0.009, 0.015) * np.stack([np.cos(heading), np.sin(heading)], axis=1)
    path = np.column_stack([np.cumsum(steps, axis=0), 0.003 + 0.002 * np.sin(19 * s)])
    material = finishes.painted(_casing(rng), 0.5)
    return [tube(path, rng.uniform(0.0017, 0.003), material, 6), tube(path[:3], (0.007, 0.004), material, 8)]


def _cutlery(grip: Material, steel: Material, rng: np.random.Generator) -> list[Part]:
    """A spoon, a knife or a fork."""
    length = rng.uniform(0.08, 0.13)
    handle = [(-length, 0.003, 0.001), (0.008 - length, 0.009, 0.002), (-0.02, 0.004, 0.002), (0.004, 0.003, 0.0015)]
    parts = [rod(handle, grip if rng.random() < 0.25 else steel, 8)]
    match rng.integers(3):
        case 0:
            s = np.linspace(0.1, 3.0, 8)
            return [*parts, rod(np.stack([1 - np.cos(s), 0.65 * np.sin(s), 0.14 * np.sin(s)], axis=1) * 0.028, steel)]
        case 1:
            return [
                *parts,
                rod([(0, 0.005, 0.001), (0.02, 0.009, 0.001), (0.085, 0.009, 0.001), (0.1, 0.002, 0.0005)], steel),
            ]
    tine = rod([(0.018, 0.0022, 0.001), (0.065, 0.0008, 0.0006)], steel, 6)
    root = rod([(0, 0.003, 0.0015), (0.012, 0.011, 0.0015), (0.022, 0.012, 0.001)], steel, 8)
    return [*parts, root, *(moved(tine, (0, y, 0)) for y in np.linspace(-0.0095, 0.0095, 4))]


def _scissors(grip: Material, steel: Material, rng: np.random.Generator) -> list[Part]:
    length, opening = rng.uniform(0.06, 0.11), rng.uniform(0.02, 0.25)
    angles = np.linspace(0, 2 * np.pi, 15)
    blade = rod(
        [(-0.03, 0.004, 0.001), (0, 0.007, 0.001), (0.7 * length, 0.005, 0.001), (length, 0.001, 0.0005)], steel, 6
    )
    parts = []
    for side in (-1, 1):
        loop = np.stack([0.024 * np.cos(angles) - 0.052, 0.013 * (np.sin(angles) - side), 0 * angles], axis=1)
        halves = (blade, tube(loop, 0.004, grip, 6))
        parts += [moved(part, (0, 0, 0.001 * side), rotation_about(2, side * opening)) for part in halves]
    return parts


def _screwdriver(grip: Material, steel: Material, rng: np.random.Generator) -> list[Part]:
    radius = rng.uniform(0.009, 0.017)
    handle = np.array([(-6.5, 0.5), (-6, 0.95), (-2.5, 1), (-1.2, 0.65), (-0.4, 0.85), (0, 0.5)]) * radius
    return [rod(handle, grip), rod([(0, 0.003), (rng.uniform(0.06, 0.12), 0.0025)], steel, 6)]


def _hammer(grip: Material, steel: Material, rng: np.random.Generator) -> list[Part]:
    handle = rod([(-rng.uniform(0.2, 0.28), 0.015, 0.011), (-0.1, 0.012, 0.009), (0.012, 0.01, 0.008)], grip)
    head = rod([(-0.055, 0.003, 0.012), (-0.015, 0.014, 0.012), (0.025, 0.011, 0.011), (0.05, 0.014, 0.014)], steel)
    return [handle, moved(head, rotation=rotation_about(2, np.pi / 2))]


def _stapler(grip: Material, steel: Material, rng: np.random.Generator) -> list[Part]:
    length, lift = rng.uniform(0.09, 0.16), rotation_about(1, -0.13)
    return [
        slab((length, 0.034, 0.01), grip, 0.012, 0.003),
        moved(slab((0.02, 0.028, 0.022), grip, 0.005, 0.003), (0.014 - length / 2, 0, 0.006)),
        moved(slab((0.92 * length, 0.018, 0.01), steel), (0, 0, 0.018), lift),
        moved(slab((length, 0.03, 0.016), grip, 0.012, 0.006), (0, 0, 0.026), lift),
    ]


def _drill(grip: Material, steel: Material, rng: np.random.Generator) -> list[Part]:
    dark = finishes.painted(BLACK, 0.6)
    handle = rod(
        [(0.01, 0.02, 0.017), (0.06, 0.022, 0.018), (0.125, 0.018, 0.015)], grip if rng.random() < 0.5 else dark
    )
    return [
        rod([(-0.07, 0.015), (-0.06, 0.027), (0.03, 0.028), (0.055, 0.023)], grip, 12),
        rod([(0.055, 0.022), (0.075, 0.02), (0.105, 0.016), (0.115, 0.008)], dark, 12),
        rod([(0.115, 0.003), (0.14, 0.003)], steel, 6),
        moved(handle, (-0.015, 0, 0), rotation_about(2, -1.75)),
        moved(slab((0.085, 0.04, 0.054), dark, 0.01, 0.006), (-0.022, -0.138, -0.027)),
    ]


def _casing(rng: np.random.Generator) -> Rgb:
    """Mostly black, grey or white."""
    grey = finishes.hsv(0.6, rng.uniform(0, 0.08), rng.choice([0.1, 0.14, 0.22, 0.65, 0.9]))
    return grey if rng.random() < 0.8 else finishes.household_color(rng)


def _screen(width_m: float, height_m: float, rng: np.random.Generator) -> Part:
    """Dark, or showing a page."""
    shown = Material(texture=cover_print(rng, finishes.household_color(rng)), roughness=0.08)
    return slab(
        (width_m, height_m, 0.0004), shown if rng.random() < 0.4 else finishes.painted(BLACK, 0.08), 0.004, 1e-4
    )


def _keys(ground: Rgb, columns: int, rows: int, rng: np.random.Generator, gap: float = 0.2) -> Material:
    """A grid of keys. `gap` is the share of their pitch that is left between them."""
    panel = Panel(12 * (columns + 1), 12 * (rows + 1), ground, rng)
    cap = finishes.hsv(0.6, 0.04, max(ground) / 255 + (0.14 if max(ground) < 128 else -0.2))
    for column, row in np.ndindex(columns, rows):
        low = (np.array([column, row]) + (1 + gap) / 2) / (columns + 1, rows + 1)
        high = low + (1 - gap) / np.array([columns + 1, rows + 1])
        panel.draw.rectangle(
            np.subtract(panel.pixels((*low, *high)), (0, 0, 1, 1)).tolist(),
            finishes.vivid(rng) if rng.random() < gap - 0.35 else cap,
        )
    return Material(texture=np.array(panel.image), roughness=0.5)
