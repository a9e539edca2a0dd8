"""One frame, described."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix, rotation_about


@dataclass(frozen=True, eq=False)
class Scene:
    id: str
    grasp: str | None  # None on the table
    camera_from_object: np.ndarray  # (4, 4)
    turn_rad: float  # the container's turn about its z axis within the hand; pi is the paper's box flip
    appearance_seed: int  # skin, sleeve, grain and sensor noise

    @property
    def camera_from_grasp(self) -> np.ndarray:
        """(4, 4): places a `Grasp`'s points."""
        return self.camera_from_object @ pose_matrix(rotation_about(2, -self.turn_rad), np.zeros(3))
