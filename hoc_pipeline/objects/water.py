"""Water in a round vessel, level at any tilt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.triangles import grid_faces
from hoc_pipeline.objects.lathe import DIRECTIONS, SEGMENTS, profile_normals

WATER = Material(roughness=0.0, transmission=1.0, ior=1.33)
FREEBOARD_M = 0.003  # how far below the lowest point of the lip the level stays
_SHALLOWEST_M = 0.001  # any less is no water


@dataclass(frozen=True, eq=False)
class Water:
    # (N, 2) radius and z, from the axis to the lip. It lies a little inside the wall, since a renderer would show
    # the thinnest gap as a mirror.
    profile: np.ndarray
    axis_x_m: float  # a handle puts the vessel's axis off the origin
    level_z_m: float  # when upright

    def part_at(self, up: np.ndarray) -> Part:
        """The water when `up` (object frame) opposes gravity. Its faces and material are the same at every tilt.

        The surface pivots about the axis, and drops where it would pass the lip. A vessel tipped too far to keep
        its bottom covered is empty: every vertex is then at one point inside the wall.
        """
        up = normalized(np.asarray(up, float))
        radius, z = self.profile.T
        slope = up[:2] / max(up[2], 1e-6)
        level = min(self.level_z_m, z[-1] - FREEBOARD_M - radius[-1] * np.linalg.norm(slope))
        if up[2] <= 0 or level < z[0] + _SHALLOWEST_M:
            vertices = np.tile((0, 0, z[0]), ((len(z) + 1) * SEGMENTS + 1, 1))
            normals = np.tile((0, 0, 1.0), (len(vertices), 1))
        else:
            vertices, normals = self._below(level, slope, up)
        vertices[:, 0] += self.axis_x_m
        return Part(vertices.astype(np.float32), self._faces, normals.astype(np.float32), WATER)

    def _below(self, level: float, slope: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vertices and normals: each meridian up to where it meets the surface, then the surface's rim and centre."""
        above = self.profile[:, 1:] + self.profile[:, :1] * (DIRECTIONS @ slope) - level  # (N, SEGMENTS)
        first_dry, meridians = np.argmax(above > 0, axis=0), np.arange(SEGMENTS)
        wet, dry = above[first_dry - 1, meridians], above[first_dry, meridians]
        rows = np.arange(len(above))
        along = np.minimum(rows[:, None], first_dry - 1 + wet / (wet - dry))

        def swept(curve: np.ndarray) -> np.ndarray:
            radial, axial = (np.interp(along, rows, values)[..., None] for values in curve.T)
            return np.concatenate([radial * DIRECTIONS, axial], axis=-1).reshape(-1, 3)

        wall = swept(self.profile)
        vertices = np.concatenate([wall, wall[-SEGMENTS:], [(0, 0, level)]])
        return vertices, np.concatenate([normalized(swept(self._normals)), np.tile(up, (SEGMENTS + 1, 1))])

    @cached_property
    def _normals(self) -> np.ndarray:
        return profile_normals(self.profile)

    @cached_property
    def _faces(self) -> np.ndarray:
        rim = len(self.profile) * SEGMENTS + np.arange(SEGMENTS)
        surface = np.stack([rim, np.roll(rim, -1), np.full(SEGMENTS, rim[-1] + 1)], axis=1)
        return np.concatenate([grid_faces(len(self.profile), SEGMENTS, closed=True), surface], dtype=np.int32)
