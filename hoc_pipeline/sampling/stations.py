"""Where in the photo a person could be: many cheap tries, of which the best few are tested in full."""

from dataclasses import replace
from typing import Literal

import numpy as np

from hoc_pipeline.geometry.pose import normalized, pose_matrix, rotation_about, transform_points
from hoc_pipeline.geometry.trigonometry import arcsin, arctan2
from hoc_pipeline.people.skeleton import BONES
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bulk import ARMS
from hoc_pipeline.sampling.free_arms import NEAREST_ARM_M
from hoc_pipeline.sampling.limbs import clamp_to_limits, rotation_through
from hoc_pipeline.sampling.postures import SPINE, Postures
from hoc_pipeline.sampling.proposals import heading_of, softmax_sample
from hoc_pipeline.sampling.standing_room import StandingRoom

# on_floor: any part may show. arm_only: only arms show, so the floor may be anywhere. wearer: the same, from behind
# the camera.
Manner = Literal["on_floor", "arm_only", "wearer"]

WEARER_SHARE = 0.2
TRIES = 700
_TESTED = 14
_OFF_TABLE_M = 0.13  # the pelvis's least distance from the table's edge
_NEAREST_TRUNK_M = 0.55  # to the lens, in view; any nearer and it is all that the image shows
# About the neck's joint. Capsules miss the collar, the shoulders' tops, hair and hats, which must not be on the lens. A
# wearer has no head drawn.
_COLLAR_M, _BUST_M = 0.12, 0.3
_SHOWN_WORTH = 1.3  # a try is e to this times likelier for each of the pelvis, the chest and the head that shows
_LEAN_COST = 4.0  # and this much less likely for each metre that the head is out over the hips
_LANDMARKS = [BONES["pelvis"], BONES["chest"], BONES["head"]]
# The eyes from a camera on the head or the chest, as the wearer faces.
_WEARER_EYES_M = (-0.1, -0.22, 0.0), (0.1, -0.03, 0.28)
_WEARER_TURN_RAD = 0.35
_GAZES = (0.55, 0.3, 0.15)  # at the container, at the camera, ahead
_NECK = [BONES["neck"], BONES["head"]]
_HIGHEST_SEATED_TABLE_M = 0.78  # at a higher one, a stool of ours would leave only the head above it
_STOOL_RADIUS_M = 0.21


def body_placements(
    standing: StandingRoom, postures: Postures, headings_rad: np.ndarray, origins_m: np.ndarray, manner: Manner
) -> np.ndarray:
    """(K, 4, 4) level_from_ground: each turn and (K, 3) shift, but on the floor if the manner asks for that."""
    if manner == "on_floor":
        lowest_m, highest_m = standing.floor_range_m
        if postures.seat_m is not None:
            lowest_m = min(max(lowest_m, -_HIGHEST_SEATED_TABLE_M), highest_m)
        origins_m = np.column_stack([origins_m[:, :2], np.clip(origins_m[:, 2], lowest_m, highest_m)])
    return pose_matrix(rotation_about(2, headings_rad), origins_m)


