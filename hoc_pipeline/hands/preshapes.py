"""The shape that a hand takes before it closes, and where that puts it."""

import numpy as np

from hoc_pipeline.geometry.pose import normalized, pose_matrix
from hoc_pipeline.hands.approaches import Approach
from hoc_pipeline.hands.rig import BALL_RADIUS_M, Arm, bone_poses, skinned
from hoc_pipeline.hands.skeleton import (
    BONES,
    DIGIT_BONES,
    FINGERS,
    HINGES,
    TOGETHER_DEG,
    angles_from_degrees,
    hand_shape,
)

PAD_WEIGHTS = np.eye(len(BONES))[DIGIT_BONES[:, 2]]
_CLEARANCE_M = 0.004


# Each family as (wide open, closed).
_WRAP = (
    hand_shape((32, 16, 15, -8, 0), (-14, -12, -10, -8), (12, 14, 14, 12), 0.5),
    hand_shape((38, -6, 20, 12, 22), (26, 30, 34, 38), (48, 50, 50, 44), 0.2),
)
_CLAMP = (
    hand_shape((32, 16, 18, 0, 0), (-8, -8, -8, -8), (26, 28, 26, 20), 0.6),
    hand_shape((35, -16, 22, 4, -6), (46, 48, 48, 48), (18, 20, 20, 16), 0.3),
)
_CLAW = (
    hand_shape((30, 16, 18, 0, 5), (-14, -14, -12, -8), (24, 26, 26, 20), 1.0),
    hand_shape((36, -10, 22, 8, 4), (34, 34, 36, 36), (28, 30, 30, 26), 0.6),
)
_PINCH = (
    hand_shape((30, 6, 20, 0, 0), (10, 16, 22, 22), (20, 22, 36, 38), 0.3),
    hand_shape((30, -8, 22, 4, 2), (28, 34, 36, 36), (24, 26, 44, 46), 0.2),
)
# For approaches with targets, which have nothing to open for.
_POSED = {
    "handle": hand_shape((8, -2, 14, 6, 10), (18, 24, 44, 48), (62, 64, 72, 68), 0.1),
    "rim": hand_shape((30, -6, 22, 4, 0), (36, 36, 36, 34), (24, 22, 26, 26), 0.3),
    "cradle": hand_shape((22, 20, 18, 0, 0), (8, 12, 16, 18), (14, 16, 18, 18), 0.3),
}


def draw_nudge(approach: Approach, rng: np.random.Generator, noise_deg: float) -> np.ndarray:
    """(hinges,) radians to add to a preshape: one person's way of holding things, and noise on every hinge."""
    # A hand that grips from the side is cocked back at the wrist.
    degrees = {"wrist_extend": 0 if approach.style == "end" else rng.uniform(8, 34)}
    at_knuckles, fan = rng.uniform(-6, 12), rng.uniform(-0.35, 0.15)
    for finger, together in zip(FINGERS, TOGETHER_DEG, strict=True):
        degrees |= {f"{finger}_base": at_knuckles, f"{finger}_mid": -at_knuckles, f"{finger}_spread": -fan * together}
    return angles_from_degrees(degrees) + np.radians(rng.normal(0, noise_deg, len(HINGES)))


def _jaws(arm: Arm, angles_rad: np.ndarray) -> np.ndarray:
    """(2, 3) in the hand frame: the thumb's pad, and the point between the pads of the first two fingers."""
    pads = skinned(bone_poses(arm, np.eye(4), angles_rad), arm.pads, PAD_WEIGHTS)
    return np.stack([pads[0], pads[1:3].mean(axis=0)])


def preshape(arm: Arm, approach: Approach) -> tuple[np.ndarray, np.ndarray]:
    """A (4, 4) object_from_hand and hinge angles, with the thumb and fingers just clear on either side."""
    if approach.targets is not None:
        return _on_targets(arm, approach, approach.targets)
    families = {"side": _WRAP, "end": _CLAW, "pinch": _PINCH}
    wide, closed = _CLAMP if approach.flat else families[approach.style]
    shares = np.linspace(0, 1, 5)
    openings_m = [np.linalg.norm(np.diff(_jaws(arm, closed + share * (wide - closed)), axis=0)) for share in shares]
    share = np.interp(approach.width_m + 2 * BALL_RADIUS_M + _CLEARANCE_M, openings_m, shares)
    angles_rad = closed + share * (wide - closed)

    thumb, fingers = _jaws(arm, angles_rad)
    # The knuckles, which run along x, stay parallel to the container's side.
    closing = normalized((fingers - thumb) * (0, 1, 1))
    reach = np.cross(closing, (1, 0, 0))
    in_hand = np.stack([closing, reach, np.cross(closing, reach)], axis=1)
    in_object = np.stack([approach.closing, approach.reach, np.cross(approach.closing, approach.reach)], axis=1)
    rotation = in_object @ in_hand.T
    return pose_matrix(rotation, approach.centre - rotation @ (thumb + fingers) / 2), angles_rad


def _on_targets(arm: Arm, approach: Approach, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turned as the approach says, with the first two fingers at their places."""
    angles_rad = _POSED[approach.style]
    chains = arm.joints[1:].reshape(5, 4, 3)
    places = chains[:, 1:3].mean(axis=1) if approach.hooked else arm.pads
    weights = np.eye(len(BONES))[DIGIT_BONES[:, 1]] if approach.hooked else PAD_WEIGHTS
    fingers = skinned(bone_poses(arm, np.eye(4), angles_rad), places, weights)[1:3].mean(axis=0)
    rotation = np.stack([np.cross(approach.reach, approach.closing), approach.reach, approach.closing], axis=1)
    return pose_matrix(rotation, targets[1:3].mean(axis=0) - rotation @ fingers), angles_rad
