"""One frame, described: who and what is where, in front of the photo."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.people.person import Person


@dataclass(frozen=True)
class Hold:
    person: int  # index into `Scene.people`
    grasp: str  # a name in the container's `GraspSet`
    turn_rad: float = 0.0  # the container's turn about its z axis within the hand; pi is the paper's box flip


@dataclass(frozen=True, eq=False)
class Placed:
    object: str
    camera_from_object: np.ndarray  # (4, 4)
    hold: Hold | None = None  # None if it rests on the surface, or on something that does
    spilled: bool = False  # tipped too far to keep its filling, so it is shown without

    @property
    def grasp(self) -> str | None:
        return None if self.hold is None else self.hold.grasp

    @property
    def turn_rad(self) -> float:
        return 0.0 if self.hold is None else self.hold.turn_rad

    @property
    def camera_from_grasp(self) -> np.ndarray:
        """(4, 4): places a `Grasp`'s points."""
        return self.camera_from_object @ pose_matrix(rotation_about(2, -self.turn_rad), np.zeros(3))


@dataclass(frozen=True)
class Reach:
    """The first person's hand, on its way to or from a grasp of the main container."""

    grasp: str
    closed: float  # from 0, the hand's own shape, to 1, the grasp's


@dataclass(frozen=True)
class Forearm:
    """A person of whom there is only what the grasp has, as in the paper."""

    seed: int  # skin and sleeve


@dataclass(frozen=True, eq=False)
class Scene:
    id: str
    appearance_seed: int  # grain and sensor noise
    containers: tuple[Placed, ...]  # the main one first
    people: tuple[Person | Forearm, ...] = ()  # whoever holds the main container first
    things: tuple[Placed, ...] = ()  # no containers, so not labelled
    clip: str | None = None  # the frames of a clip share this name, and the order of their containers and people
    time_s: float | None = None  # from the clip's start
    # Only a clip has these two, and its scenes are not stored.
    reach: Reach | None = None
    earlier: "Scene | None" = None  # as the shutter opened, with the same holds. This scene is the exposure's middle

    @property
    def main(self) -> Placed:
        """The container whose object decides the frame's shard and split."""
        return self.containers[0]
