"""Things that lie about on a table, each resting on z = 0 around the origin.

None may look like a cup, a glass or an upright box: the model would learn that those are background.
"""

from collections.abc import Callable

import numpy as np

from hoc_pipeline.backgrounds.starter import finishes, textures
from hoc_pipeline.backgrounds.starter.equipment import (
    cable,
    circuit_board,
    desk_lamp,
    headphones,
    keyboard,
    laptop,
    marker_board,
    monitor,
    phone,
    remote,
    robot_arm,
    tools,
)
from hoc_pipeline.backgrounds.starter.finishes import BLACK, STEEL, WHITE, plain, plastic, textured
from hoc_pipeline.backgrounds.starter.shapes import Finish, blob, block, lathe, moved, panel, sheet, tube
from hoc_pipeline.backgrounds.starter.textures import Rng, hue
from hoc_pipeline.geometry.mesh import Part

Maker = Callable[[Rng], list[Part]]

_ORIGIN = (0, 0, 0)
_PAPER = (0.92, 0.91, 0.88)
# Colour, radii in metres, and how far the top is pressed in.
_FRUITS = (
    ((0.68, 0.14, 0.1), (0.039, 0.039, 0.037), 0.3),
    ((0.58, 0.68, 0.2), (0.038, 0.038, 0.036), 0.3),
    ((0.95, 0.52, 0.1), (0.04, 0.04, 0.038), 0.04),
    ((0.93, 0.8, 0.2), (0.042, 0.03, 0.029), 0.0),
    ((0.8, 0.13, 0.08), (0.034, 0.034, 0.027), 0.2),
    ((0.66, 0.53, 0.35), (0.045, 0.031, 0.026), 0.0),
)


def books(rng: Rng) -> list[Part]:
    parts, height = [], 0.0
    for _ in range(rng.integers(1, 4)):
        width, length, thickness = rng.uniform((0.13, 0.19, 0.008), (0.17, 0.24, 0.026))
        color = hue(rng, (0.1, 0.8), (0.2, 0.85))
        book = [
            block((width - 0.005, length - 0.008, thickness - 0.002), (0, 0, 0.001), plain(_PAPER, 0.9)),
            block((0.004, length, thickness), (-width / 2, 0, 0), plain(color)),
            panel(width, length, thickness, textured(textures.printed(rng, 128, color), roughness=0.4).material),
        ]
        parts += moved(book, (*rng.normal(0, 0.008, 2), height), rng.normal(0, 0.2))
        height += thickness + 0.0005
    return parts


def papers(rng: Rng) -> list[Part]:
    parts = []
    for index in range(rng.integers(1, 4)):
        page = panel(0.19, 0.27, 0.0008 * (index + 1), textured(textures.printed(rng, 192, _PAPER)).material)
        parts += moved([page], (*rng.normal(0, 0.012, 2), 0), rng.normal(0, 0.2))
    return parts + moved(pens(rng), (0, 0, 0.003))


def pens(rng: Rng) -> list[Part]:
    path = [(x, 0, 0.005) for x in (-0.07, -0.03, 0.01, 0.05, 0.07)]
    pen = [[tube(path, (0.005, 0.005, 0.005, 0.0045, 0.001), plastic(rng))] for _ in range(rng.integers(1, 4))]
    return [part for index, one in enumerate(pen) for part in moved(one, (0, 0.025 * index, 0), rng.normal(0, 0.15))]


def fruit(rng: Rng) -> list[Part]:
    color, radii, dimple = _FRUITS[rng.integers(len(_FRUITS))]
    skin = textured(textures.mottled(rng, 64, color, 0.035, 0.012), 0.12, 0.35)
    parts, count = [], int(rng.integers(1, 4))
    for index in range(count):
        one = [blob(np.multiply(radii, rng.uniform(0.9, 1.08)), (0.05 * (count > 1), 0, 0), skin, dimple)]
        parts += moved(one, yaw=2.1 * index)
    return parts


def bananas(rng: Rng) -> list[Part]:
    skin = textured(textures.mottled(rng, 64, (0.88, 0.74, 0.24), 0.04, 0.012), 0.15, 0.5)
    arc, radii = np.linspace(-0.9, 0.9, 7), (0.004, 0.014, 0.017, 0.018, 0.017, 0.012, 0.004)
    path = np.stack([0.11 * np.sin(arc), 0.11 * np.cos(arc) - 0.09, np.full(7, 0.018)], axis=1)
    return [tube(path + np.array([0, 0.038 * index, 0]), radii, skin) for index in range(rng.integers(1, 3))]


