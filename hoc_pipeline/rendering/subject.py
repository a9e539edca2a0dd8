"""What one frame puts in front of its photo. The same triangles are drawn, labelled and cast shadows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.wardrobe import dress
from hoc_pipeline.objects.container import Container
from hoc_pipeline.sampling.scene import Scene


class Shape:
    """Parts that move together and are all clear or all opaque, prepared for rays."""

    def __init__(self, parts: tuple[Part, ...]) -> None:
        self.parts = parts
        self.clear = parts[0].material.transmission > 0
        self.vertices, faces = merged_triangles(parts)
        self.triangles = Triangles(self.vertices, faces)


@dataclass(frozen=True, eq=False)
class Body:
    shape: Shape
    camera_from_body: np.ndarray  # (4, 4)
    is_arm: bool

    @cached_property
    def points_m(self) -> np.ndarray:
        """(3, V) float32 camera-frame vertices. Rows are coordinates, since bounds along a row are far quicker."""
        pose = self.camera_from_body.astype(np.float32)
        return pose[:3, :3] @ self.shape.vertices.T + pose[:3, 3:]

    @property
    def mean_depth_m(self) -> float:
        return max(float(self.points_m[2].mean()), 0.0)

    def distances(self, origins_m: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How many lengths of its direction each (..., 3) camera-frame ray runs before it hits; inf for a miss."""
        return self.shape.triangles.cast(*self._local(origins_m, directions))["t_hit"]

    def blocks(self, origins_m: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self.shape.triangles.blocked(*self._local(origins_m, directions))

    def _local(self, origins_m: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pose = invert_pose(self.camera_from_body).astype(np.float32)
        return transform_points(pose, np.atleast_2d(origins_m)), directions @ pose[:3, :3].T


@dataclass(frozen=True)
class Subject:
    bodies: tuple[Body, ...]  # the container's first
    skin_tone: float | None  # None on the table

    @cached_property
    def points_m(self) -> np.ndarray:
        """(3, V): every body's camera-frame vertices."""
        return np.concatenate([body.points_m for body in self.bodies], axis=1)

    @property
    def has_glass(self) -> bool:
        return any(body.shape.clear for body in self.bodies)


class Poser:
    """Makes the subjects of one shard, and keeps the shapes that stay the same from one frame to the next."""

    def __init__(self, container: Container, grasps: Mapping[str, Grasp], up: np.ndarray) -> None:
        """`up` is the (3,) direction that opposes gravity, in the camera frame."""
        self._container, self._grasps, self._up = container, grasps, up
        self._shapes: dict[tuple[Part, ...], Shape] = {}

    def pose(self, scene: Scene) -> Subject:
        groups: dict[tuple[bool, bool], list[Part]] = {}
        for part in self._container.parts_at(self._up @ scene.camera_from_object[:3, :3]):
            groups.setdefault((part in self._container.parts, part.material.transmission > 0), []).append(part)
        self._shapes = {parts: self._shapes.get(parts) or Shape(parts) for parts in map(tuple, groups.values())}
        bodies = tuple(Body(shape, scene.camera_from_object, is_arm=False) for shape in self._shapes.values())
        if scene.grasp is None:
            return Subject(bodies, None)
        arm = dress(self._grasps[scene.grasp], scene.appearance_seed)
        return Subject((*bodies, Body(Shape(arm.parts), scene.camera_from_grasp, is_arm=True)), arm.skin_tone)
