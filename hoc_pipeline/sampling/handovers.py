"""A person reaches for the main container, lifts it, carries it, offers it and puts it down.

The holder of an ordinary frame is the posture in which it is carried. The other key postures are solved from that one.
Poses are in the level frame unless their names say otherwise.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.pose import (
    box_corners,
    invert_pose,
    normalized,
    pose_matrix,
    rotation_about,
    transform_points,
)
from hoc_pipeline.geometry.trigonometry import arctan2
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.people.builds import Build, load_builds
from hoc_pipeline.people.hand_shapes import bone_from_hand, free_hand, hand_points
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES, SIDES, Side, angles_of
from hoc_pipeline.sampling import stations
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bulk import ARMS, arm_of, balls_named, clear_of_itself, without_clothes
from hoc_pipeline.sampling.draft import Draft
from hoc_pipeline.sampling.free_arms import NEAREST_ARM_M
from hoc_pipeline.sampling.grip import Grip
from hoc_pipeline.sampling.limbs import clamp_to_limits
from hoc_pipeline.sampling.movement import Movement
from hoc_pipeline.sampling.postures import Postures
from hoc_pipeline.sampling.proposals import softmax_sample
from hoc_pipeline.sampling.reaching import EXACT_M, LEVER_M, arm_joints, solve_ik
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.stations import Manner
from hoc_pipeline.sampling.visibility import visibility_of

OPEN_HAND = "reaching"
_UP = np.array([0, 0, 1.0])
_TRIES = 16  # of spots, and of places in the air
_SPOTS_SEEN = 1500
_NEAREST_SPOTS = 0.12  # the share of them, nearest to the hand, that are tried
_FARTHEST_SPOT_M = 0.4  # from where it is carried
_LIFT_M, _RETREAT_M = 0.06, 0.11
_WITHDRAWN = (0.15, 0.3)  # of the way to the shoulder, where the hand begins and ends
_WANDER_M = 0.15  # of a container that is never put down
_NEAR_ENOUGH_M, _LOOSELY = 0.01, 0.3  # in the air: how far a place may be missed, and how much tilt counts
_TOUCH_M = 0.0005  # what rests on the surface may sink this far into it
_TESTED_PER_S = 12  # postures along the way
_SHORTEST_MOVE_S, _S_PER_M = 0.3, (1.1, 2.0)  # a move takes the first, and the second for each metre of it
_CLOSING_S, _PAUSE_S, _GONE_S = 0.2, (0.5, 0.7), (0.6, 0.8)
_ARRIVING_CLOSED = 0.4  # how far the hand has closed when the wrist stops
_LEANING_M = 0.07  # a free wrist that is this near the table rests on it
_KNUCKLES = [5, 9, 13, 17]
_TRUNK_EASE = {"waist": 0.3, "chest": 0.4}


@dataclass(frozen=True, eq=False)
class Handover:
    holder: "Holder"
    movement: Movement
    closed: np.ndarray  # (K,) at each key: 0 for an open hand, and 1 for the grasp
    ends: np.ndarray  # (2, 4, 4) level_from_grasp, before and after
    held_s: tuple[float, float]
    pause_s: tuple[float, float]  # while it is offered, or is out of the image

    def level_from_grasp(self, postures: Postures, times_s: np.ndarray) -> np.ndarray:
        poses = self.holder.in_hand(postures.bones)
        poses[times_s <= self.held_s[0]], poses[times_s >= self.held_s[1]] = self.ends
        return poses

    @cached_property
    def collision_samples(self) -> tuple[Postures, np.ndarray, np.ndarray]:
        """All along the way: the postures, their (K, 4, 4) level_from_grasp, and (K,) how far the hand has closed."""
        times_s = np.arange(0, self.movement.times_s[-1], 1 / _TESTED_PER_S)
        postures = self.movement.at(times_s)
        return postures, self.level_from_grasp(postures, times_s), self.movement.interpolate(self.closed, times_s)


@dataclass(frozen=True, eq=False)
class Holder:
    standing: StandingRoom
    grip: Grip
    draft: Draft  # in which they carry the container
    manner: Manner

    @property
    def person(self) -> Person:
        (person,) = self.draft.people
        assert isinstance(person, Person)
        return person

    @property
    def free_side(self) -> Side:
        return SIDES[1 - SIDES.index(self.grip.side)]

    @cached_property
    def carrying(self) -> Postures:
        person, level_from_camera = self.person, self.standing.room.level_from_camera
        build, foot, hand = load_builds()[person.build], BONES["right_foot"], BONES[f"{self.grip.side}_hand"]
        floor_m = (level_from_camera @ person.bones[foot])[2, 3] - build.joints[foot, 2]
        angles = person.angles.copy()
        if self.grip.grasp.arm is not None:
            angles[hand] = clamp_to_limits(angles_of(_open_hand_turn(self.grip, build)), hand)
        from_body = level_from_camera @ person.camera_from_body
        return Postures(person.build, from_body[None], angles[None], np.array([floor_m]), person.seat_m)

    def in_hand(self, bones: np.ndarray) -> np.ndarray:
        """(..., 4, 4) level_from_grasp for (..., bones, 4, 4) poses."""
        forearm, hand = (bones[..., BONES[f"{self.grip.side}_{name}"], :3, :] for name in ("forearm", "hand"))
        return pose_matrix(forearm[..., :3], hand[..., 3]) @ invert_pose(self.grip.grasp_from_wrist)

    def camera_from_object(self, level_from_grasp: np.ndarray) -> np.ndarray:
        turn = pose_matrix(rotation_about(2, self.draft.main.turn_rad), np.zeros(3))
        return self.standing.room.camera_from_level @ level_from_grasp @ turn

    def shows(self, camera_from_object: np.ndarray) -> bool:
        return visibility_of(self.standing.room, self.grip.container, camera_from_object).enough

    def reaching_to(self, start: Postures, centres_m: np.ndarray, upright: float = 1) -> tuple[Postures, np.ndarray]:
        """With the grasp's centre at (K, 3) places, at any heading, and the (K,) misses. `upright` weighs its tilt."""

        def residuals(bones: np.ndarray) -> np.ndarray:
            poses = self.in_hand(bones)
            return np.concatenate([poses[..., :3, 3] - centres_m, upright * LEVER_M * poses[..., :2, 2]], axis=-1)

        ease = arm_joints(self.grip.side) | {f"{self.grip.side}_collar": 0.4} | _TRUNK_EASE
        return solve_ik(start[np.resize(np.arange(len(start)), len(centres_m))], ease, residuals)

    def hand_points_m(self, postures: Postures, closed: np.ndarray) -> np.ndarray:
        """(K, N, 3): the hand's, as it is when it holds or when it is open."""
        side, gripping = self.grip.side, transform_points(self.in_hand(postures.bones), self.grip.hand_points_m)
        opened = np.resize(hand_points(postures.build, side, OPEN_HAND), gripping.shape[1:])
        opened = transform_points(postures.bones[:, BONES[f"{side}_hand"]], opened)
        return np.where(closed[:, None, None] < _ARRIVING_CLOSED, opened, gripping)

    def has_room(self, postures: Postures, level_from_grasp: np.ndarray, closed: np.ndarray) -> np.ndarray:
        """(K,) bool: whether the person and the container are clear of the photo, and of the person."""
        standing, side, shape, balls = self.standing, self.grip.side, self.grip.container, postures.balls
        room, poses = standing.room, self.camera_from_object(level_from_grasp)
        hand_m = transform_points(room.camera_from_level, self.hand_points_m(postures, closed))
        arms, others = balls.only(ARMS & ~balls_named("hand")), ~arm_of(side) | balls_named(f"{side}_upper_arm")
        lowest_m = (room.surface.normal @ poses[:, :3, :3] @ shape.hull.T).min(axis=1) + level_from_grasp[:, 2, 3]
        fits = np.minimum(lowest_m, room.surface.height_of(hand_m).min(axis=1)) > -_TOUCH_M
        fits &= room.clear_of_clutter(np.concatenate([hand_m, transform_points(poses, shape.points)], axis=1))
        free_m = hand_points(postures.build, self.free_side, self.person.hands[SIDES.index(self.free_side)])[::4]
        limbs = without_clothes(arms) + Balls.around(free_m, 0).moved(
            postures.bones[:, BONES[f"{self.free_side}_hand"]]
        )
        fits &= standing.clear_of_table(limbs) & standing.clear_of_things(limbs)
        fits &= standing.depth_in_view_m(arms).min(axis=1) > NEAREST_ARM_M
        fits &= clear_of_itself(balls, arm_of(side), ~arm_of(side))
        fits &= without_clothes(balls.only(others)).clear_of_box(room.level_from_camera @ poses, shape.size)
        fits &= (
            without_clothes(balls.only(others)).moved(room.camera_from_level).clear_of(Balls.around(hand_m[:, ::4], 0))
        )
        return np.asarray(fits & stations.has_room_for(standing, postures, ~ARMS, self.manner))

    def holding_at(self, centres_m: np.ndarray, within_m: float, upright: float = 1) -> Postures:
        """For those of the (K, 3) places that can be reached so nearly, and have room."""
        if not len(centres_m):
            return self.carrying[np.zeros(0, int)]
        postures, misses_m = self.reaching_to(self.carrying, centres_m, upright)
        postures = postures[misses_m < within_m]
        if not len(postures):
            return postures
        return postures[self.has_room(postures, self.in_hand(postures.bones), np.ones(len(postures)))]


