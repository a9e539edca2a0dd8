"""Furniture and plants, each standing on z = 0 around the origin with its front towards -y."""

import itertools

import numpy as np

from hoc_pipeline.backgrounds.starter import finishes, textures
from hoc_pipeline.backgrounds.starter.finishes import BLACK, STEEL, WHITE, plain, textured
from hoc_pipeline.backgrounds.starter.shapes import Finish, blob, block, disc, lathe, moved, panel, sheet, tube
from hoc_pipeline.backgrounds.starter.textures import Rng, hue
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.pose import normalized

_CORNERS = tuple(itertools.product((-1, 1), repeat=2))


def _legs(width: float, depth: float, height: float, radius: float, finish: Finish) -> list[Part]:
    spots = [(x * width / 2, y * depth / 2) for x, y in _CORNERS]
    return [tube([(1.04 * x, 1.04 * y, 0), (x, y, height)], (0.7 * radius, radius), finish) for x, y in spots]


def table(rng: Rng, size: np.ndarray, top: Finish, is_round: bool, draped: bool) -> list[Part]:
    width, depth, height = size
    frame, thickness = (finishes.timber(rng), BLACK, STEEL, WHITE)[rng.integers(4)], rng.uniform(0.02, 0.045)
    under = (0, 0, height - thickness)
    if is_round:
        parts = [disc(width / 2, thickness, under, top, 72), *_legs(width / 2, width / 2, under[2], 0.025, frame)]
    else:
        parts = [block((width, depth, thickness), under, top, rng.uniform(0.002, 0.01))]
        parts += [block((width - 0.14, depth - 0.14, 0.06), (0, 0, under[2] - 0.06), frame)]
        parts += _legs(width - 0.14, depth - 0.14, under[2], 0.028, frame)
    return [*parts, _skirt(rng, size, top, is_round)] if draped else parts


def _skirt(rng: Rng, size: np.ndarray, cloth: Finish, is_round: bool) -> Part:
    """The part of a tablecloth that hangs over the edge, in folds."""
    turn = np.linspace(0, 2 * np.pi, 361)
    ray = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    edge = (ray if is_round else ray / np.abs(ray).max(axis=1, keepdims=True)) * size[:2] / 2
    drop = np.linspace(rng.uniform(0.15, 0.3), 0, 6)[:, None, None]
    folds = 1.3 + np.sin(26 * turn + 2 * np.sin(7 * turn))[:, None]
    outline = edge + normalized(edge) * (0.001 + 0.07 * drop * folds)
    points = np.dstack([outline, np.broadcast_to(size[2] - 0.004 - drop, (6, 361, 1))])
    return sheet(points, cloth, edge + normalized(edge) * drop)


def chair(rng: Rng) -> list[Part]:
    frame = finishes.joinery(rng)
    padded = rng.random() < 0.5
    seat = finishes.fabric(rng) if padded else frame
    parts = [
        block((0.42, 0.42, 0.06 if padded else 0.025), (0, 0, 0.42), seat, 0.025),
        *_legs(0.36, 0.36, 0.43, 0.018, frame),
    ]
    back = [tube([(x, 0, 0), (x, 0, 0.44)], 0.016, frame) for x in (-0.18, 0.18)]
    if padded:
        back.append(block((0.42, 0.05, 0.27), (0, -0.01, 0.19), seat, 0.024))
    elif rng.random() < 0.5:
        back += [block((0.38, 0.016, 0.06), (0, 0, z), frame, 0.006) for z in (0.15, 0.27, 0.39)]
    else:
        back += [tube([(x, 0, 0), (x, 0, 0.4)], 0.008, frame) for x in np.linspace(-0.11, 0.11, 4)]
        back.append(block((0.42, 0.022, 0.07), (0, 0, 0.39), frame, 0.01))
    return parts + moved(back, (0, 0.19, 0.43), tilt=-0.12)


def cabinet(rng: Rng, width: float, depth: float, height: float) -> list[Part]:
    """With doors, or with drawers."""
    body, columns, rows = finishes.joinery(rng), max(1, round(width / 0.5)), int(rng.choice([1, 1, 3, 4]))
    parts = [block((width, depth - 0.02, height - 0.06), (0, 0.01, 0.06), body)]
    parts.append(block((width - 0.06, depth - 0.1, 0.06), (0, 0, 0), BLACK))
    wide, tall = width / columns, (height - 0.08) / rows
    for column, row in itertools.product(range(columns), range(rows)):
        x, z = (column + 0.5) * wide - width / 2, 0.07 + row * tall
        parts.append(block((wide - 0.008, 0.02, tall - 0.008), (x, 0.01 - depth / 2, z), body, 0.004))
        parts.append(block((0.13, 0.02, 0.012), (x, -0.01 - depth / 2, z + tall - 0.07), STEEL, 0.005))
    return parts


