"""Closes a right hand on a container by Levenberg-Marquardt."""

import cv2
import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.hands.approaches import Approach
from hoc_pipeline.hands.objective import Field, Objective
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.hands.preshapes import preshape
from hoc_pipeline.hands.rig import bone_poses, load_arms
from hoc_pipeline.hands.skeleton import HIGHEST_RAD, HINGES, LOWEST_RAD

# (hardness, most steps): overlap costs more and more.
SCHEDULE = ((0.12, 10), (0.4, 10), (1.2, 10), (3.0, 10))
CONVERGED = 0.003  # a step that gains less than this share of the cost ends its stage
# Damping per radian and per metre, which makes a step cost about the millimetres that it moves the skin.
_STEP_SCALES = np.square([60.0] * 3 + [1000.0] * 3 + [40.0] * len(HINGES))


def fit(
    arm_index: int, approach: Approach, field: Field, nudge_rad: np.ndarray, hollow_field: Field | None = None
) -> PosedArm:
    """`nudge_rad` is added to the preshape's hinge angles, for variety and so that a retry ends somewhere new."""
    arm = load_arms()[arm_index]
    pose, angles = preshape(arm, approach)
    angles = np.clip(angles + nudge_rad, LOWEST_RAD, HIGHEST_RAD)
    objective = Objective(arm, approach, field, angles, hollow_field)
    for hardness, steps in SCHEDULE:
        damping = 0.3
        residuals, jacobian = objective(pose, angles, hardness)
        for _ in range(steps):
            step = _step(residuals, jacobian, angles, damping)
            turn = cv2.Rodrigues(step[:3])[0]
            next_pose = pose_matrix(turn, approach.centre - turn @ approach.centre + step[3:6]) @ pose
            next_angles = np.clip(angles + step[6:], LOWEST_RAD, HIGHEST_RAD)
            rows = objective(next_pose, next_angles, hardness)
            gain = 1 - (rows[0] @ rows[0]) / (residuals @ residuals)
            if gain <= 0:
                damping *= 5
                continue
            pose, angles, (residuals, jacobian), damping = next_pose, next_angles, rows, damping / 3
            if gain < CONVERGED:
                break
    return PosedArm(arm_index, bone_poses(arm, pose, angles))


def _step(residuals: np.ndarray, jacobian: np.ndarray, angles_rad: np.ndarray, damping: float) -> np.ndarray:
    gradient = jacobian.T @ residuals
    # A hinge that presses on its stop takes no part, so that the others make up for it.
    stopped = np.where(gradient[6:] > 0, angles_rad <= LOWEST_RAD, angles_rad >= HIGHEST_RAD)
    stiffness = damping * _STEP_SCALES
    stiffness[6:][stopped] = 1e12
    return -np.linalg.solve(jacobian.T @ jacobian + np.diag(stiffness), gradient)
