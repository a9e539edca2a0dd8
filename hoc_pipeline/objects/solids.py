"""Whether a shape shows which way is up, or is a plain box or a can."""

from collections.abc import Sequence

import numpy as np

from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY, Solid
from hoc_pipeline.geometry.triangles import area_vectors, surface_samples

# How far a side may lie inside the tight box: a scanned box bulges, and a can's lid is sunk below its seam.
_SLACK, _SLACK_M = 0.12, 0.002  # of the shortest extent, and on top of that
_COVERED = 0.75  # of each side of the tight box; a gabled roof covers a quarter of the top
_LIDDED = 0.6  # of a can's round end
# The most that a can's radius differs from that as far from its other end, in each twentieth of its height from an
# end to the middle, as a share of the widest. A drink can is drawn in further at the top than at the base.
_END_MISMATCH = np.array([0.17, 0.17] + [0.04] * 8)
_SAMPLES = 6000


def solid_of(parts: Sequence[Part], size: np.ndarray, symmetry_deg: int) -> Solid:
    """For parts in the canonical frame. The base is not looked at, since a scan often lacks it."""
    if symmetry_deg == NO_SYMMETRY:
        return "upright"
    vertices, faces = merged_triangles(parts)
    areas, centres = np.abs(area_vectors(vertices, faces)), vertices[faces].mean(axis=1)
    slack_m = _SLACK * size.min() + _SLACK_M

    def covered(axis: int, sign: int) -> float:
        near = sign * centres[:, axis] > size[axis] / 2 - slack_m
        return float(areas[near, axis].sum() * size[axis] / size.prod())

    if symmetry_deg != ANY_ANGLE:
        sides = (covered(axis, sign) for axis, sign in ((2, 1), (0, 1), (0, -1), (1, 1), (1, -1)))
        return "cuboid" if min(sides) > _COVERED else "upright"
    is_can = covered(2, 1) > _LIDDED * np.pi / 4 and _ends_are_alike(vertices, faces, size[2])
    return "reversible" if is_can else "upright"


def _ends_are_alike(vertices: np.ndarray, faces: np.ndarray, height_m: float) -> bool:
    picks, shares = surface_samples(vertices, faces, _SAMPLES, np.random.default_rng(0), evenly=True)
    points = np.einsum("nc,ncd->nd", shares, vertices[faces[picks]])
    radii = np.zeros(2 * len(_END_MISMATCH))
    rows = np.clip((points[:, 2] / height_m + 0.5) * len(radii), 0, len(radii) - 1).astype(int)
    np.maximum.at(radii, rows, np.linalg.norm(points[:, :2], axis=1))
    return bool(np.all(np.abs(radii - radii[::-1])[: len(_END_MISMATCH)] < _END_MISMATCH * radii.max()))