class _Key(NamedTuple):
    angles: np.ndarray  # (bones, 3)
    closed: float = 1
    wait_s: float = 0  # since the last key, if the arm has stayed still


def plan_handover(holder: Holder, from_table: bool, leaves: bool, rng: np.random.Generator) -> Handover | None:
    """None if the photo has no room for one. With `leaves`, it is offered to someone outside the image."""
    ends = _resting(holder, rng) if from_table else _in_the_air(holder, rng)
    if ends is None or (offering := _offering(holder, leaves, rng)) is None:
        return None
    before, after = _at_the_table(holder, ends, rng) if from_table else ([_Key(it)] for it in ends.angles)
    (carry,), (offer,), pause_s = (
        holder.carrying.angles,
        offering.angles,
        rng.uniform(*(_GONE_S if leaves else _PAUSE_S)),
    )
    script = [*before, _Key(carry), _Key(offer), _Key(offer, wait_s=pause_s), *after]
    angles, closed, waits_s = (np.array(column, float) for column in zip(*script, strict=True))
    keys = replace(holder.carrying[[0] * len(script)], angles=angles)
    centres_m = holder.in_hand(keys.bones)[:, :3, 3]
    pace = rng.uniform(*_S_PER_M) * (1 if from_table else 2)  # with fewer moves, each has longer
    moves_s = _SHORTEST_MOVE_S + pace * np.linalg.norm(np.diff(centres_m, axis=0), axis=1)
    times_s = np.r_[0, np.cumsum(np.where(waits_s[1:] > 0, waits_s[1:], moves_s))]

    free = holder.free_side
    free_hand_pose = holder.carrying.bones[0, BONES[f"{free}_hand"]]
    keys = stations.with_gaze(holder.standing, keys, centres_m, rng)
    movement = Movement(times_s, keys, (free, free_hand_pose) if abs(free_hand_pose[2, 3]) < _LEANING_M else None)
    held_s, poses = times_s[closed == 1], holder.in_hand(ends.bones)
    found = Handover(
        holder,
        movement,
        closed,
        ends=_snapped(holder, poses) if from_table else poses,
        held_s=(held_s[0], held_s[-1]),
        pause_s=(times_s[len(before) + 1], times_s[len(before) + 2]),
    )
    return found if holder.has_room(*found.collision_samples).all() else None


