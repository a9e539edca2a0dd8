"""Gives an arm that holds no container the first gesture that its joints allow and the scene has room for."""

from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.people.hand_shapes import hand_points
from hoc_pipeline.people.skeleton import BONES, Side, rotations_of
from hoc_pipeline.sampling.balls import NO_BALLS, Balls
from hoc_pipeline.sampling.bulk import arm_of, balls_named, clear_of_itself, without_clothes
from hoc_pipeline.sampling.draft import POINT_RADIUS_M, Draft
from hoc_pipeline.sampling.gestures import Aim, FreeArm, gestures_in_turn, in_lap, on_container, on_table
from hoc_pipeline.sampling.limbs import ELBOW, angles_between, bent_limb, clamp_to_limits, within_limits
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
    fixed: np.ndarray,
    grip: Balls,
    must_show: bool,
    rng: np.random.Generator,
) -> Gesturing | None:
    """`fixed` marks the body's balls that are posed already. `grip` is around the other hand, if that holds.

    The draft does not have this person yet.
    """
    room, level_from_container = standing.room, standing.room.level_from_camera @ draft.main.camera_from_object
    arm = FreeArm(room, posture, side, draft.placed[0][0], level_from_container, rng)
    for gesture in gestures_in_turn(grip is not NO_BALLS, posture.seat_m is not None, rng):
        aim = gesture(arm)
        if must_show:
            aim = aim.only(standing.shows(aim.wrists_m))
        if (tries := _solve_ik(arm, aim)) is None:
            continue
        limbs = tries.balls.only(arm_of(side) & ~balls_named("hand"))
        points_m = hand_points(posture.build, side, aim.hand)[::_EVERY]
        hands = Balls.around(points_m, POINT_RADIUS_M).moved(tries.bones[:, BONES[f"{side}_hand"]])
        avoided = fixed & ~(balls_named("thigh") & (gesture is in_lap))
        fits = clear_of_itself(tries.balls, arm_of(side), avoided)
        fits &= standing.clear_of_table(without_clothes(limbs) if gesture is on_table else limbs + hands)
        for index in np.flatnonzero(fits):
            limb, hand = limbs[index], hands[index]
            whole = (limb + hand).moved(room.camera_from_level)
            if (
                standing.depth_in_view_m(limb + hand).min() > NEAREST_ARM_M
                and hand.clear_of(without_clothes(tries.balls.only(avoided)[index]))
                and draft.leaves_room_for(
                    without_clothes(limb).moved(room.camera_from_level) if gesture is on_container else whole
                )
                and whole.clear_of(grip)
                and standing.clear_of_things(limb + hand)
                and draft.visibility.occluded_by_balls(whole).enough
            ):
                return Gesturing(tries[[index]], aim.hand, whole)
    return None


def _solve_ik(arm: FreeArm, aim: Aim) -> Postures | None:
    """The tries that are within the arm's reach and its joints' limits, if any is."""
    aim = aim.only(np.linalg.norm(aim.wrists_m - arm.joint_m("upper_arm"), axis=1) < arm.lengths_m.sum())
    if not len(aim.wrists_m):
        return None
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
        angles[:, [forearm, hand]] = clamp_to_limits(angles[:, [forearm, hand]], [forearm, hand])
    allowed = within_limits(angles)
    return replace(tries, angles=angles)[allowed] if allowed.any() else None
