"""Puts whole people into a scene: whoever holds the main container, and others who stand by."""

from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.geometry.pose import invert_pose, rotation_about, transform_points
from hoc_pipeline.people.builds import builds_for
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES, SIDES, Side
from hoc_pipeline.sampling import proposals, stations
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bulk import ARMS, arm_of, clear_of_itself, flesh_of, named
from hoc_pipeline.sampling.draft import POINT_RADIUS_M, Draft
from hoc_pipeline.sampling.free_arms import with_gesture
from hoc_pipeline.sampling.grip import Grip
from hoc_pipeline.sampling.postures import Postures, holding_postures, idle_postures
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.stations import TRIES, Manner

SEATED_SHARE = 0.35
WEARER_SHARE = 0.2
_POSTURES = 14
# A holder is tried in these manners in turn, and then again with another tilt.
_MANNERS: tuple[Manner, ...] = ("on_floor", "on_floor", "on_floor", "arm_only", "arm_only", "wearer")
_TILTS_TRIED = 12
_BYSTANDER_MANNERS: tuple[Manner, ...] = ("on_floor", "arm_only")
_BYSTANDER_DISTANCES_M = (0.35, 2.2)  # from a point in view
_BYSTANDER_TURN_RAD = 0.7  # how far they face away from it
_FINISHED = 3  # of the tries that pass, before new ones are drawn
_EDGE_WORTH = 2.0  # a try is e to this times less likely with its container at the image's edge than in the middle


def held_by_a_person(standing: StandingRoom, grip: Grip, max_height_m: float, rng: np.random.Generator) -> Draft | None:
    """A scene's beginning: the main container, in the hand of someone who is solved to it."""
    first: tuple[Manner, ...] = ("wearer",) * 2 if rng.random() < WEARER_SHARE else ()
    for _ in range(_TILTS_TRIED):
        tilt_rad = proposals.held_tilt_rad(rng)
        for manner in first + _MANNERS:
            if (draft := _holder(standing, grip, tilt_rad, max_height_m, manner, rng)) is not None:
                return draft
    return None


def add_bystander(standing: StandingRoom, draft: Draft, rng: np.random.Generator) -> None:
    """Someone who holds no container and of whom something shows, if the photo has room."""
    room = standing.room
    container_m = (room.level_from_camera @ draft.placed[0][1].camera_from_object)[:3, 3]
    for manner in _BYSTANDER_MANNERS:
        postures = idle_postures(int(rng.choice(builds_for(None))), rng.random() < SEATED_SHARE, _POSTURES, rng)
        if not len(postures):
            continue
        picks, headings = rng.integers(len(postures), size=TRIES), rng.uniform(0, 2 * np.pi, TRIES)
        near_m, far_m = _BYSTANDER_DISTANCES_M
        distances_m = near_m + (far_m - near_m) * rng.random((TRIES, 1)) ** 2 * (1 if manner == "on_floor" else 0.15)
        origins_m = transform_points(room.level_from_camera, room.draw_in_air(rng, TRIES))
        origins_m -= distances_m * rotation_about(2, headings + rng.normal(0, _BYSTANDER_TURN_RAD, TRIES))[..., 1]
        origins_m[:, 2] = rng.uniform(*standing.floor_range_m, TRIES)
        poses = stations.stationed(standing, headings, origins_m, manner)
        chosen = stations.likeliest(standing, postures, picks, poses, -distances_m[:, 0], manner, rng)
        if not len(chosen):
            continue
        tries = stations.looking(standing, postures[picks[chosen]].moved(poses[chosen]), container_m, rng)
        fits = stations.fitting(standing, tries, ~ARMS, manner)
        fits &= draft.leaves_room_for(
            (tries.balls.only(~ARMS) + stations.stool_of(tries)).moved(room.camera_from_level)
        )
        for index in np.flatnonzero(fits)[:_FINISHED]:
            arrival = _with_arms(standing, draft, tries[[index]], None, None, rng)
            if arrival and standing.shows(transform_points(room.level_from_camera, arrival.balls.centres_m)).any():
                arrival.join(standing, draft, manner, rng)
                return


