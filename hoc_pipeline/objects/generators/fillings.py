"""Water, rice and pasta for a generated vessel."""

import cv2
import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.generators.design import Vessel
from hoc_pipeline.objects.generators.finishes import Rgb, hsv, painted
from hoc_pipeline.objects.lathe import profile_normals, revolved
from hoc_pipeline.objects.shading import shaded_part

_WATER_OVERLAP = 0.3  # of the wall's thickness
_DRY_GAP_M = 0.0006  # more than a coarse heap or a straight piece strays from the wall's curve
_TILE_M, _TILE_PX = 0.05, 192
_PENNE_RADIUS_M, _PENNE_LENGTH_M, _MAX_PENNE = 0.0042, 0.028, 70


def wetted_profile(vessel: Vessel) -> np.ndarray:
    """The cavity, pushed a little way into the wall."""
    return vessel.cavity + _WATER_OVERLAP * vessel.wall_m * profile_normals(vessel.cavity)


def rice(vessel: Vessel, level: float, rng: np.random.Generator) -> tuple[Part, ...]:
    color = hsv(rng.uniform(0.1, 0.13), rng.uniform(0.06, 0.3), rng.uniform(0.88, 0.96))
    return (_heap(vessel.cavity, level, _scattered(rng, color, 0.0065, 0.0021), _DRY_GAP_M, rng),)


def pasta(vessel: Vessel, level: float, rng: np.random.Generator) -> tuple[Part, ...]:
    """Loose penne on top of a heap that is printed with more of them."""
    color = hsv(rng.uniform(0.105, 0.13), rng.uniform(0.5, 0.68), rng.uniform(0.84, 0.93))
    heap_level = max(level - 2 * _PENNE_RADIUS_M, (level + vessel.cavity[0, 1]) / 2)
    heap = _heap(vessel.cavity, heap_level, _scattered(rng, color, _PENNE_LENGTH_M, 0.008), 0.002, rng)
    return heap, _penne(vessel.cavity, heap_level, painted(color, 0.55), rng)


