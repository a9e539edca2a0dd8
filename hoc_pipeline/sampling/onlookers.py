"""Someone behind the camera, whose hand comes up before the lens and hides the main container."""

from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.pose import normalized, transform_points
from hoc_pipeline.people.builds import builds_for
from hoc_pipeline.people.hand_shapes import hand_points
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES, SIDES, Side
from hoc_pipeline.sampling import stations
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bulk import ARMS, arm_of, balls_named, clear_of_itself, without_clothes
from hoc_pipeline.sampling.draft import POINT_RADIUS_M
from hoc_pipeline.sampling.handovers import Handover
from hoc_pipeline.sampling.movement import Movement
from hoc_pipeline.sampling.postures import POSTURES, Postures, for_side, idle_postures
from hoc_pipeline.sampling.reaching import LEVER_M, arm_joints, solve_ik
from hoc_pipeline.sampling.visibility import visibility_of

_HAND = "cupped"  # its fingers are together
_TRIES = 24
_PALM_M = np.array([0, 0, -0.075])  # in the hand bone's frame
_COVERED_SIZE_M = 0.065  # of a palm. It is held where it looks as large as the container, within `_RANGE_M`
_RANGE_M = (0.1, 0.3)
_RAISED_RAD = np.radians([(30, -15, 20), (100, 0, 40)])  # the right upper arm and forearm, from which it is solved
_LOWERED_RAD = np.radians([(-25, -20, 0), (45, 0, 20)])
_MOVE_S, _LINGER_S = 0.55, 0.15
_MOST_SHOWN = 0.04  # of the container
_TESTED = 16  # postures along the way


@dataclass(frozen=True, eq=False)
class Onlooker:
    person: Person
    movement: Movement
    swept: Balls  # by the arm, in the camera frame


def onlooker(handover: Handover, rng: np.random.Generator) -> Onlooker | None:
    """The hand is up while the container is offered. None if it found no way to hide it."""
    holder, (start_s, end_s) = handover.holder, handover.pause_s
    room, shape, side = holder.standing.room, holder.grip.container, SIDES[rng.integers(2)]
    pose = holder.camera_from_object(holder.in_hand(handover.movement.at(np.array([start_s])).bones)[0])
    postures = idle_postures(int(rng.choice(builds_for(None))), False, POSTURES, rng)
    if not len(postures):
        return None
    picks = rng.integers(len(postures), size=_TRIES)
    lowered = postures[picks].moved(stations.behind_camera(holder.standing, postures, picks, rng))
    for each in SIDES:
        lowered = _with_arm(lowered, each, _LOWERED_RAD)

    hand, ray = BONES[f"{side}_hand"], normalized(room.level_from_camera[:3, :3] @ pose[:3, 3])
    range_m = np.clip(np.linalg.norm(pose[:3, 3]) * _COVERED_SIZE_M / np.linalg.norm(shape.size), *_RANGE_M)

    def residuals(bones: np.ndarray) -> np.ndarray:
        palms_m = bones[..., hand, :3, :3] @ _PALM_M + bones[..., hand, :3, 3] - room.level_from_camera[:3, 3]
        return np.concatenate([palms_m - range_m * ray, 0.3 * LEVER_M * np.cross(bones[..., hand, :3, 0], ray)], -1)

    raised, misses_m = solve_ik(_with_arm(lowered, side, _RAISED_RAD), arm_joints(side, "hand"), residuals)
    times_s = np.array([start_s - _MOVE_S, start_s, end_s, end_s + _MOVE_S]) + _LINGER_S * np.array([-1, -1, 1, 1])
    visibility, points_m = visibility_of(room, shape, pose), hand_points(postures.build, side, _HAND)
    for index in np.argsort(misses_m)[: _TRIES // 3]:
        angles = np.stack([lowered.angles[index], raised.angles[index]])[[0, 1, 1, 0]]
        movement = Movement(times_s, replace(lowered[[index] * 4], angles=angles))
        way = movement.at(np.linspace(times_s[0], times_s[1], _TESTED))
        arm = without_clothes(way.balls.only(arm_of(side) & ~balls_named("hand")))
        arm += Balls.around(transform_points(way.bones[:, hand], points_m), POINT_RADIUS_M)
        in_view_m = holder.standing.depth_in_view_m(way[[0]].balls)
        if (
            np.isinf(in_view_m).all()
            and len(visibility.occluded_by_balls(arm[-1].moved(room.camera_from_level)).rays)
            <= _MOST_SHOWN * len(visibility.rays)
            and clear_of_itself(way.balls, arm_of(side), ~ARMS).all()
            and (arm.centres_m[..., 2] > arm.radii_m)[np.isfinite(holder.standing.depth_in_view_m(arm))].all()
            and holder.standing.depth_in_view_m(arm).min() > _RANGE_M[0] / 3
            and holder.standing.clear_of_things(arm).all()
        ):
            swept = arm.moved(room.camera_from_level).merged()
            pose = room.camera_from_level @ lowered.from_body[index]
            person = Person(postures.build_index, int(rng.integers(2**63)), pose, angles[0], (_HAND, _HAND), True)
            return Onlooker(person, movement, swept)
    return None


def _with_arm(postures: Postures, side: Side, right_angles_rad: np.ndarray) -> Postures:
    angles = postures.angles.copy()
    angles[:, [BONES[f"{side}_upper_arm"], BONES[f"{side}_forearm"]]] = for_side(right_angles_rad, side)
    return replace(postures, angles=angles)
