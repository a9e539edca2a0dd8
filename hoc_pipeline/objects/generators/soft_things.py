"""Rounded things that lie about on tables: fruit, balls, toys, cloths and plates."""

import cv2
import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.finishes import Rgb, hsv
from hoc_pipeline.objects.generators.modelling import moved, rod, slab, tube, turned_part
from hoc_pipeline.objects.generators.packaging import crockery_print
from hoc_pipeline.objects.shading import shaded_part

# Width in cm, height over width, how much narrower its top is, how dimpled its ends are (below 0, pointed), two hues.
_FRUITS = (
    (7.6, 0.98, -0.08, 0.22, (0.0, 0.13)),  # red apple
    (7.4, 0.98, -0.08, 0.22, (0.22, 0.17)),  # green apple
    (7.6, 0.96, 0, 0.02, (0.07, 0.08)),  # orange
    (5.8, 0.82, 0, 0.1, (0.01, 0.04)),  # tomato
    (7, 1, 0, 0.12, (0.98, 0.08)),  # peach
    (5.8, 1.2, 0, -0.16, (0.14, 0.15)),  # lemon
    (5, 1.15, 0, -0.05, (0.25, 0.22)),  # lime
    (6.2, 1.5, 0.38, 0, (0.2, 0.13)),  # pear
)
_BROWN = (70, 48, 24)


def fruit(rng: np.random.Generator) -> list[Part]:
    width_cm, tallness, taper, dimple, hues = _FRUITS[rng.integers(len(_FRUITS))]
    radius = width_cm * rng.uniform(0.85, 1.15) / 200
    skin, blush = [hsv(hue, rng.uniform(0.75, 0.95), rng.uniform(0.6, 0.92)) for hue in hues]
    parts = [_globe(radius, _mottled(skin, blush, rng, rng.uniform(0.25, 0.5)), tallness, taper, dimple)]
    if tallness > 1.1:  # a long one lies down
        return [moved(parts[0], rotation=rotation_about(1, np.pi / 2 + taper / 2))]
    if dimple > 0.2:
        stalk = rod([(0.7 * radius, 0.001), (1.1 * radius, 0.0014)], finishes.painted(_BROWN, 0.8), 6)
        parts.append(moved(stalk, rotation=rotation_about(1, -1.5)))
    return parts


def banana(rng: np.random.Generator) -> list[Part]:
    length, bend = rng.uniform(0.16, 0.23), rng.uniform(0.9, 1.9)
    s = np.linspace(0, 1, 15)
    path = np.stack([np.sin(bend * (s - 0.5)), np.cos(bend * (s - 0.5)), 0 * s], axis=1) * length / bend
    radii = np.interp(s, (0, 0.08, 0.25, 0.65, 0.8, 0.88, 1), (0.2, 0.7, 1, 1, 0.75, 0.3, 0.28)) * rng.uniform(
        0.016, 0.02
    )
    peel = _mottled(hsv(rng.uniform(0.125, 0.17), 0.8, 0.88), hsv(0.11, 0.8, rng.uniform(0.45, 0.85)), rng, 0.5)
    assert peel.texture is not None
    peel.texture[:3] = peel.texture[-3:] = _BROWN
    return [tube(path, radii[:, None], peel, 7)]


def ball(rng: np.random.Generator) -> list[Part]:
    radius, color = rng.uniform(0.02, 0.05), finishes.vivid(rng) if rng.random() < 0.7 else finishes.off_white(rng)
    material = Material(texture=crockery_print(rng, color, 2.0, 1.0), roughness=rng.uniform(0.25, 0.95))
    return [moved(_globe(radius, material), rotation=rotation_about(0, rng.uniform(0, np.pi)))]


def toy(rng: np.random.Generator) -> list[Part]:
    """A seated stuffed animal, or a few building blocks."""
    if rng.random() < 0.4:
        side = rng.uniform(0.022, 0.036)
        return [
            moved(
                slab((side * rng.integers(1, 4), side, side), finishes.painted(finishes.vivid(rng), 0.4), 0.002),
                (rng.uniform(-0.4, 0.4) * side, 0, level * side),
                rotation_about(2, rng.uniform(-0.6, 0.6)),
            )
            for level in range(rng.integers(2, 4))
        ]
    unit, color = rng.uniform(0.028, 0.05), finishes.household_color(rng)
    fur = _mottled(color, finishes.hsv(0.08, 0.3, max(color) / 300), rng, 1.0)
    # Radius and centre, in the body's radii: body, head and snout, then a leg, an arm and an ear on each side.
    lumps = [(1.0, 0.0, 0.0, 1.0), (0.8, 0, -0.1, 2.4), (0.3, 0, -0.8, 2.25)]
    paired = ((0.45, 0.7, -0.8, 0.45), (0.36, 0.98, -0.35, 1.4), (rng.uniform(0.22, 0.4), 0.6, 0, 3.05))
    lumps += [(radius, side * x, y, z) for radius, x, y, z in paired for side in (-1, 1)]
    return [
        moved(_globe(radius * unit, fur, rows=7, segments=12), np.multiply(centre, unit)) for radius, *centre in lumps
    ]