def _radius_at(cavity: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    return np.asarray(np.interp(z, cavity[:, 1], cavity[:, 0]))


def _heap(cavity: np.ndarray, level: float, material: Material, gap: float, rng: np.random.Generator) -> Part:
    """A solid that follows the cavity up to `level`, with an uneven top."""
    bottom = cavity[0, 1] + 2 * gap
    z = bottom + (level - bottom) * np.linspace(0, 1, 8) ** 2
    side = np.stack([np.maximum(_radius_at(cavity, z - gap / 2) - 1.5 * gap, gap / 2), z], axis=1)
    top = np.stack([side[-1, 0] * np.linspace(1, 0, 6), np.full(6, level)], axis=1)
    profile = np.vstack([(0, bottom), side, top])
    points = revolved(profile)[:, ::2]
    crown = points[-len(top) :]
    bumps = rng.uniform(0, 0.0012, crown.shape[:2])
    bumps[[0, -1]] = 0
    bumps[:, -1] = bumps[:, 0]
    crown[..., 2] += bumps + rng.uniform(0, 0.1) * (top[0, 0] - top[:, :1])

    # The side is wrapped in a whole number of tiles, and the top is printed from above.
    tiles = max(1, round(2 * np.pi * top[0, 0] / _TILE_M))
    length = np.r_[0, np.cumsum(np.linalg.norm(np.diff(profile, axis=0), axis=1))]
    uv = np.dstack(np.meshgrid(np.linspace(0, tiles, points.shape[1]), length / _TILE_M))
    uv[-len(top) :] = crown[..., :2] / _TILE_M
    faces = grid_faces(*points.shape[:2])
    return shaded_part(points.reshape(-1, 3), faces, material, uv.reshape(-1, 2))


def _scattered(rng: np.random.Generator, color: Rgb, length: float, width: float) -> Material:
    """A repeating picture of pieces lying on one another, the lower ones darker."""
    px = _TILE_PX / _TILE_M
    count = int(3.5 * _TILE_M**2 / (length * width))
    image = np.full((_TILE_PX, _TILE_PX, 3), np.multiply(color, 0.6), np.uint8)
    centres, angles = rng.uniform(0, _TILE_PX, (count, 2)), rng.uniform(0, np.pi, count)
    halves = np.stack([np.cos(angles), np.sin(angles)], axis=1) * (length - width) * px / 2
    shades = np.linspace(0.8, 1, count) * rng.uniform(0.94, 1, count)
    wraps = np.where(centres < _TILE_PX / 2, _TILE_PX, -_TILE_PX)[:, None] * [(0, 0), (1, 0), (0, 1), (1, 1)]
    places = centres[:, None] + wraps
    starts, ends = (np.rint(places + side * halves[:, None]).astype(int) for side in (-1, 1))
    pieces, copies = np.nonzero((np.abs(places - _TILE_PX / 2) < _TILE_PX / 2 + length * px + 2).all(axis=-1))
    lines = starts[pieces, copies].tolist(), ends[pieces, copies].tolist(), shades[pieces].tolist()
    for start, end, shade in zip(*lines, strict=True):
        for girth, tone in ((1, 0.86), (0.65, 1)):
            ink = [channel * shade * tone for channel in color]
            cv2.line(image, start, end, ink, round(width * px * girth), cv2.LINE_AA)
    return Material(texture=image, roughness=0.65)


def _penne(cavity: np.ndarray, level: float, material: Material, rng: np.random.Generator) -> Part:
    """Slant-cut pieces with hollow ends, over the top of the heap and pressed against the wall around it."""
    radius, bottom = float(_radius_at(cavity, level)), cavity[0, 1]
    length = min(_PENNE_LENGTH_M, 1.2 * radius)
    on_top = max(3, int(1.3 * np.pi * radius**2 / (2 * _PENNE_RADIUS_M * length)))
    count = min(_MAX_PENNE, 3 * on_top)
    is_top = np.arange(count) < on_top
    azimuth = np.arange(count) * np.pi * (3 - np.sqrt(5))  # the golden angle spreads them evenly
    outward = np.stack([np.cos(azimuth), np.sin(azimuth), np.zeros(count)], axis=1)
    z = np.where(is_top, level + rng.uniform(0.001, 0.007, count), rng.uniform((2 * bottom + level) / 3, level, count))
    spread = np.where(is_top, np.sqrt((np.arange(count) + 0.5) / on_top), 1)
    centres = outward * (spread * np.maximum(_radius_at(cavity, z) - 1.3 * _PENNE_RADIUS_M, 0))[:, None]
    centres[:, 2] = z
    support = np.where(is_top[:, None], (0, 0, 1), outward)
    along = normalized(np.cross(support, rng.normal(size=(count, 3))) + rng.normal(0, 0.12, (count, 3)))
    side = normalized(np.cross(along, support))

    half = length / 2
    profile = np.array([(0, 0.005 - half), (_PENNE_RADIUS_M, -half), (_PENNE_RADIUS_M, half), (0, half - 0.005)])
    piece = revolved(profile)[:, :-1:8].reshape(-1, 3)
    piece[:, 2] += 0.7 * piece[:, 0]
    points = (piece @ np.stack([side, np.cross(along, side), along], axis=1) + centres[:, None]).reshape(-1, 3)
    # Whatever would pass the wall, the floor or the lip is squashed against it.
    points[:, 2] = np.clip(points[:, 2], bottom + 0.003, cavity[-1, 1] - 0.001)
    room = np.maximum(_radius_at(cavity, points[:, 2] - _DRY_GAP_M) - 2 * _DRY_GAP_M, _DRY_GAP_M / 2)
    points[:, :2] *= np.minimum(1, room / np.maximum(np.linalg.norm(points[:, :2], axis=1), 1e-9))[:, None]
    faces = grid_faces(len(profile), 6, closed=True) + len(piece) * np.arange(count)[:, None, None]
    shade = np.tile(np.repeat([0.15, 1, 1, 0.15], 6), count) * np.repeat(rng.uniform(0.8, 1, count), len(piece))
    return shaded_part(points, faces.reshape(-1, 3), material, colors=np.tile(shade[:, None], 3), crease_deg=70)
