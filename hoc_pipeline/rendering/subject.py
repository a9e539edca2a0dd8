"""What one frame puts in front of its photo. The same triangles are drawn, labelled and cast shadows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.objects.container import Container
from hoc_pipeline.people.figure import Figure
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER, FIRST_PERSON, THING
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.scene import Placed, Scene

_KEPT_SHAPES = 32


class Shape:
    """Parts that move together and are all clear or all opaque, prepared for rays."""

    def __init__(self, parts: tuple[Part, ...]) -> None:
        self.parts = parts
        self.clear = parts[0].material.transmission > 0
        self.vertices, self.faces = merged_triangles(parts)

    @cached_property
    def reach_m(self) -> np.ndarray:
        """(3,): how far it goes from its origin along each axis."""
        return np.abs(self.vertices).max(axis=0)

    @cached_property
    def face_parts(self) -> np.ndarray:
        """(F,): the index of each face's part."""
        return np.repeat(np.arange(len(self.parts), dtype=np.int16), [len(part.faces) for part in self.parts])

    @cached_property
    def triangles(self) -> Triangles:
        return Triangles(self.vertices, self.faces)


@dataclass(frozen=True, eq=False)
class Body:
    """A shape in its place: one piece of a container or a thing, or people."""

    shape: Shape
    camera_from_body: np.ndarray  # (4, 4)
    number: int  # its value in `Foreground.instances`
    lasting: bool = False  # other frames may show the same shape
    with_glass: bool = False  # it is, fills or holds something clear
    against_glass: bool = False  # it fills or holds something clear

    @cached_property
    def points_m(self) -> np.ndarray:
        """(3, V) float32 camera-frame vertices. Rows are coordinates, since bounds along a row are far quicker."""
        pose = self.camera_from_body.astype(np.float32)
        return pose[:3, :3] @ self.shape.vertices.T + pose[:3, 3:]

    @cached_property
    def body_from_camera(self) -> np.ndarray:
        return invert_pose(self.camera_from_body).astype(np.float32)

    @cached_property
    def mean_depth_m(self) -> float:
        return max(float(self.points_m[2].mean()), 0.0)

    def cast(self, origins_m: np.ndarray, directions: np.ndarray) -> dict[str, np.ndarray]:
        """As `Triangles.cast`, for (..., 3) camera-frame rays."""
        return self.shape.triangles.cast(*self._local(origins_m, directions))

    def blocks(self, origins_m: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self.shape.triangles.blocked(*self._local(origins_m, directions))

    def _local(self, origins_m: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pose = self.body_from_camera
        return transform_points(pose, np.atleast_2d(origins_m)), cv2.transform(
            directions.reshape(1, -1, 3), pose[:3, :3]
        ).reshape(directions.shape)


class Crowd(Shape):
    """All the people of a frame and what they bring, as one shape in the camera frame."""

    def __init__(self, figures: Sequence[Figure], held: Sequence[int]) -> None:
        """`held` has the number of the container that each person holds, or 0."""
        roles = [
            (part, number, holder)
            for index, figure in enumerate(figures)
            for parts, number, holder in (
                (figure.holding, FIRST_PERSON + index, held[index]),
                (figure.body, FIRST_PERSON + index, 0),
                (figure.props, THING, 0),
            )
            for part in parts
        ]
        parts, numbers, holders = zip(*roles, strict=True)
        super().__init__(parts)
        # By face: its values in `Foreground.instances` and `Foreground.holders`.
        self.numbers, self.holders = (np.array(values, np.uint8)[self.face_parts] for values in (numbers, holders))
        self.arms = tuple(part for part, _, holder in roles if holder)
        self.rest = tuple(part for part, _, holder in roles if not holder)
        self.points_m = np.ascontiguousarray(self.vertices.T)


@dataclass(frozen=True)
class Subject:
    objects: tuple[tuple[Body, ...], ...]  # the pieces of each container, the main one first, and then of each thing
    containers: int  # how many of the objects
    crowd: Crowd | None
    people: int
    skin_tone: float | None  # of whoever holds the main container

    @property
    def bodies(self) -> tuple[Body, ...]:
        return tuple(body for pieces in self.objects for body in pieces)


class Poser:
    """Makes the subjects of one shard, and keeps the shapes that stay the same from one frame to the next."""

    def __init__(self, cast: Cast, up: np.ndarray) -> None:
        """`up` is the (3,) direction that opposes gravity, in the camera frame."""
        self._cast, self._up = cast, up
        self._shape = lru_cache(_KEPT_SHAPES)(Shape)

    def pose(self, scene: Scene) -> Subject:
        numbered = list(enumerate(scene.containers, FIRST_CONTAINER))
        objects = [self._pieces(placed, number) for number, placed in numbered + [(THING, t) for t in scene.things]]
        held = {placed.hold.person: number for number, placed in numbered if placed.hold}
        figures = self._cast.figures(scene)
        return Subject(
            objects=tuple(objects),
            containers=len(scene.containers),
            crowd=Crowd(figures, [held.get(index, 0) for index in range(len(figures))]) if figures else None,
            people=len(figures),
            skin_tone=figures[scene.main.hold.person].skin_tone if scene.main.hold else None,
        )

    def _pieces(self, placed: Placed, number: int) -> tuple[Body, ...]:
        """Its own opaque and clear parts, and those of its filling."""
        shown = self._cast.thing(placed) if number == THING else self._cast.container(placed)
        up = self._up @ placed.camera_from_object[:3, :3]
        groups: dict[tuple[bool, bool], list[Part]] = {}
        for part in shown.parts_at(up) if isinstance(shown, Container) else shown.parts:
            groups.setdefault((part in shown.parts, part.material.transmission > 0), []).append(part)
        with_glass = any(clear for _, clear in groups)
        return tuple(
            Body(
                self._shape(tuple(parts)),
                placed.camera_from_object,
                number,
                own or not clear,
                with_glass,
                with_glass and not own,
            )
            for (own, clear), parts in groups.items()
        )
