"""Generated food boxes, parcels and drink cartons."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.geometry.symmetry import default_symmetry_deg
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.design import Design
from hoc_pipeline.objects.generators.modelling import moved, tight_box, turned_part
from hoc_pipeline.objects.generators.packaging import box_print
from hoc_pipeline.objects.generators.proportions import Range, within
from hoc_pipeline.objects.shading import shaded_part

_FIN_HEIGHT_M, _FIN_THICKNESS_M = 0.013, 0.0024  # the sealed ridge of a gabled carton
# Each face's outward normal and the direction that its print runs, in the order of `box_print`'s panels.
_FACES = np.array(
    [
        [(0, -1, 0), (1, 0, 0)],
        [(1, 0, 0), (0, 1, 0)],
        [(0, 1, 0), (-1, 0, 0)],
        [(-1, 0, 0), (0, -1, 0)],
        [(0, 0, 1), (1, 0, 0)],
        [(0, 0, -1), (1, 0, 0)],
    ]
)


@dataclass(frozen=True)
class BoxKind:
    """The ranges that one family's proportions are drawn from."""

    height_cm: Range
    width_cm: Range  # taller boxes lean to the wide end
    depth_cm: Range
    square: float = 0.0  # the chance that the width is the depth
    drink: bool = False  # rounder and glossier
    gabled: bool = False
    plain: float = 0.04  # the chance that it has no print


BOX_KINDS = {
    "cereal_box": BoxKind((21, 32), (14, 22), (4.5, 8)),
    "pasta_box": BoxKind((14, 23), (9, 16), (3.5, 7.5)),
    "small_box": BoxKind((8, 15), (6, 12), (2.6, 6)),
    "slim_box": BoxKind((17, 29), (6.5, 11), (3, 6.5), square=0.2),
    "wide_box": BoxKind((10, 17), (12, 21), (3.5, 8)),
    "flat_box": BoxKind((2.6, 5), (9, 24), (7, 17)),
    "squat_box": BoxKind((5.5, 9), (7.5, 15), (6, 9), square=0.3, plain=0.15),
    "parcel": BoxKind((5, 9), (12, 26), (9, 18), plain=1.0),
    "drink_brick": BoxKind((11, 22), (5.5, 9.6), (3.8, 7), square=0.25, drink=True, plain=0),
    "carton": BoxKind((13, 26), (7, 9.6), (5.6, 7.6), square=0.7, drink=True, gabled=True, plain=0),
}


def make_box(kind: BoxKind, rng: np.random.Generator) -> Design:
    """A printed box about the origin, with its wider side along x."""
    tallness = rng.random()
    height = within(kind.height_cm, tallness) / 100
    width = within(kind.width_cm, 0.5 * tallness + 0.5 * rng.random()) / 100
    depth = within(kind.depth_cm, 0.25 * tallness + 0.75 * rng.random()) / 100
    bulge = rng.uniform(0, 0.012) * depth
    # Sides are either equal or plainly unequal, so that no box sits on the edge between two symmetries.
    width = depth + 2 * bulge if rng.random() < kind.square else max(width, 1.25 * depth)
    size = np.array([width, depth, height])
    bevel = rng.uniform(0.0015, 0.003) if kind.drink else rng.uniform(0.0006, 0.0014)
    roof = rng.uniform(0.35, 0.55) * depth if kind.gabled else 0.0
    shoulder = height / 2 - _FIN_HEIGHT_M - roof

    lines = [np.r_[-half, np.linspace(bevel - half, half - bevel, 7), half] for half in size / 2]
    if kind.gabled:
        body = np.linspace(bevel - height / 2, shoulder, 6)
        lines[2] = np.r_[-height / 2, body, shoulder + roof * np.array([0.4, 0.8, 1]), height / 2 - bevel, height / 2]
    texture, panels = box_print(rng, size, roof + _FIN_HEIGHT_M if kind.gabled else 0.0, rng.random() < kind.plain)
    points, faces, uv = _cuboid(lines, panels)
    core = np.clip(points, bevel - size / 2, size / 2 - bevel)
    points = core + bevel * normalized(points - core)
    across = np.cos(np.pi * points[:, 0] / width) * np.cos(np.pi * points[:, 2] / height)
    points[:, 1] *= 1 + 2 * bulge / depth * across
    if kind.gabled:
        points = _gabled(points, size, shoulder, roof)

    roughness = rng.uniform(0.25, 0.45) if kind.drink else rng.uniform(0.3, 0.7)
    parts = [shaded_part(points, faces, Material(texture=texture, roughness=roughness), uv, crease_deg=30)]
    if kind.gabled and rng.random() < 0.6:
        seat = np.array([0, -depth / 4, shoulder + roof / 2])
        parts.append(_cap(rng, seat, np.array([0, -roof, depth / 2]), 0.19 * depth))
    symmetry_deg = default_symmetry_deg("box", tight_box(parts)[1])
    return Design(tuple(parts), symmetry_deg=symmetry_deg, solid="upright" if kind.gabled else "cuboid")


def _cuboid(lines: list[np.ndarray], panels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices, faces and uv of six grids through `lines` (one array an axis), each printed with its panel."""
    points, faces, uvs, count = [], [], [], 0
    for (normal, right), (low_uv, high_uv) in zip(_FACES, panels, strict=True):
        upward = np.cross(normal, right)
        u, v, w = (np.sort(lines[np.abs(axis).argmax()] * axis.sum()) for axis in (right, upward, normal))
        grid = np.dstack(np.meshgrid(u, v)).reshape(-1, 2)
        points.append(grid @ np.stack([right, upward]) + w[-1] * normal)
        uvs.append(low_uv + (grid - grid[0]) / (grid[-1] - grid[0]) * (high_uv - low_uv))
        faces.append(grid_faces(len(v), len(u)) + count)
        count += len(grid)
    return np.concatenate(points), np.concatenate(faces), np.concatenate(uvs)


def _gabled(points: np.ndarray, size: np.ndarray, shoulder: float, roof: float) -> np.ndarray:
    """Pinches the top into a roof and a ridge along x, and tucks the two ends in under it."""
    x, y, z = points.T
    climb = (z - shoulder) / roof
    tuck = np.interp(climb, (0, 0.8, 1), (0, 0.55, 0)) * np.maximum(1 - np.abs(y) / (0.45 * size[1]), 0)
    return np.stack([x * (1 - tuck), y * np.interp(climb, (0, 1), (1, _FIN_THICKNESS_M / size[1])), z], axis=1)


def _cap(rng: np.random.Generator, seat: np.ndarray, normal: np.ndarray, radius: float) -> Part:
    profile = np.array([(0, -0.002), (radius, -0.002), (radius, 0.008), (radius - 0.001, 0.009), (0, 0.009)])
    color = finishes.off_white(rng) if rng.random() < 0.5 else finishes.vivid(rng)
    return moved(turned_part(profile, finishes.painted(color, 0.35), segments=24), seat, frame_with_z(normal))