def _holder(
    standing: StandingRoom, grip: Grip, tilt_rad: float, max_height_m: float, manner: Manner, rng: np.random.Generator
) -> Draft | None:
    room, side, turn_rad = standing.room, grip.side, float(proposals.turns_in_hand(grip.grasp, rng)[0])
    build, seated = int(rng.choice(builds_for(grip.grasp.arm))), rng.random() < SEATED_SHARE
    postures = holding_postures(build, seated, side, grip.grasp_from_wrist, tilt_rad, _POSTURES, rng)
    posed, holding = ~ARMS | arm_of(side), named(f"{side}_forearm", f"{side}_hand")

    def grasp_poses(postures: Postures) -> np.ndarray:
        wrists = postures.bones[:, BONES[f"{side}_forearm"]].copy()
        wrists[:, :3, 3] = postures.joints_m[:, BONES[f"{side}_hand"]]
        return wrists @ invert_pose(grip.grasp_from_wrist)

    ground_from_grasp, rest = grasp_poses(postures), postures.balls.only(posed & ~holding)
    free = clear_of_itself(postures.balls, arm_of(side), posed)
    free &= rest.clear_of_box(ground_from_grasp, grip.container.size)
    free &= flesh_of(rest).clear_of(Balls.around(grip.hand_points_m, 0).moved(ground_from_grasp))
    if not free.any():
        return None

    picks = rng.choice(np.flatnonzero(free), TRIES)
    poses = _stations(standing, postures, picks, ground_from_grasp[picks, :3, 3], max_height_m, manner, rng)
    centres_m = transform_points(poses, ground_from_grasp[picks, None, :3, 3])[:, 0]
    off_centre = _off_centre(standing, centres_m, grip.container.size)
    lift_m = centres_m[:, 2] - grip.container.size[2] / 2
    near = np.flatnonzero(
        (off_centre < 1) & (centres_m[:, 2] > grip.container.size.min() / 2) & (lift_m < max_height_m)
    )
    chosen = near[
        stations.likeliest(
            standing, postures, picks[near], poses[near], -_EDGE_WORTH * off_centre[near] ** 2, manner, rng
        )
    ]
    if not len(chosen):
        return None

    camera_from_grasp = room.camera_from_level @ poses[chosen] @ ground_from_grasp[picks[chosen]]
    tries = stations.looking(standing, postures[picks[chosen]].moved(poses[chosen]), centres_m[chosen], rng)
    fits = stations.fitting(standing, tries, posed & ~named("hand"), manner)
    turns = np.full(fits.sum(), turn_rad)
    fits[fits] = grip.clear_of_photo(room, camera_from_grasp[fits], turns, grip.hand_points_m)
    for index in np.flatnonzero(fits)[:_FINISHED]:
        draft = grip.begun(room, camera_from_grasp[index], turn_rad)
        hand = Balls.around(grip.hand_points_m, POINT_RADIUS_M / 2).moved(camera_from_grasp[index])
        if draft.sight.enough and (arrival := _with_arms(standing, draft, tries[[index]], side, hand, rng)):
            arrival.join(standing, draft, manner, rng)
            return draft
    return None


def _stations(
    standing: StandingRoom,
    postures: Postures,
    picks: np.ndarray,
    containers_m: np.ndarray,
    max_height_m: float,
    manner: Manner,
    rng: np.random.Generator,
) -> np.ndarray:
    """(K, 4, 4) level_from_ground that would bring each posture's container somewhere into view."""
    if manner == "wearer":
        return stations.behind_camera(standing, postures, picks, rng)
    targets_m = transform_points(standing.room.level_from_camera, standing.room.draw_in_air(rng, len(picks)))
    targets_m[:, 2] = np.minimum(targets_m[:, 2], rng.uniform(0.5, 1, len(picks)) * max_height_m)
    headings = rng.uniform(0, 2 * np.pi, len(picks))
    origins_m = targets_m - np.einsum("kij,kj->ki", rotation_about(2, headings), containers_m)
    return stations.stationed(standing, headings, origins_m, manner)


def _off_centre(standing: StandingRoom, centres_m: np.ndarray, size: np.ndarray) -> np.ndarray:
    """(K,) from 0 for a container in the middle of the image to 1 at its edge, and more if outside or hidden."""
    camera = standing.room.camera
    in_camera = transform_points(standing.room.camera_from_level, centres_m)
    depths_m = np.maximum(in_camera[:, 2:], 1e-3)
    half_px = np.array([camera.width, camera.height]) / 2
    offsets_px = np.abs(camera.project(np.hstack([in_camera[:, :2], depths_m])) - half_px)
    reach_px = 0.35 * np.linalg.norm(size) * camera.fx / depths_m
    return np.where(standing.shows(centres_m), ((offsets_px + reach_px) / half_px).max(axis=1), np.inf)


@dataclass(frozen=True, eq=False)
class _Arrival:
    posture: Postures  # just one
    hands: dict[Side, str]
    balls: Balls  # in the camera frame: all but a holding forearm and hand, which the grasp's own mesh stands for
    holding: Balls

    def join(self, standing: StandingRoom, draft: Draft, manner: Manner, rng: np.random.Generator) -> None:
        posture = self.posture
        draft.people.append(
            Person(
                posture.build_index,
                int(rng.integers(2**63)),
                standing.room.camera_from_level @ posture.from_body[0],
                posture.angles[0],
                (self.hands.get("left", "relaxed"), self.hands.get("right", "relaxed")),
                wearer=manner == "wearer",
                seat_m=posture.seat_m,
            )
        )
        draft.aloft += self.balls + self.holding
        draft.sight = draft.sight.past_balls(self.balls)


def _with_arms(
    standing: StandingRoom,
    draft: Draft,
    posture: Postures,
    holds: Side | None,
    grip: Balls | None,
    rng: np.random.Generator,
) -> _Arrival | None:
    """None if a free arm can do nothing, or if the person would hide the main container."""
    camera_from_level = standing.room.camera_from_level
    settled = ~ARMS if holds is None else ~ARMS | arm_of(holds)
    holding = named(f"{holds}_forearm", f"{holds}_hand")
    body = posture.balls[0].moved(camera_from_level)
    balls = body.only(settled & ~holding) + stations.stool_of(posture)[0].moved(camera_from_level)
    hands: dict[Side, str] = {}
    for side in (side for side in SIDES[:: rng.choice((1, -1))] if side != holds):
        if not (sight := draft.sight.past_balls(balls)).enough:
            return None
        found = with_gesture(standing, replace(draft, sight=sight), posture, side, settled, grip, rng)
        if found is None:
            return None
        posture, hands[side], balls, settled = found.posture, found.hand, balls + found.balls, settled | arm_of(side)
    return _Arrival(posture, hands, balls, body.only(holding) if grip is None else body.only(holding) + grip)
