"""The main container in one of its grasps."""

from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.pose import invert_pose, pose_matrix, rotation_about, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.people.holding import RIGID_M, grasp_from_wrist, grasp_side
from hoc_pipeline.sampling.draft import Draft
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.scene import Hold
from hoc_pipeline.sampling.shape import Shape
from hoc_pipeline.sampling.visibility import visibility_of

ABOVE_SURFACE_M = 0.005  # the arm is tested at points, and can bulge this much between them


class Grip:
    def __init__(self, container: Shape, grasp: Grasp) -> None:
        self.container, self.grasp, self.side = container, grasp, grasp_side(grasp)
        self._arm = Triangles(grasp.vertices, grasp.faces)

    @cached_property
    def grasp_from_wrist(self) -> np.ndarray:
        return grasp_from_wrist(self.grasp)

    @cached_property
    def hand_points_m(self) -> np.ndarray:
        """(N, 3) in the grasp's frame: the envelope up to where a body's own forearm takes over."""
        behind_wrist_m = transform_points(invert_pose(self.grasp_from_wrist), self.grasp.envelope)[:, 2]
        return np.asarray(self.grasp.envelope[behind_wrist_m < RIGID_M])

    def clear_of_photo(
        self, room: Room, camera_from_grasp: np.ndarray, turns_rad: np.ndarray, arm_points_m: np.ndarray
    ) -> np.ndarray:
        """(K,) bool: whether the container and these points of the arm are above the surface and touch no clutter."""
        poses, surface = _turned(camera_from_grasp, turns_rad), room.surface
        arm = transform_points(camera_from_grasp, arm_points_m)
        hull_m = surface.normal @ poses[:, :3, :3] @ self.container.hull.T + surface.height_of(poses[:, None, :3, 3])
        lowest_m = np.minimum(hull_m.min(axis=1), surface.height_of(arm).min(axis=1))
        points = np.concatenate([arm, transform_points(poses, self.container.points)], axis=1)
        return np.asarray((lowest_m > ABOVE_SURFACE_M) & room.clear_of_clutter(points))

    def new_draft(self, room: Room, camera_from_grasp: np.ndarray, turn_rad: float) -> Draft:
        """A scene with just the container, which the first person to come holds."""
        pose = _turned(camera_from_grasp, turn_rad)
        draft = Draft(
            room.surface.normal,
            visibility_of(room, self.container, pose).occluded_by_mesh(self._arm, camera_from_grasp),
        )
        draft.put(self.container, pose, Hold(0, self.grasp.name, turn_rad))
        return draft


def _turned(camera_from_grasp: np.ndarray, turns_rad: np.ndarray | float) -> np.ndarray:
    return camera_from_grasp @ pose_matrix(rotation_about(2, turns_rad), np.zeros(3))