def _at_the_table(holder: Holder, resting: Postures, rng: np.random.Generator) -> tuple[list[_Key], list[_Key]]:
    """The keys of reaching, closing and lifting at the first posture, and of their reverse at the second."""
    rests = holder.in_hand(resting.bones)
    places_m, retreats_m = (
        rests[:, :3, 3],
        _RETREAT_M * rests[:, :3, :3] @ _retreat_direction(holder.grip, resting.build),
    )
    to_shoulder_m = (resting.joints_m[:, BONES[f"{holder.grip.side}_upper_arm"]] - places_m) * (1, 1, 0)
    above = holder.reaching_to(resting, places_m + _LIFT_M * _UP)[0].angles
    near = holder.reaching_to(resting, places_m + retreats_m)[0].angles
    idle = holder.reaching_to(resting, places_m + retreats_m + rng.uniform(*_WITHDRAWN) * to_shoulder_m, 0.2)[0].angles
    (take, put), half = resting.angles, _ARRIVING_CLOSED
    return (
        [_Key(idle[0], 0), _Key(near[0], 0), _Key(take, half), _Key(take, 1, _CLOSING_S), _Key(above[0])],
        [_Key(above[1]), _Key(put), _Key(put, half, _CLOSING_S), _Key(near[1], 0), _Key(idle[1], 0)],
    )


def _in_the_air(holder: Holder, rng: np.random.Generator) -> Postures | None:
    """Two postures in which the container is held in full view."""
    carried_m = holder.in_hand(holder.carrying.bones)[0, :3, 3]
    postures = holder.holding_at(carried_m + rng.normal(0, _WANDER_M, (_TRIES, 3)), _NEAR_ENOUGH_M, _LOOSELY)
    return _far_apart(holder, postures, np.ones(len(postures), bool))


def _far_apart(holder: Holder, postures: Postures, allowed: np.ndarray) -> Postures | None:
    """The first that is allowed and has the container in view, and the farthest such from it."""
    poses = holder.camera_from_object(holder.in_hand(postures.bones))
    fits = [index for index in np.flatnonzero(allowed) if holder.shows(poses[index])]
    if len(fits) < 2:
        return None
    return postures[[fits[0], fits[np.linalg.norm(poses[fits, :3, 3] - poses[fits[0], :3, 3], axis=1).argmax()]]]


