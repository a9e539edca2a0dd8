"""A scene as far as it has been placed, and the room that this leaves for the rest."""

from dataclasses import dataclass, field

import numpy as np

from hoc_pipeline.objects.container import Container
from hoc_pipeline.people.person import Person
from hoc_pipeline.sampling.balls import NO_BALLS, Balls
from hoc_pipeline.sampling.scene import Forearm, Hold, Placed, Scene
from hoc_pipeline.sampling.shape import Shape
from hoc_pipeline.sampling.visibility import Visibility

# Rice and pasta are rigid heaps, which pass for real up to about the paper's steepest tilt.
SPILLING_TILT_DEG = 65
POINT_RADIUS_M = 0.012  # points stand for a hand's or a container's surface, and are about twice this apart


@dataclass
class Draft:
    up: np.ndarray  # (3,) in the camera frame
    visibility: Visibility  # of the main container
    placed: list[tuple[Shape, Placed]] = field(default_factory=list)  # the main container first
    people: list[Person | Forearm] = field(default_factory=list)
    around_people: Balls = NO_BALLS

    @property
    def main(self) -> Placed:
        return self.placed[0][1]

    @property
    def resting(self) -> list[tuple[Shape, np.ndarray]]:
        """What nobody holds, each with its camera_from_object."""
        return [(shape, placed.camera_from_object) for shape, placed in self.placed if placed.hold is None]

    def put(self, shape: Shape, camera_from_object: np.ndarray, hold: Hold | None = None) -> None:
        filled = isinstance(shape.solid, Container) and (shape.solid.water or shape.solid.dry_filling)
        tipped = camera_from_object[:3, 2] @ self.up < np.cos(np.radians(SPILLING_TILT_DEG))
        self.placed.append((shape, Placed(shape.name, camera_from_object, hold, bool(filled and tipped))))

    def leaves_room_for(self, body: Balls) -> bool:
        clear = all(body.clear_of_box(placed.camera_from_object, shape.size) for shape, placed in self.placed)
        return clear and bool(body.clear_of(self.around_people))

    def finished(self, scene_id: str, appearance_seed: int) -> Scene:
        containers = tuple(placed for shape, placed in self.placed if shape.is_container)
        things = tuple(placed for shape, placed in self.placed if not shape.is_container)
        return Scene(scene_id, appearance_seed, containers, tuple(self.people), things)
