"""The few solids that starter scenes are modelled from. Metres, z up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import frame_with_z, normalized, rotation_about
from hoc_pipeline.geometry.triangles import grid_faces

# Above this radius a rounded edge needs more than two facets.
_FINE_ROUNDING_M = 0.012


@dataclass(frozen=True)
class Finish:
    """A material, and the length over which its texture repeats."""

    material: Material
    tile_m: float = 1.0


def moved(parts: Sequence[Part], offset: ArrayLike = (0, 0, 0), yaw: float = 0.0, tilt: float = 0.0) -> list[Part]:
    """The parts tilted about x, turned about z, then shifted. Angles are in radians."""
    rotation = (rotation_about(2, yaw) @ rotation_about(0, tilt)).astype(np.float32)
    shift = np.asarray(offset, np.float32)
    return [replace(p, vertices=p.vertices @ rotation.T + shift, normals=p.normals @ rotation.T) for p in parts]


def _part(vertices: np.ndarray, faces: np.ndarray, normals: np.ndarray, uv_m: np.ndarray, finish: Finish) -> Part:
    return Part(
        vertices.reshape(-1, 3).astype(np.float32),
        faces.astype(np.int32),
        normals.reshape(-1, 3).astype(np.float32),
        finish.material,
        (uv_m.reshape(-1, 2) / finish.tile_m).astype(np.float32),
    )


def sheet(points: np.ndarray, finish: Finish, uv_m: np.ndarray | None = None) -> Part:
    """A smooth surface through (rows, columns, 3) points. By default its texture is laid on from above."""
    normals = normalized(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
    return _part(points, grid_faces(*points.shape[:2]), normals, points[..., :2] if uv_m is None else uv_m, finish)


def panel(width: float, depth: float, height: float, material: Material) -> Part:
    """A level rectangle over the origin that shows the whole of its texture."""
    uv = np.stack(np.meshgrid([0.0, 1.0], [0.0, 1.0]), axis=-1)
    return sheet(np.dstack([(uv - 0.5) * (width, depth), np.full((2, 2), height)]), Finish(material), uv)


def block(size: ArrayLike, base: ArrayLike, finish: Finish, rounding: float = 0.002) -> Part:
    """A box with rounded edges, whose underside is centred on `base`."""
    half = np.asarray(size, float) / 2
    rounding = min(rounding, 0.98 * half.min())
    inner, centre = half - rounding, np.add(base, (0, 0, half[2]))
    steps = rounding * np.array([0, 0.4, 1] if rounding > _FINE_ROUNDING_M else [0, 1])
    ticks = [np.concatenate([-extent - steps[::-1], extent + steps]) for extent in inner]
    count = len(ticks[0])
    cube, uv_m, faces = np.empty((6, count, count, 3)), np.empty((6, count, count, 2)), []
    for side, (axis, sign) in enumerate((axis, sign) for axis in range(3) for sign in (1, -1)):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        cube[side, ..., axis] = sign * half[axis]
        cube[side, ..., a], cube[side, ..., b] = sign * ticks[a], ticks[b][:, None]
        uv_m[side] = (cube[side] + centre)[..., sorted((a, b))]
        faces.append(grid_faces(count, count) + side * count * count)
    core = np.clip(cube, -inner, inner)
    normals = normalized(cube - core)
    return _part(core + rounding * normals + centre, np.concatenate(faces), normals, uv_m, finish)


def lathe(profile: ArrayLike, base: ArrayLike, finish: Finish, sides: int = 24) -> Part:
    """(N, 2) radii and heights, from the bottom up, spun about the vertical through `base`."""
    radius, height = np.asarray(profile, float).T
    # Steps of equal weight keep a wide flat top from bending the normals of its narrow rim, and the other way round.
    steps = normalized(np.diff(np.stack([radius, height], axis=1), axis=0))
    outward, upward = normalized(np.vstack([steps[:1], steps[:-1] + steps[1:], steps[-1:]])).T
    turn = np.linspace(0, 2 * np.pi, sides + 1)
    ring, up = np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1), np.array([0, 0, 1.0])
    points = radius[:, None, None] * ring + height[:, None, None] * up
    normals = upward[:, None, None] * ring - outward[:, None, None] * up
    return _part(points + np.asarray(base), grid_faces(len(radius), sides + 1), normals, points[..., :2], finish)


def disc(radius: float, thickness: float, base: ArrayLike, finish: Finish, sides: int = 24) -> Part:
    """A cylinder with softened rims."""
    rim = min(thickness / 4, radius / 4, 0.004)
    lower = [(0, 0), (radius - 2 * rim, 0), (radius - rim, 0), (radius, rim)]
    return lathe(lower + [(r, thickness - z) for r, z in reversed(lower)], base, finish, sides)


def blob(radii: ArrayLike, base: ArrayLike, finish: Finish, dimple: float = 0.0) -> Part:
    """An ellipsoid that rests on `base`. `dimple` presses its top in, like an apple's."""
    polar = np.linspace(0, np.pi, 15)
    height = 1 - np.cos(polar) - dimple * np.exp(-(((np.pi - polar) / 0.4) ** 2))
    unit = lathe(np.stack([np.sin(polar), height], axis=1), (0, 0, 0), finish, 20)
    scale = np.broadcast_to(np.asarray(radii, float), 3)
    points = unit.vertices * scale
    uv_m = points[:, :2] + points[:, 2:] * (0.3, 1)
    return _part(points + np.asarray(base), unit.faces, normalized(unit.normals / scale), uv_m, finish)


def tube(path: ArrayLike, radius: ArrayLike, finish: Finish) -> Part:
    """A closed, round rod along a spline through (N, 3) points, with one radius or one for each point."""
    path = np.asarray(path, float)
    knots = np.linspace(0, 1, len(path))
    along = np.linspace(0, 1, 2 if len(path) == 2 else 5 * len(path))
    spline = make_interp_spline(
        knots, np.column_stack([path, np.broadcast_to(radius, len(path))]), min(3, len(path) - 1)
    )
    centres, radii = np.split(spline(along), [3], axis=1)
    tangents = normalized(np.gradient(centres, axis=0))
    sideways = [frame_with_z(tangents[0])[:, 0]]
    for tangent in tangents[1:]:
        sideways.append(normalized(sideways[-1] - tangent * (sideways[-1] @ tangent)))
    turn = np.linspace(0, 2 * np.pi, 11)[:, None]
    normals = np.cos(turn) * np.array(sideways)[:, None] + np.sin(turn) * np.cross(tangents, sideways)[:, None]
    points = centres[:, None] + np.abs(radii)[:, None] * normals
    tips, tip_normals = (np.repeat(ends[[0, -1], None], len(turn), axis=1) for ends in (centres, tangents))
    points = np.concatenate([tips[:1], points, tips[1:]])
    normals = np.concatenate([-tip_normals[:1], normals, tip_normals[1:]])
    uv_m = points[..., [2, 0]] + points[..., 1:2]
    return _part(points, grid_faces(*points.shape[:2]), normals, uv_m, finish)
