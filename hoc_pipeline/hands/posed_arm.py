"""One of the baked arms in one pose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.hands.grasp import FreeTurn, Grasp
from hoc_pipeline.hands.rig import Arm, load_arms, skinned
from hoc_pipeline.hands.skeleton import BONES, DIGIT_BONES, FOREARM_BONE, PALM
from hoc_pipeline.hands.sleeves import loosest_sleeve

_JOINT_WEIGHTS = np.eye(len(BONES))[[BONES[PALM], *DIGIT_BONES[:, [0, 1, 2, 2]].ravel()]]


@dataclass(frozen=True, eq=False)
class PosedArm:
    arm_index: int
    poses: np.ndarray  # (bones, 4, 4) from `rig.bone_poses`; reflections for a left arm

    @property
    def arm(self) -> Arm:
        return load_arms()[self.arm_index]

    @cached_property
    def vertices(self) -> np.ndarray:
        return skinned(self.poses, self.arm.vertices, self.arm.weights).astype(np.float32)

    @property
    def faces(self) -> np.ndarray:
        return self.arm.faces if np.linalg.det(self.poses[0]) > 0 else self.arm.faces[:, ::-1].copy()

    @property
    def joints(self) -> np.ndarray:
        return skinned(self.poses, self.arm.joints, _JOINT_WEIGHTS)

    @property
    def object_from_forearm(self) -> np.ndarray:
        return self.poses[FOREARM_BONE] @ self.arm.hand_from_forearm

    def moved(self, matrix: np.ndarray) -> "PosedArm":
        """The arm after a (3, 3) turn or reflection about the object's origin."""
        poses = self.poses.copy()
        poses[:, :3] = matrix @ poses[:, :3]
        return PosedArm(self.arm_index, poses)

    def as_grasp(self, name: str, free_turn: FreeTurn) -> Grasp:
        frame = self.object_from_forearm
        envelope = np.vstack([self.vertices[self.arm.outline], transform_points(frame, loosest_sleeve(self.arm))])
        return Grasp(
            name, self.vertices, self.faces, self.joints, -frame[:3, 2], envelope, free_turn, self.arm_index, frame
        )
