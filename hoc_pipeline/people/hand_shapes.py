"""The shapes of a hand that holds no container, and the things that it may hold instead."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hoc_pipeline.geometry.pose import (
    box_corners,
    frame_with_z,
    invert_pose,
    pose_matrix,
    rotation_about,
    transform_points,
)
from hoc_pipeline.hands import skeleton as hand
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.hands.rig import BALL_RADIUS_M, Arm, bone_poses, load_arms, skinned
from hoc_pipeline.people.builds import Build
from hoc_pipeline.people.holding import FOREARM_FROM_WRIST
from hoc_pipeline.people.skeleton import BONES, Side

_FRUIT_RADIUS_M = 0.036
# In the thing's own frame, as it lies on a table.
HANDHELD_SIZES_M = {
    "phone": np.array([0.148, 0.071, 0.009]),
    "pen": np.array([0.14, 0.01, 0.01]),
    "fruit": np.full(3, 2 * _FRUIT_RADIUS_M),
}
_CLOSING_STEPS = 20
_OPEN = hand.hand_shape((18, 14, 10, -8, 0), (-16, -16, -14, -12), (4, 4, 4, 4), 0.5)
_SHAPES = {
    "relaxed": hand.hand_shape((8, -14, 8, 6, 8), (2, 6, 10, 12), (20, 26, 30, 32), 0),
    "flat": hand.hand_shape((-20, -6, -6, -8, -8), (-14, -14, -12, -10), (-2, -2, -2, -2), 0.5),
    "pointing": hand.hand_shape((24, -11, 18, 24, 30), (-8, 52, 58, 60), (-4, 78, 80, 78), 0.1),
    "reaching": hand.hand_shape((22, 12, 12, -4, 4), (-10, -8, -6, -4), (12, 16, 16, 14), 0.7),
    "cupped": hand.hand_shape((0, -16, 4, 0, 4), (2, 4, 6, 6), (14, 16, 16, 14), 0.1),
    "fist": hand.hand_shape((24, -7, 20, 26, 36), (50, 54, 58, 60), (76, 80, 80, 78), 0.1),
    # These two close from `_OPEN` only as far as the thing in the hand lets them.
    "phone": hand.hand_shape((16, -14, 10, 10, 20), (0, 4, 8, 14), (80, 84, 84, 80), 0.4),
    "fruit": hand.hand_shape((36, -6, 22, 14, 24), (34, 36, 40, 44), (46, 48, 48, 46), 0.5),
    "pen": hand.hand_shape((28, -10, 22, 6, 10), (24, 36, 46, 50), (36, 44, 62, 66), 0.1),
}
HAND_SHAPES = tuple(_SHAPES)


@dataclass(frozen=True, eq=False)
class FreeHand:
    poses: np.ndarray  # (hand bones, 4, 4) in the right hand's frame, from `rig.bone_poses`
    hand_from_thing: np.ndarray | None  # (4, 4)


def _close_until_contact(arm: Arm, closed: np.ndarray, distance_m: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Hinge angles that close from `_OPEN`. Each hinge stops once a bone that it moves has met the thing."""
    angles, bones = _OPEN.copy(), arm.ball_weights.argmax(axis=1)
    on_digits = np.isin(bones, hand.DIGIT_BONES.ravel()[1:])  # the ball of the thumb gives way
    for _ in range(_CLOSING_STEPS):
        gaps_m = distance_m(skinned(bone_poses(arm, np.eye(4), angles), arm.balls, arm.ball_weights))
        free = ~hand.MOVED_BY[bones[on_digits & (gaps_m < BALL_RADIUS_M)]].any(axis=0)
        angles[free] += (closed - _OPEN)[free] / _CLOSING_STEPS
    return angles


@cache
def free_hand(arm_index: int, shape: str) -> FreeHand:
    arm, angles, thing = load_arms()[arm_index], _SHAPES[shape], None
    palm_m = arm.joints[9, 1]  # from the wrist to the middle knuckle
    if shape == "fruit":
        centre = np.array([-0.004, 0.92 * palm_m, -0.019 - _FRUIT_RADIUS_M])
        angles = _close_until_contact(
            arm, angles, lambda points: np.linalg.norm(points - centre, axis=1) - _FRUIT_RADIUS_M
        )
        thing = pose_matrix(np.eye(3), centre)
    elif shape == "phone":
        phone = thing = pose_matrix(
            rotation_about(2, -0.3) @ rotation_about(0, np.pi), np.array([-0.024, 1.24 * palm_m - 0.036, -0.031])
        )

        def from_phone(points: np.ndarray) -> np.ndarray:
            beyond_m = np.abs(transform_points(invert_pose(phone), points)) - HANDHELD_SIZES_M["phone"] / 2
            return np.linalg.norm(np.maximum(beyond_m, 0), axis=1)

        angles = _close_until_contact(arm, angles, from_phone)
    poses = bone_poses(arm, np.eye(4), angles)
    if shape == "pen":
        pinch = skinned(poses, arm.pads, np.eye(len(hand.BONES))[hand.DIGIT_BONES[:, 2]])[:2].mean(axis=0)
        frame = frame_with_z(arm.joints[5] + (-0.022, -0.018, -0.008) - pinch)  # it rests beside the first knuckle
        thing = pose_matrix(np.roll(frame, 1, axis=1), pinch + 0.28 * HANDHELD_SIZES_M["pen"][0] * frame[:, 2])
    return FreeHand(poses, thing)


def bone_from_hand(arm_index: int, side: Side) -> np.ndarray:
    """(4, 4) from the baked right arm's hand frame to the hand bone's. A reflection on the left."""
    return invert_pose(load_arms()[arm_index].hand_from_forearm @ FOREARM_FROM_WRIST[side])


def hand_points(build: Build, side: Side, shape: str) -> np.ndarray:
    """(N, 3) evenly spread points on the hand, and the corners of what it holds, in the hand bone's frame."""
    return _hand_points(build.arm, side, shape)


@cache
def _hand_points(arm_index: int, side: Side, shape: str) -> np.ndarray:
    free = free_hand(arm_index, shape)
    points = PosedArm(arm_index, free.poses).vertices[load_arms()[arm_index].outline]
    if free.hand_from_thing is not None:
        size_m = HANDHELD_SIZES_M[shape] * (0.7 if shape == "fruit" else 1)  # a ball does not fill its box
        points = np.vstack([points, transform_points(free.hand_from_thing, box_corners(size_m))])
    return transform_points(bone_from_hand(arm_index, side), points)


def free_hand_vertices(arm_index: int, side: Side, shape: str, bones: np.ndarray) -> np.ndarray:
    """(V, 3): the baked arm in the frame of the (bones, 4, 4) poses, bent at the wrist as they say."""
    wrist, elbow = bones[BONES[f"{side}_hand"]], bones[BONES[f"{side}_forearm"]]
    poses = wrist @ bone_from_hand(arm_index, side) @ free_hand(arm_index, shape).poses
    poses[hand.FOREARM_BONE] = pose_matrix(elbow[:3, :3], wrist[:3, 3]) @ bone_from_hand(arm_index, side)
    return PosedArm(arm_index, poses).vertices
