"""One posed person, as plain data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.people.builds import load_builds
from hoc_pipeline.people.skeleton import bone_poses


@dataclass(frozen=True, eq=False)
class Person:
    build: int  # in `load_builds()`
    seed: int  # with the build, it decides the skin, face, hair and clothes
    camera_from_body: np.ndarray  # (4, 4)
    angles: np.ndarray  # (bones, 3) radians
    hands: tuple[str, str] = ("relaxed", "relaxed")  # of `HAND_SHAPES`, left then right; a grasp takes a hand's place
    wearer: bool = False  # the camera is where the head would be, so there is none
    seat_m: float | None = None  # the height of a stool under the hips. The right foot must be flat on the floor.

    @cached_property
    def bones(self) -> np.ndarray:
        """(bones, 4, 4) camera_from_bone."""
        return bone_poses(load_builds()[self.build].joints, self.camera_from_body, self.angles)
