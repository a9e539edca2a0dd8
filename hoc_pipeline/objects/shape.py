"""Measurements of a mesh's shape that say how it stands."""

from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.geometry.triangles import area_vectors, face_areas, surface_samples

STRAIGHTEN_DEG = 20  # the most that a way up is corrected by
ROUND_RESIDUAL = 0.08  # the most (see `Shape.revolution_axis`) at which the fitted axis beats a flat base
REVOLVED_RESIDUAL = 0.3  # and the greatest at which a closed shape has an axis at all; a hexagonal one has about 0.2
_SAMPLES = 40_000
_FIT_SAMPLES = 4_000
_GRID = 32  # cells across a height map: coarse enough that samples leave no gap in a wall
_FLAT_COS = np.cos(np.radians(5))
_OUTLIER = 0.1  # a normal that misses the axis by this share of the radius belongs to a handle or the like


def angle_deg(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.degrees(np.arccos(np.clip(one @ other, -1, 1))))


def pointing_towards(axis: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """`axis` or its opposite, whichever is nearer to `direction`."""
    return axis if axis @ direction > 0 else -axis


class Shape:
    """A mesh moved and scaled to fit a unit box about the origin, in its file's axes."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self.file_low, self.file_high = vertices.min(axis=0), vertices.max(axis=0)
        self.vertices = (vertices - (self.file_low + self.file_high) / 2) / (self.file_high - self.file_low).max()
        areas = area_vectors(self.vertices, faces)
        # Fixed, since how a mesh stands must not depend on the workspace's seed.
        picks, shares = surface_samples(self.vertices, faces, _SAMPLES, np.random.default_rng(0))
        self.points = np.einsum("nc,ncd->nd", shares, self.vertices[faces[picks]])
        self.normals = normalized(areas[picks])

    @cached_property
    def hull(self) -> ConvexHull:
        return ConvexHull(self.vertices if len(self.vertices) < _SAMPLES else self.points, qhull_options="QJ")

    @cached_property
    def hull_faces(self) -> tuple[np.ndarray, np.ndarray]:
        """The hull's (F, 3) outward normals and (F,) areas."""
        return self.hull.equations[:, :3], face_areas(self.hull.points, self.hull.simplices)

    def flat_sides(self, count: int) -> np.ndarray:
        """(count or fewer, 3) outward normals of the largest flat sides of the hull, the largest first."""
        normals, areas = self.hull_faces
        seeds = normals[np.argsort(-areas, kind="stable")[:200]]
        support = (seeds @ normals.T > _FLAT_COS) * areas
        sides: list[np.ndarray] = []
        for index in np.argsort(-support.sum(axis=1), kind="stable"):
            if len(sides) < count and all(seeds[index] @ side < np.cos(np.radians(20)) for side in sides):
                sides.append(normalized(support[index] @ normals))
        return np.array(sides)

    def resting_near(self, up: np.ndarray) -> np.ndarray:
        """The direction that stands it on a flat base near the one given, or that one if there is none."""
        return next((-side for side in self.flat_sides(6) if angle_deg(-side, up) < STRAIGHTEN_DEG), up)

    def flat_area(self, direction: np.ndarray) -> float:
        """The area of the hull that faces within 15 degrees of `direction`."""
        normals, areas = self.hull_faces
        return float(areas[normals @ direction > np.cos(np.radians(15))].sum())

    def capacity(self, up: np.ndarray) -> float:
        """The rain that it would hold with `up` on top, as a share of its hull's volume."""
        points = self.points @ frame_with_z(up)
        low, cell = points.min(axis=0), np.ptp(points[:, :2], axis=0) / (_GRID - 1e-6)
        ground = np.zeros((_GRID + 2, _GRID + 2))
        np.maximum.at(ground, tuple(((points[:, :2] - low[:2]) / cell).astype(int).T + 1), points[:, 2] - low[2])
        ground = ndimage.grey_closing(ground, 3, mode="constant")  # a cell that no sample fell in is not a drain
        level, cross = np.where(ground > 0, ground.max(), 0), ndimage.generate_binary_structure(2, 1)
        while (level > (drained := np.maximum(ndimage.grey_erosion(level, footprint=cross), ground))).any():
            level = drained
        return float((level - ground).sum() * cell.prod() / self.hull.volume)

    def revolution_axis(self, direction: np.ndarray, free: bool = False) -> tuple[np.ndarray, np.ndarray, float]:
        """The line along `direction`, or near it if `free`, about which it is most nearly a surface of revolution.

        Every normal of such a surface meets its axis. Gives the direction, a point on the line, and how far
        normals miss it on average, as a share of the radius.
        """
        frame = frame_with_z(direction)
        points, normals = self.points[:_FIT_SAMPLES] @ frame, self.normals[:_FIT_SAMPLES] @ frame
        moments, radius = np.cross(points, normals), np.linalg.norm(points[:, :2].std(axis=0))
        terms = np.hstack([normals[:, :2], moments[:, :2] * free])
        residual = np.zeros(len(points))
        for _ in range(12):
            weights = 1 / np.hypot(1, residual / _OUTLIER)[:, None] ** 2
            solution = np.linalg.lstsq(terms * weights, -moments[:, 2] * weights[:, 0], rcond=1e-6)[0]
            residual = np.abs(terms @ solution + moments[:, 2]) / radius
        point = np.array([-solution[1], solution[0], 0])
        return frame @ normalized(np.r_[solution[2:], 1]), frame @ point, float(np.minimum(residual, 0.6).mean())
