"""A container as a hand meets it: its real triangles, with the hollow counted as filled or left open."""

from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors, welded_ids
from hoc_pipeline.hands.points import points_on_edges, points_on_faces

SAMPLE_SPACING_M = 0.002
MAX_SAMPLES = 150_000  # of each kind; a far larger or finer mesh than a hand can hold is sampled more thinly
_SHARP_COS = np.cos(np.radians(20))
# Off the axes, so that no ray runs along the side of a box.
_TURNS = (np.array([0, 4, 2, 6, 1, 5, 3, 7]) + 0.37) * np.pi / 4
_LEVEL_RAYS = np.stack([np.cos(_TURNS), np.sin(_TURNS), np.zeros(8)], axis=1)
_PARITY_RAYS = normalized(np.array([[0.3, 0.5, 0.81], [-0.77, 0.2, -0.6], [0.4, -0.9, -0.17]]))


def within(mesh: Triangles, points: np.ndarray) -> np.ndarray:
    """(N,) bool: whether three rays each cross the mesh an odd number of times, whatever its winding."""
    inside = np.ones(len(points), bool)
    for direction in _PARITY_RAYS:
        if inside.any():
            inside[inside] = mesh.crossings(points[inside], direction) % 2 == 1
    return inside


class Solid:
    def __init__(self, vertices: np.ndarray, faces: np.ndarray, filled: bool = True) -> None:
        """A hand keeps out of the hollow of one that is `filled`."""
        self.vertices, self.faces, self.filled = vertices, faces, filled
        self.triangles = Triangles(vertices, faces)
        self.low, self.high = vertices.min(axis=0), vertices.max(axis=0)

    @cached_property
    def samples(self) -> np.ndarray:
        """(N, 3) float32 points on the surface, and more closely along its sharp edges, in order of height."""
        areas = area_vectors(self.vertices, self.faces)
        sizes = np.linalg.norm(areas, axis=1, keepdims=True)
        count = min(int(sizes.sum() / SAMPLE_SPACING_M**2) + 1, MAX_SAMPLES)
        edges = self._sharp_edges(areas / np.maximum(sizes, 1e-20))
        length_m = np.linalg.norm(np.diff(self.vertices[edges], axis=1), axis=-1).sum()
        on_edges = points_on_edges(self.vertices, edges, max(SAMPLE_SPACING_M / 2, length_m / MAX_SAMPLES))
        corners = self.vertices[:: len(self.vertices) // MAX_SAMPLES + 1]
        points = np.vstack([corners, on_edges, points_on_faces(self.vertices, self.faces, count)], dtype=np.float32)
        return points[np.argsort(points[:, 2], kind="stable")]

    def _sharp_edges(self, normals: np.ndarray) -> np.ndarray:
        """(E, 2) vertices: every edge but those that two nearly coplanar faces share."""
        edges = self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        places = np.sort(welded_ids(self.vertices)[edges], axis=1)
        keys = places[:, 0] * len(self.vertices) + places[:, 1]
        order = np.argsort(keys, kind="stable")
        twins = np.diff(keys[order]) == 0
        blunt = twins & ((normals[order[:-1] // 3] * normals[order[1:] // 3]).sum(axis=1) > _SHARP_COS)
        return edges[order[~(np.append(blunt, False) | np.insert(twins, 0, False))]]

    def between(self, bottom_m: float, top_m: float) -> np.ndarray:
        """The samples in a level slab."""
        start, stop = np.searchsorted(self.samples[:, 2], np.array([bottom_m, top_m], np.float32))
        return self.samples[start:stop]

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(N,) to the nearest triangle."""
        return np.linalg.norm(points - self.triangles.closest(points)["points"], axis=1)

    def encloses(self, points: np.ndarray) -> np.ndarray:
        """(N,) bool: in the material, or in the hollow if that is filled.

        Such a point is walled in on the level. One ray in eight may escape, since scans have holes.
        """
        escapes = np.where(((points >= self.low) & (points <= self.high)).all(axis=1), 0, 2)
        for direction in _LEVEL_RAYS:
            undecided = np.flatnonzero(escapes < 2)
            if len(undecided):
                escapes[undecided] += ~self.triangles.blocked(points[undecided], direction)
        inside = escapes < 2
        if not self.filled:
            inside[inside] = within(self.triangles, points[inside])
        return inside
