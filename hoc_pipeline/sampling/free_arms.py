"""Gives an arm that holds no container the first gesture that its joints allow and the scene has room for."""

from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.people.hand_shapes import hand_points
from hoc_pipeline.people.skeleton import BONES, Side, rotations_of
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bulk import arm_of, clear_of_itself, flesh_of, named
from hoc_pipeline.sampling.draft import POINT_RADIUS_M, Draft
from hoc_pipeline.sampling.gestures import Aim, FreeArm, gestures_in_turn, in_lap, on_container
from hoc_pipeline.sampling.limbs import ELBOW, angles_between, bent_limb, held_to_limits, within_limits
from hoc_pipeline.sampling.postures import Postures, for_side
from hoc_pipeline.sampling.standing_room import StandingRoom

NEAREST_ARM_M = 0.18  # to the lens, in view
_EVERY = 3  # of a hand's points, for all but contact


@dataclass(frozen=True, eq=False)
class Gesturing:
    posture: Postures  # just one
    hand: str
    balls: Balls  # the arm's, in the camera frame


def with_gesture(
    standing: StandingRoom,
    draft: Draft,
    posture: Postures,
    side: Side,
    settled: np.ndarray,
    grip: Balls | None,
    rng: np.random.Generator,
) -> Gesturing | None:
    """`settled` marks the body's balls that are posed already. `grip` is around the other hand, if that holds.

    The draft does not have this person yet.
    """
    room, (container, placed) = standing.room, draft.placed[0]
    arm = FreeArm(room, posture, side, container, room.level_from_camera @ placed.camera_from_object, rng)
    for gesture in gestures_in_turn(grip is not None, posture.seat_m is not None, rng):
        aim = gesture(arm)
        tries = _solved(arm, aim)
        if not len(tries):
            continue
        limb = tries.balls.only(arm_of(side) & ~named("hand"))
        points_m = hand_points(posture.build, side, aim.hand)[::_EVERY]
        hands = Balls.around(points_m, POINT_RADIUS_M).moved(tries.bones[:, BONES[f"{side}_hand"]])
        whole = (limb + hands).moved(room.camera_from_level)

        fits = clear_of_itself(tries.balls, arm_of(side), settled & ~(named("thigh") & (gesture is in_lap)))
        fits &= standing.clear_of_table(flesh_of(limb) + Balls.around(hands.centres_m, 0))
        fits &= standing.depth_in_view_m(limb + hands).min(axis=1) > NEAREST_ARM_M
        fits &= draft.leaves_room_for(
            flesh_of(limb).moved(room.camera_from_level) if gesture is on_container else whole
        )
        if grip is not None:
            fits &= whole.clear_of(grip)
        for index in np.flatnonzero(fits):
            if standing.clear_of_things((limb + hands)[index]) and draft.sight.past_balls(whole[index]).enough:
                return Gesturing(tries[[index]], aim.hand, whole[index])
    return None


def _solved(arm: FreeArm, aim: Aim) -> Postures:
    """The tries that are within the joints' limits."""
    collar, upper, forearm, hand = (BONES[f"{arm.side}_{name}"] for name in ("collar", "upper_arm", "forearm", "hand"))
    reach_m, count = aim.wrists_m - arm.joint_m("upper_arm"), len(aim.wrists_m)
    tries = arm.posture[[0] * count]
    angles = tries.angles.copy()
    poles = normalized(arm.facing(arm.rng.normal(aim.elbow, 0.2, (count, 3))))
    uppers, angles[:, forearm] = bent_limb(reach_m, poles, arm.lengths_m, ELBOW)
    angles[:, upper] = angles_between(arm.posture.bones[0, collar, :3, :3], uppers)
    if aim.hands is None:
        angles[:, forearm, 2] = for_side(arm.rng.uniform(0, 0.6, (count, 3)), arm.side)[:, 2]
    else:
        # The forearm twists before the wrist swings, which is a swing and a twist in reverse.
        wrist = -angles_between(aim.hands, uppers @ rotations_of(angles[:, forearm]))
        angles[:, forearm, 2], angles[:, hand, :2] = wrist[:, 2], wrist[:, :2]
    if not aim.touches:
        angles[:, [forearm, hand]] = held_to_limits(angles[:, [forearm, hand]], [forearm, hand])
    return replace(tries, angles=angles)[
        within_limits(angles) & (np.linalg.norm(reach_m, axis=1) < arm.lengths_m.sum())
    ]