def sideboard(rng: Rng) -> list[Part]:
    return cabinet(rng, rng.uniform(0.6, 1.3), 0.4, rng.choice([0.55, 1.0, 1.25, 1.8]))


def bookcase(rng: Rng) -> list[Part]:
    wood, width, levels = finishes.joinery(rng), rng.uniform(0.6, 1.0), int(rng.integers(3, 6))
    height = 0.34 * levels + 0.07
    parts = [block((0.02, 0.3, height), (x, 0, 0), wood) for x in (-width / 2, width / 2)]
    parts.append(block((width, 0.01, height), (0, 0.145, 0), wood))
    parts += [block((width, 0.29, 0.02), (0, 0, 0.05 + 0.34 * level), wood) for level in range(levels + 1)]
    spines = [plain(hue(rng, (0.05, 0.75), (0.15, 0.85)), 0.6) for _ in range(12)]
    for level in range(levels):
        # Books stand in unbroken rows, since one alone would pass for a box.
        x, end = 0.012 - width / 2, width * rng.uniform(0.1, 0.44)
        while x < end:
            thickness, tall, inset = rng.uniform((0.014, 0.19, 0), (0.04, 0.28, 0.03))
            base = (x + thickness / 2, inset - 0.03, 0.07 + 0.34 * level)
            parts.append(block((thickness, 0.18, tall), base, spines[rng.integers(12)]))
            x += thickness + 0.001
    return parts


def sofa(rng: Rng) -> list[Part]:
    cover, seats = textured(textures.mottled(rng, 128, hue(rng, (0.05, 0.5), (0.25, 0.7)), 0.02, 0.05), 0.4, 0.95), 2
    parts = [block((0.6 * seats, 0.75, 0.22), (0, 0, 0.06), cover, 0.03)]
    for side in (-1, 1):
        parts.append(block((0.16, 0.78, 0.55), (side * (0.3 * seats + 0.07), 0, 0.05), cover, 0.06))
        parts.append(block((0.6, 0.62, 0.16), (side * 0.3, -0.08, 0.28), cover, 0.06))
        parts.append(block((0.6, 0.2, 0.5), (side * 0.3, 0.27, 0.36), cover, 0.08))
    cushion = block((0.38, 0.13, 0.36), (0, 0, 0), finishes.fabric(rng), 0.064)
    return parts + moved([cushion], (rng.uniform(-0.4, 0.4), 0.02, 0.44), rng.normal(0, 0.2), -0.35)


def radiator(rng: Rng) -> list[Part]:
    return [block((0.04, 0.08, 0.55), (x, 0, 0.14), WHITE, 0.012) for x in np.arange(-0.3, rng.uniform(0.3, 0.6), 0.05)]


def shelving(rng: Rng) -> list[Part]:
    """An open rack, heaped with soft things."""
    frame, width = (STEEL, BLACK, WHITE)[rng.integers(3)], rng.uniform(0.7, 1.1)
    parts, fills = _legs(width, 0.32, 1.85, 0.014, frame), [finishes.plastic(rng), finishes.fabric(rng), BLACK, WHITE]
    for level in np.arange(0.15, 1.8, 0.4):
        parts.append(block((width, 0.34, 0.02), (0, 0, level), frame))
        for x in rng.uniform(-0.35, 0.35, 3) * width:
            radii = rng.uniform((0.06, 0.06, 0.025), (0.15, 0.13, 0.11))
            parts.append(blob(radii, (x, rng.normal(0, 0.02), level + 0.02), fills[rng.integers(4)], rng.random() / 2))
    return parts


def television(rng: Rng) -> list[Part]:
    width, height = rng.uniform(0.8, 1.15), rng.uniform(0.45, 0.8)
    picture = textures.artwork(rng, 128) * rng.choice([0.06, 0.9])
    screen = upright_picture(width, 0.56 * width, picture) + framed(width, 0.56 * width, BLACK)
    return cabinet(rng, width + 0.15, 0.4, height) + moved(screen, (0, 0, height + 0.02))


def door(rng: Rng) -> list[Part]:
    leaf = finishes.joinery(rng)
    parts = [block((0.82, 0.03, 2.0), (0, 0, 0), leaf), block((0.13, 0.05, 0.02), (0.3, -0.03, 1.02), STEEL, 0.008)]
    return parts + moved(framed(0.86, 2.0, (leaf, WHITE)[rng.integers(2)]), (0, -0.01, 0.02))


def tripod(rng: Rng) -> list[Part]:
    """With a camera or a lamp's bar on it."""
    height, turns = rng.uniform(1.1, 1.7), rng.uniform(0, 2) + np.arange(3) * 2 * np.pi / 3
    legs = [tube([(0.28 * np.cos(turn), 0.28 * np.sin(turn), 0), (0, 0, 0.7 * height)], 0.011, BLACK) for turn in turns]
    return [
        *legs,
        tube([(0, 0, 0.6 * height), (0, 0, height)], 0.012, STEEL),
        blob((0.1, 0.03, 0.025), (0, 0, height), BLACK),
    ]