def _resting(holder: Holder, rng: np.random.Generator) -> Postures | None:
    """Two postures in which the container stands in full view: where it is taken from, and where it is put."""
    room, shape = holder.standing.room, holder.grip.container
    spots_m = transform_points(room.level_from_camera, room.draw_spots(rng, _SPOTS_SEEN, nearer=True))
    spots_m[:, 2] = -shape.hull[:, 2].min()
    distances_m = np.linalg.norm(spots_m - holder.in_hand(holder.carrying.bones)[0, :3, 3], axis=1)
    near = distances_m < min(_FARTHEST_SPOT_M, np.quantile(distances_m, _NEAREST_SPOTS) + 0.1)
    if not len(postures := holder.holding_at(spots_m[near][:_TRIES], EXACT_M)):
        return None
    poses = holder.camera_from_object(holder.in_hand(postures.bones))
    return _far_apart(holder, postures, room.supports(transform_points(poses, shape.points)))


def _offering(holder: Holder, leaves: bool, rng: np.random.Generator) -> Postures | None:
    """Held out towards the camera, or else wholly outside the image."""
    room, shape = holder.standing.room, holder.grip.container
    carried_m = holder.in_hand(holder.carrying.bones)[0, :3, 3]
    to_camera = normalized((room.level_from_camera[:3, 3] - carried_m) * (1, 1, 0))
    if leaves:
        centres_m = carried_m + rng.normal((0, 0, 0.1), (0.3, 0.3, 0.15), (20 * _TRIES, 3))
        centres_m = centres_m[np.argsort(np.linalg.norm(centres_m - carried_m, axis=1))]
        corners_m = transform_points(room.camera_from_level, centres_m[:, None] + box_corners(1.2 * shape.size))
        centres_m = centres_m[~room.pixels_of(corners_m)[1].any(axis=1) & (centres_m[:, 2] > shape.size[2])][:_TRIES]
    else:
        centres_m = carried_m + rng.uniform(0, 0.3, (_TRIES, 1)) * to_camera + rng.normal(0.08 * _UP, 0.07, (_TRIES, 3))
    if not len(postures := holder.holding_at(centres_m, _NEAR_ENOUGH_M, _LOOSELY)):
        return None
    grasps = holder.in_hand(postures.bones)
    poses = holder.camera_from_object(grasps)
    if leaves:
        fits = ~room.pixels_of(transform_points(poses, shape.points))[1].any(axis=1)
    else:
        fits = np.array([holder.shows(pose) for pose in poses])
    chosen = softmax_sample(fits, 20 * (grasps[:, :3, 3] @ to_camera), 1, rng)
    return postures[chosen] if len(chosen) else None


def _snapped(holder: Holder, rests: np.ndarray) -> np.ndarray:
    """The (2, 4, 4) poses without the tenth of a millimetre that the solver leaves."""
    rests = pose_matrix(rotation_about(2, arctan2(rests[:, 1, 0], rests[:, 0, 0])), rests[:, :3, 3])
    rests[:, 2, 3] = -holder.grip.container.hull[:, 2].min()
    return rests


def _open_hand_turn(grip: Grip, build: Build) -> np.ndarray:
    """(3, 3) forearm_from_hand that lays an open hand's knuckles on the grasp's."""
    joints_m = PosedArm(build.arm, free_hand(build.arm, OPEN_HAND).poses).joints[_KNUCKLES]
    gripping_m = transform_points(invert_pose(grip.grasp_from_wrist), grip.grasp.joints[_KNUCKLES])
    opened_m = transform_points(bone_from_hand(build.arm, grip.side), joints_m)
    return np.asarray(Rotation.align_vectors(gripping_m, opened_m)[0].as_matrix())


@lru_cache(maxsize=12)
def _retreat_direction(grip: Grip, build: Build) -> np.ndarray:
    """(3,) in the grasp's frame: the way in which the open hand leaves the container's hull soonest, and rises."""
    ways = normalized(np.random.default_rng(0).normal(size=(120, 3)))
    grasp_from_hand = grip.grasp_from_wrist @ pose_matrix(_open_hand_turn(grip, build), np.zeros(3))
    points_m = transform_points(grasp_from_hand, hand_points(build, grip.side, OPEN_HAND))
    tried = ways[ways[:, 2] > 0.25]
    moved_m = points_m + _RETREAT_M * np.linspace(0.15, 1, 4)[:, None, None, None] * tried[:, None]
    sunk_m = np.maximum(((grip.container.hull @ ways.T).max(axis=0) - moved_m @ ways.T).min(axis=-1), 0)
    return np.asarray(tried[(sunk_m.sum(axis=(0, 2)) + 0.02 * tried @ grip.grasp.forearm).argmin()])