def plate(rng: Rng) -> list[Part]:
    radius, glaze = rng.uniform(0.1, 0.125), plain(hue(rng, (0, 0.3), (0.6, 0.92)), 0.15)
    profile = [(0.5, 0), (0.98, 0.014), (1, 0.017), (0.97, 0.018), (0.7, 0.011), (0.6, 0.005), (0.5, 0.004), (0, 0.004)]
    dish = lathe(np.multiply(profile, (radius, 1)), _ORIGIN, glaze, 40)
    return [dish, *moved((fruit, bread, cutlery)[rng.integers(3)](rng), (0, 0, 0.006))]


def bread(rng: Rng) -> list[Part]:
    crust = textured(textures.mottled(rng, 64, (0.72, 0.5, 0.27), 0.12, 0.05), 0.12, 0.8)
    return [blob(rng.uniform((0.055, 0.04, 0.024), (0.09, 0.05, 0.034)), _ORIGIN, crust)]


def cutlery(rng: Rng) -> list[Part]:
    knife = [blob((0.06, 0.01, 0.0015), (0.04, 0, 0.003), STEEL), block((0.1, 0.014, 0.008), (-0.05, 0, 0), BLACK)]
    spoon = [blob((0.026, 0.017, 0.004), (0.06, 0, 0), STEEL), block((0.13, 0.009, 0.003), (-0.025, 0, 0.002), STEEL)]
    return knife + moved(spoon, (0, 0.04, 0), rng.normal(0, 0.1))


def chopping_board(rng: Rng) -> list[Part]:
    board = block((rng.uniform(0.24, 0.3), 0.18, 0.015), _ORIGIN, finishes.timber(rng), 0.006)
    return [board, *moved((bread, fruit, bananas)[rng.integers(3)](rng), (0, 0, 0.015), rng.normal(0, 0.4))]


def rolling_pin(rng: Rng) -> list[Part]:
    wood = finishes.timber(rng)
    return [tube([(-x, 0, 0.024), (x, 0, 0.024)], radius, wood) for x, radius in ((0.1, 0.024), (0.16, 0.01))]


def dumbbell(rng: Rng) -> list[Part]:
    coat = plastic(rng)
    bar = tube([(-0.06, 0, 0.032), (0.06, 0, 0.032)], 0.014, coat)
    return [bar, *(block((0.055, 0.064, 0.064), (x, 0, 0), coat, 0.022) for x in (-0.075, 0.075))]


def ball(rng: Rng) -> list[Part]:
    cover = textured(textures.artwork(rng, 64), 0.15, 0.5) if rng.random() < 0.4 else plastic(rng)
    return [blob(rng.uniform(0.03, 0.075), _ORIGIN, cover)]


def soft_toy(rng: Rng) -> list[Part]:
    fur = textured(textures.mottled(rng, 64, hue(rng, (0.1, 0.6), (0.5, 0.9)), 0.04, 0.08), 0.1, 1.0)
    parts = [blob((0.045, 0.04, 0.052), _ORIGIN, fur), blob(0.036, (0, -0.005, 0.09), fur)]
    for side in (-1, 1):
        parts += [
            blob((0.014, 0.007, 0.014), (side * 0.027, 0, 0.143), fur),
            blob((0.018, 0.04, 0.018), (side * 0.035, -0.045, 0), fur),
            blob((0.015, 0.02, 0.03), (side * 0.048, -0.012, 0.035), fur),
            blob(0.004, (side * 0.013, -0.038, 0.13), BLACK),
        ]
    return parts


def pebbles(rng: Rng) -> list[Part]:
    stone = textured(textures.granite(rng, 64), 0.12)
    sizes = rng.uniform((0.025, 0.02, 0.012), (0.045, 0.035, 0.028), (rng.integers(1, 4), 3))
    return [
        part for index, size in enumerate(sizes) for part in moved([blob(size, (0.05, 0, 0), stone)], yaw=2 * index)
    ]


def napkin(rng: Rng) -> list[Part]:
    x, y = np.meshgrid(np.linspace(-1, 1, 40), np.linspace(-1, 1, 40))
    folds = np.abs(textures.noise(rng, 40, 12, 8, 2.5))
    height = 0.002 + rng.uniform(0.004, 0.016) * folds * (1.15 - np.maximum(x**4, y**4))
    ragged = 0.004 * textures.noise(rng, 40, 14, 10)
    return [sheet(np.dstack([x * rng.uniform(0.08, 0.13) + ragged, y * 0.09 + ragged.T, height]), finishes.fabric(rng))]


def magazine(rng: Rng) -> list[Part]:
    return [panel(0.21, 0.28, 0.003, textured(textures.printed(rng, 128, hue(rng, (0.2, 0.9), (0.3, 0.9)))).material)]