def _leaves(rng: Rng, roots: np.ndarray, headings: np.ndarray, length: float, slimness: float) -> Part:
    """One arching leaf from each of (N, 3) roots, setting off along its heading."""
    green = plain(np.array([0.22, 0.4, 0.16]) * rng.uniform(0.75, 1.25, 3) ** (1, 0.5, 1), 0.4)
    along, across = np.linspace(0, 1, 6)[:, None, None], np.array([-1, 0, 1])[:, None]
    up, breadth = np.array([0, 0, 1.0]), (0.03 + np.sin(np.pi * along**0.8)) / slimness
    sides = normalized(np.cross(headings, up + rng.normal(0, 0.3, roots.shape)))
    leaves = []
    for root, heading, side in zip(roots, headings, sides, strict=True):
        blade = along * heading - 0.35 * along**2 * up + breadth * (across * side + 0.3 * np.abs(across) * up)
        leaves.append(sheet(root + blade * length * rng.uniform(0.7, 1.2), green))
    vertices, normals = (np.concatenate([getattr(leaf, name) for leaf in leaves]) for name in ("vertices", "normals"))
    faces = np.concatenate([leaf.faces + index * len(leaf.vertices) for index, leaf in enumerate(leaves)])
    tones = np.repeat(rng.uniform(0.55, 1.5, (len(leaves), 1)) ** (1.3, 1, 0.6), len(leaves[0].vertices), axis=0)
    return Part(vertices, faces, normals, green.material, colors=tones.astype(np.float32))


def shrub(rng: Rng) -> list[Part]:
    radius, outward = rng.uniform(0.3, 0.5), normalized(rng.normal(size=(320, 3)) + np.array([0, -0.4, 0.5]))
    roots = (0.8 * outward + (0, 0, 0.8)) * radius
    core = blob(0.8 * radius, (0, 0, 0), textured(0.6 * textures.foliage(rng, 64), 0.5, 0.9))
    return [core, _leaves(rng, roots, normalized(outward + rng.normal(0, 0.6, roots.shape)), 0.15, 3.5)]


def potted_plant(rng: Rng) -> list[Part]:
    """In a wide, round planter, which no one would take for a cup."""
    profile = [(0.1, 0), (0.18, 0.06), (0.21, 0.15), (0.18, 0.24), (0.15, 0.26), (0.14, 0.24), (0, 0.24)]
    pot = lathe(profile, (0, 0, 0), plain(hue(rng, (0, 0.5), (0.3, 0.85))))
    if rng.random() < 0.5:
        headings = normalized(rng.normal(0, 0.38, (45, 3)) + np.array([0, 0, 1]))
        return [pot, _leaves(rng, headings * 0.08 + (0, 0, 0.16), headings, rng.uniform(0.6, 0.9), 20)]
    foot, tips = np.array([0, 0, 0.22]), rng.uniform((-0.2, -0.2, 0.7), (0.2, 0.2, 1.3), (5, 3))
    roots = foot + rng.uniform(0.25, 1, (90, 1)) * (np.tile(tips, (18, 1)) - foot)
    headings = normalized(rng.normal(size=(90, 3)) * (1, 1, 0.3) + (0, 0, 0.4))
    stems = [tube([foot, tip], 0.006, plain((0.3, 0.25, 0.15))) for tip in tips]
    return [pot, *stems, _leaves(rng, roots, headings, 0.2, 4)]


def framed(width: float, height: float, finish: Finish, bars: int = 0) -> list[Part]:
    """An upright frame in the plane y = 0, with `bars` more uprights across it."""
    rails = [block((width + 0.04, 0.05, 0.04), (0, 0, z - 0.02), finish) for z in (0, height)]
    return rails + [
        block((0.04, 0.048, height), (x, 0, 0), finish) for x in np.linspace(-width / 2, width / 2, 2 + bars)
    ]


def upright_picture(width: float, height: float, texture: np.ndarray) -> list[Part]:
    return moved([panel(width, height, 0.005, textured(texture).material)], (0, 0, height / 2), tilt=np.pi / 2)


def curtain(rng: Rng, height: float) -> list[Part]:
    x, z = np.meshgrid(np.linspace(-0.18, 0.18, 50), [0, height])
    pleats = 0.025 * np.sin(70 * x + np.sin(23 * x + rng.uniform(0, 6))) - 0.07
    return [sheet(np.dstack([x, pleats, z]), finishes.fabric(rng, 0.7), np.dstack([1.6 * x, z]))]