def cloth(rng: np.random.Generator) -> list[Part]:
    """A rumpled napkin or rag, whose edges lie on the table."""
    count, (length, width) = 20, np.sort(rng.uniform(0.1, 0.26, 2))[::-1]
    uv = np.dstack(np.meshgrid(*[np.linspace(0, 1, count)] * 2))
    noise = cv2.resize(rng.normal(size=(5, 6, 3)), (count, count), interpolation=cv2.INTER_CUBIC)
    z = np.abs(noise[..., 2]) * np.abs(np.sin(np.pi * uv).prod(axis=-1)) ** 0.5 * rng.uniform(0.004, 0.025)
    points = np.dstack([(uv + 0.04 * noise[..., :2]) * (length, width), z + 0.001 * (z > 1e-4)])
    material = Material(texture=crockery_print(rng, finishes.household_color(rng), length, width), roughness=0.95)
    return [shaded_part(points.reshape(-1, 3), grid_faces(count, count), material, uv.reshape(-1, 2), crease_deg=80)]


def plate(rng: np.random.Generator) -> list[Part]:
    """It is at most a tenth as high as it is wide, where the shallowest bowl is a fifth."""
    radius, well = rng.uniform(0.07, 0.135), rng.uniform(0.55, 0.75)
    return _plate(radius, well, radius * rng.uniform(0.12, 0.2), rng)


def deep_plate(rng: np.random.Generator) -> list[Part]:
    """For soup or pasta: a well within a broad rim, up to a sixth as high as it is wide."""
    radius, well = rng.uniform(0.085, 0.13), rng.uniform(0.45, 0.68)
    return _plate(radius, well, radius * rng.uniform(0.2, 0.33), rng, rim=rng.uniform(0.55, 0.85))


def _plate(radius: float, well: float, height: float, rng: np.random.Generator, rim: float = 0.55) -> list[Part]:
    """`well` is a share of the radius, and `rim` the share of the height at which the rim starts."""
    under = [(0, 0), (well, 0), (well + 0.1, rim * height), (1, height - 0.003)]
    over = [(1, height - 0.001), (0.98, height), (well + 0.08, rim * height + 0.004), (well - 0.02, 0.004), (0, 0.004)]
    color = finishes.off_white(rng) if rng.random() < 0.65 else finishes.household_color(rng)
    return [turned_part(np.array(under + over) * (radius, 1), finishes.painted(color, rng.uniform(0.08, 0.35)))]


def _globe(
    radius: float,
    material: Material,
    tallness: float = 1.0,
    taper: float = 0.0,
    dimple: float = 0.0,
    rows: int = 15,
    segments: int = 24,
) -> Part:
    latitude = np.linspace(-np.pi / 2, np.pi / 2, rows)
    across, up = np.cos(latitude).round(9), np.sin(latitude)
    profile = np.stack([across * (1 - taper * np.tanh(2.5 * up)) / (1 + abs(taper) / 2), up * tallness], axis=1)
    profile[:, 1] *= 1 - dimple * np.exp(-np.square(across / 0.3))
    return turned_part(radius * profile, material, segments=segments)


def _mottled(one: Rgb, other: Rgb, rng: np.random.Generator, roughness: float) -> Material:
    """Blotches of `other` on `one`, which meet themselves around a turned shape."""
    coarse = rng.random((4, 6))
    blotches = cv2.resize(np.tile(coarse, 3), (96, 32), interpolation=cv2.INTER_CUBIC)[:, 32:64]
    share = np.clip(1.8 * blotches - 0.7 + rng.normal(0, 0.08, blotches.shape), 0, 1)[..., None]
    texture = np.rint(np.multiply(one, 1 - share) + np.multiply(other, share)).astype(np.uint8)
    return Material(texture=texture, roughness=roughness)