def behind_camera(
    standing: StandingRoom, postures: Postures, picks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(K, 4, 4) level_from_ground that put the picked postures' eyes by the camera, facing as it does."""
    level_from_camera = standing.room.level_from_camera
    ahead = heading_of(level_from_camera[:3, 2] - 0.3 * level_from_camera[:3, 1])  # looking down, the image's top is
    turns = rotation_about(2, ahead - np.pi / 2 + rng.normal(0, _WEARER_TURN_RAD, len(picks)))
    eyes_m = transform_points(postures.bones[:, BONES["head"]], postures.build.eyes[None])[picks, 0]
    offsets_m = rng.uniform(*_WEARER_EYES_M, (len(picks), 3)) - eyes_m
    return pose_matrix(turns, level_from_camera[:3, 3] + np.einsum("kij,kj->ki", turns, offsets_m))


def sample_candidates(
    standing: StandingRoom,
    postures: Postures,
    picks: np.ndarray,
    level_from_ground: np.ndarray,
    scores: np.ndarray,
    manner: Manner,
    rng: np.random.Generator,
) -> np.ndarray:
    """The indices of the tries that are worth a full test, judged by three points of each trunk.

    A score of -inf rules a try out.
    """
    left = np.flatnonzero(np.isfinite(scores))
    picks, level_from_ground, scores = picks[left], level_from_ground[left], scores[left]
    landmarks_m = transform_points(level_from_ground, postures.joints_m[:, _LANDMARKS][picks])
    shown = standing.shows(landmarks_m)
    allowed = ~standing.inside_things(landmarks_m).any(axis=1)
    if not _on_the_surface(standing, manner):
        allowed &= standing.beyond_table_m(landmarks_m[:, 0]) > _OFF_TABLE_M
    scores = scores - _LEAN_COST * np.linalg.norm((landmarks_m[:, 2] - landmarks_m[:, 0])[:, :2], axis=1)
    if not _body_may_be_visible(standing, manner):
        return left[softmax_sample(allowed & ~shown.any(axis=1), scores, _TESTED, rng)]
    to_camera = normalized(-landmarks_m[:, 0, :2])
    facing_camera = (level_from_ground[:, :2, 1] * to_camera).sum(axis=1)
    worth = _SHOWN_WORTH * np.minimum(1 + 2 * facing_camera, 1)  # a back that fills the image is worth less than none
    return left[softmax_sample(allowed, scores + worth * shown.sum(axis=1) + facing_camera, _TESTED, rng)]


def with_gaze(
    standing: StandingRoom, postures: Postures, containers_m: np.ndarray, rng: np.random.Generator
) -> Postures:
    """With the head turned towards the (K, 3) containers, the camera or nothing, as far as it goes."""
    chests = rotation_through(postures.from_body[:, :3, :3], postures.angles, SPINE)
    necks_m = transform_points(postures.from_body, postures.build.joints[_NECK[:1]])[:, 0]
    targets_m = (containers_m, standing.room.level_from_camera[:3, 3], necks_m + chests[..., 1])
    gazes = normalized(np.einsum("kij,ki->kj", chests, targets_m[rng.choice(len(_GAZES), p=_GAZES)] - necks_m))
    turns = np.column_stack([arcsin(gazes[:, 2]), np.zeros(len(gazes)), -arctan2(gazes[:, 0], gazes[:, 1])])
    angles = postures.angles.copy()
    # The eyes do the last fifth.
    angles[:, _NECK] = clamp_to_limits(0.4 * turns[:, None] + rng.normal(0, 0.06, (len(turns), 2, 3)), _NECK)
    return replace(postures, angles=angles)


def stool_of(postures: Postures) -> Balls:
    """Around the stool under each; no balls for someone who stands."""
    rises_m = np.zeros(0) if postures.seat_m is None else np.array([_STOOL_RADIUS_M, postures.seat_m / 2])
    return Balls.around(_floor_points(postures, [BONES["pelvis"]]) + np.outer(rises_m, (0, 0, 1)), _STOOL_RADIUS_M)


def has_room_for(standing: StandingRoom, postures: Postures, posed: np.ndarray, manner: Manner) -> np.ndarray:
    """(K,) bool: whether the photo has room for the `posed` balls of each."""
    balls, depths_m = postures.balls, standing.depth_in_view_m(postures.balls)
    fits = depths_m[:, posed & ARMS].min(axis=1, initial=np.inf) > NEAREST_ARM_M
    neck = Balls(postures.joints_m[:, [BONES["neck"]]], np.array([_COLLAR_M if manner == "wearer" else _BUST_M]))
    fits &= standing.depth_in_view_m(neck)[:, 0] > 0
    if _body_may_be_visible(standing, manner):
        fits &= depths_m[:, ~ARMS].min(axis=1) > _NEAREST_TRUNK_M
        soles = [BONES["left_foot"], BONES["right_foot"]] + [BONES["pelvis"]] * (postures.seat_m is not None)
        fits &= standing.supports_feet(_floor_points(postures, soles))
    else:
        fits &= np.isinf(depths_m[:, ~ARMS]).all(axis=1) & np.isinf(standing.depth_in_view_m(stool_of(postures))).all(1)
    if not _on_the_surface(standing, manner):
        fits &= standing.clear_of_table(balls.only(posed))
    fits[fits] = standing.clear_of_things((balls.only(posed) + stool_of(postures))[fits])
    return np.asarray(fits)


def _body_may_be_visible(standing: StandingRoom, manner: Manner) -> bool:
    """Whether more than arms may be in view."""
    return manner == "on_floor" and standing.may_show_trunks


def _on_the_surface(standing: StandingRoom, manner: Manner) -> bool:
    """Where it is the floor, there is no table to keep out of."""
    return manner == "on_floor" and standing.floor_m == 0


def _floor_points(postures: Postures, bones: list[int]) -> np.ndarray:
    """(K, N, 3) on the floor, under these bones' joints."""
    points_m = postures.joints_m[:, bones]
    points_m[..., 2] = postures.floor_m[:, None]
    return points_m
