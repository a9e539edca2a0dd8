"""A round, open container before it has a filling or a frame."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.lathe import SEGMENTS, arc, revolved
from hoc_pipeline.objects.shading import shaded_part


@dataclass(frozen=True, eq=False)
class Vessel:
    """It stands on z = 0, about the z axis."""

    parts: tuple[Part, ...]
    cavity: np.ndarray  # (N, 2) radius and z of the inside, from the axis to the lip; z never falls
    wall_m: float  # the least thickness around the cavity


def rounded_lip(outer: np.ndarray, cavity: np.ndarray) -> np.ndarray:
    """The points of a half circle between the top ends of two profiles."""
    centre, across = (outer[-1] + cavity[-1]) / 2, (outer[-1] - cavity[-1]) / 2
    start_deg = np.degrees(np.arctan2(across[1], across[0]))
    return arc(tuple(centre), float(np.linalg.norm(across)), start_deg, start_deg + 180, 7)[1:-1]


def turned_part(profile: np.ndarray, material: Material, radial_scale: np.ndarray | float = 1.0) -> Part:
    """A revolved profile. A texture wraps once around it, and spans its height."""
    points = revolved(profile, radial_scale)
    uv = None
    if material.texture is not None:
        # Short of the edges, where a repeating texture would bleed from the other end.
        v = np.interp(profile[:, 1], (profile[:, 1].min(), profile[:, 1].max()), (0.01, 0.99))
        uv = np.dstack(np.meshgrid(np.linspace(0, 1, SEGMENTS + 1), v)).reshape(-1, 2)
    return shaded_part(points.reshape(-1, 3), grid_faces(*points.shape[:2]), material, uv)