def mat(rng: Rng) -> list[Part]:
    """A place mat or a mouse mat, with something on it."""
    on_it = (cutlery, pens, keys, fruit)[rng.integers(4)](rng)
    return [
        block((*rng.uniform((0.22, 0.18), (0.34, 0.24)), 0.003), _ORIGIN, finishes.fabric(rng)),
        *moved(on_it, (0, 0, 0.003)),
    ]


def notes(rng: Rng) -> list[Part]:
    paper = plain(hue(rng, (0.4, 0.7), (0.85, 0.98)), 0.9)
    squares = (
        [block((0.075, 0.075, 0.001 * (index + 1)), (0.045, 0, 0), paper)] for index in range(rng.integers(1, 4))
    )
    return [part for index, square in enumerate(squares) for part in moved(square, yaw=2.1 * index)]


def _ring(radius: float, thickness: float, centre: tuple[float, float], finish: Finish) -> Part:
    turn = np.linspace(0, 2 * np.pi, 9)
    path = np.stack([radius * np.cos(turn), radius * np.sin(turn), np.full(9, thickness)], axis=1)
    return tube(path + np.array([*centre, 0]), thickness, finish)


def scissors(rng: Rng) -> list[Part]:
    grip, opening = plastic(rng), rng.uniform(0.05, 0.3)
    halves = [
        [blob((0.055, 0.007, 0.0015), (0.03, 0, 0.002), STEEL), _ring(0.017, 0.004, (-0.045, y), grip)]
        for y in (-0.012, 0.012)
    ]
    return moved(halves[0], yaw=opening) + moved(halves[1], yaw=-opening)


def keys(rng: Rng) -> list[Part]:
    key = [
        blob((0.013, 0.012, 0.002), (0.022, 0, 0), (STEEL, BLACK)[rng.integers(2)]),
        block((0.035, 0.007, 0.002), (0.05, 0, 0), STEEL),
    ]
    return [_ring(0.014, 0.001, (0, 0), STEEL), *(part for yaw in rng.uniform(0, 3, 3) for part in moved(key, yaw=yaw))]


def spectacles(rng: Rng) -> list[Part]:
    frame = (BLACK, STEEL, plastic(rng))[rng.integers(3)]
    rims = moved([_ring(0.022, 0.002, (x, 0.024), frame) for x in (-0.031, 0.031)], tilt=1.4)
    return rims + [tube([(x, 0.005, 0.035), (0.8 * x, 0.12, 0.003)], 0.002, frame) for x in (-0.056, 0.056)]


def shoes(rng: Rng) -> list[Part]:
    upper = plain(hue(rng, (0, 0.7), (0.1, 0.85)), 0.8)
    shoe = [
        blob((0.048, 0.135, 0.012), _ORIGIN, WHITE),
        blob((0.044, 0.125, 0.032), (0, 0, 0.004), upper),
        blob((0.04, 0.06, 0.045), (0, 0.06, 0.006), upper, 0.9),
    ]
    return moved(shoe, (-0.06, 0, 0), rng.normal(0, 0.15)) + moved(shoe, (0.06, 0.02, 0), rng.normal(0, 0.15))


def cushion(rng: Rng) -> list[Part]:
    return [blob(rng.uniform((0.16, 0.14, 0.04), (0.22, 0.2, 0.07)), _ORIGIN, finishes.fabric(rng), 0.2)]


# These have a front, which is turned roughly towards whoever sits at the table.
FACING: tuple[Maker, ...] = (laptop, monitor, keyboard, desk_lamp, soft_toy)
_ODDS: tuple[Maker, ...] = (phone, cable, keys, spectacles, scissors, remote, notes, pens, magazine, mat)
FOR_WORK: tuple[Maker, ...] = (*FACING, books, books, papers, papers, headphones, fruit, ball, *_ODDS)
FOR_MEALS: tuple[Maker, ...] = (
    plate, plate, fruit, fruit, bananas, chopping_board, cutlery, napkin, rolling_pin, bread, mat, cutlery,
)  # fmt: skip
FOR_LEISURE: tuple[Maker, ...] = (books, ball, fruit, tools, pebbles, soft_toy, dumbbell, napkin, phone, plate, keys)
FOR_MAKING: tuple[Maker, ...] = (
    robot_arm, marker_board, circuit_board, tools, tools, cable, cable, laptop, keyboard, desk_lamp, papers, *_ODDS,
)  # fmt: skip
FOR_FLOORS: tuple[Maker, ...] = (
    shoes, shoes, cushion, cushion, ball, ball, soft_toy, dumbbell, books, cable, cable, magazine, marker_board, napkin,
)  # fmt: skip
