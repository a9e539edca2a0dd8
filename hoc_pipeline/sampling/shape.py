"""A container's or a thing's shape, in the forms that the tests of a pose need."""

from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.symmetry import ANY_ANGLE
from hoc_pipeline.geometry.triangles import face_areas, surface_samples
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.things import Thing
from hoc_pipeline.sampling.resting import Rests, stable_rests

_SURFACE_POINTS = 300


class Shape:
    def __init__(self, solid: Container | Thing) -> None:
        self.solid, self.name, self.size = solid, solid.name, solid.size
        self._vertices, self._faces = merged_triangles(solid.parts)
        vertices = self._vertices.astype(float)
        picks, shares = surface_samples(vertices, self._faces, _SURFACE_POINTS, derive_rng("surface points"))
        self.points = np.einsum("nk,nkd->nd", shares, vertices[self._faces[picks]])
        self._hull = ConvexHull(self._vertices)
        self.hull = self._vertices[self._hull.vertices].astype(float)

    @cached_property
    def triangles(self) -> Triangles:
        return Triangles(self._vertices, self._faces)

    @cached_property
    def rests(self) -> Rests:
        corners = self._vertices[self._faces].astype(float)
        areas = face_areas(self._vertices.astype(float), self._faces)
        return stable_rests(self._hull, np.average(corners.mean(axis=1), axis=0, weights=areas))  # a thin shell's

    @property
    def is_container(self) -> bool:
        return isinstance(self.solid, Container)

    @property
    def is_round(self) -> bool:
        return isinstance(self.solid, Container) and self.solid.symmetry_deg == ANY_ANGLE
