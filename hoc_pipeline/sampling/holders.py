"""The person who holds the main container: solved to its grasp, then given a place from which it is in view."""

import numpy as np

from hoc_pipeline.geometry.pose import box_corners, invert_pose, rotation_about, transform_points
from hoc_pipeline.people.builds import builds_for
from hoc_pipeline.people.skeleton import BONES
from hoc_pipeline.sampling import proposals, stations
from hoc_pipeline.sampling.arrivals import add_person
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bulk import ARMS, arm_of, balls_named, clear_of_itself, without_clothes
from hoc_pipeline.sampling.draft import POINT_RADIUS_M, Draft
from hoc_pipeline.sampling.grip import Grip
from hoc_pipeline.sampling.postures import POSTURES, SEATED_SHARE, Postures, holding_postures
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.stations import TRIES, WEARER_SHARE, Manner

# These are tried in turn, and then again with another tilt.
_MANNERS: tuple[Manner, ...] = ("on_floor", "on_floor", "arm_only", "wearer", "arm_only")
_TILTS_TRIED = 12
_FINISHED = 3  # of the tries that pass, before new ones are drawn
_CORE = np.array([0.7, 0.7, 0.9])  # of its box: if that is in view and above the surface, a container nearly is
# A try is e to this times less likely with its container at the image's edge than in the middle, for each metre that
# it is beyond the table, and at these distances from the camera.
_EDGE_COST, _OFF_TABLE_COST = 3.0, 3.0
_DISTANCES_M, _DISTANCE_COSTS = (0.2, 0.55, 1.0, 4.0), (4.0, 0.0, 0.0, 4.5)


def held_by_a_person(standing: StandingRoom, grip: Grip, max_height_m: float, rng: np.random.Generator) -> Draft | None:
    """A scene's beginning, or None if the photo has no room for one."""
    first: tuple[Manner, ...] = ("wearer",) if rng.random() < WEARER_SHARE else ()
    for _ in range(_TILTS_TRIED):
        tilt_rad = proposals.held_tilt_rad(rng)
        for manner in first + _MANNERS:
            if (draft := holder_in_manner(standing, grip, tilt_rad, max_height_m, manner, rng)) is not None:
                return draft
    return None


def holder_in_manner(
    standing: StandingRoom, grip: Grip, tilt_rad: float, max_height_m: float, manner: Manner, rng: np.random.Generator
) -> Draft | None:
    room, turn_rad = standing.room, float(proposals.turns_in_hand(grip.grasp, rng)[0])
    postures, ground_from_grasp, free = _postures(grip, tilt_rad, rng)
    if not free.any():
        return None
    picks = rng.choice(np.flatnonzero(free), TRIES)
    poses = _stations(standing, postures, picks, ground_from_grasp[picks, :3, 3], max_height_m, manner, rng)
    level_from_grasp = poses @ ground_from_grasp[picks]
    scores = _scores(standing, level_from_grasp, grip.container.size, max_height_m)
    chosen = stations.sample_candidates(standing, postures, picks, poses, scores, manner, rng)
    if not len(chosen):
        return None

    camera_from_grasp = room.camera_from_level @ level_from_grasp[chosen]
    tries = stations.with_gaze(
        standing, postures[picks[chosen]].moved(poses[chosen]), level_from_grasp[chosen, :3, 3], rng
    )
    fits = stations.has_room_for(standing, tries, (~ARMS | arm_of(grip.side)) & ~balls_named("hand"), manner)
    fits[fits] = grip.clear_of_photo(room, camera_from_grasp[fits], np.full(fits.sum(), turn_rad), grip.hand_points_m)
    for index in np.flatnonzero(fits)[:_FINISHED]:
        draft = grip.new_draft(room, camera_from_grasp[index], turn_rad)
        hand = Balls.around(grip.hand_points_m, POINT_RADIUS_M / 2).moved(camera_from_grasp[index])
        if draft.visibility.enough and add_person(standing, draft, tries[[index]], manner, rng, grip.side, hand):
            return draft
    return None


def _postures(grip: Grip, tilt_rad: float, rng: np.random.Generator) -> tuple[Postures, np.ndarray, np.ndarray]:
    """With their (K, 4, 4) ground_from_grasp, and (K,) whether the arm and the container are clear of the body."""
    side, build = grip.side, int(rng.choice(builds_for(grip.grasp.arm)))
    seated = rng.random() < SEATED_SHARE
    postures = holding_postures(build, seated, side, grip.grasp_from_wrist, tilt_rad, POSTURES, rng)
    wrists = postures.bones[:, BONES[f"{side}_forearm"]].copy()
    wrists[:, :3, 3] = postures.joints_m[:, BONES[f"{side}_hand"]]
    ground_from_grasp = wrists @ invert_pose(grip.grasp_from_wrist)

    rest = postures.balls.only(~ARMS | balls_named(f"{side}_upper_arm"))
    free = clear_of_itself(postures.balls, arm_of(side), ~ARMS)
    free &= rest.clear_of_box(ground_from_grasp, grip.container.size)
    free &= without_clothes(rest).clear_of(Balls.around(grip.hand_points_m[::4], 0).moved(ground_from_grasp))
    return postures, ground_from_grasp, free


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
    return stations.body_placements(standing, postures, headings, origins_m, manner)


def _scores(standing: StandingRoom, level_from_grasp: np.ndarray, size: np.ndarray, max_height_m: float) -> np.ndarray:
    """(K,) for containers at these poses; -inf for one that is plainly out of view, too low, too high or too far."""
    room, scores = standing.room, np.full(len(level_from_grasp), -np.inf)
    centres_m = level_from_grasp[:, :3, 3]
    distances_m = np.linalg.norm(centres_m - room.level_from_camera[:3, 3], axis=1)
    in_range = (centres_m[:, 2] < max_height_m + size[2] / 2) & (distances_m <= room.max_distance_m)
    left = np.flatnonzero(in_range & standing.shows(centres_m))

    corners_m = transform_points(level_from_grasp[left], box_corners(size * _CORE))
    (rows, columns), in_view = room.pixels_of(transform_points(room.camera_from_level, corners_m))
    to_edge = np.maximum(np.abs(2 * rows / room.camera.height - 1), np.abs(2 * columns / room.camera.width - 1))
    costs = _EDGE_COST * to_edge.max(axis=1) ** 2 + np.interp(distances_m[left], _DISTANCES_M, _DISTANCE_COSTS)
    costs += _OFF_TABLE_COST * np.maximum(standing.beyond_table_m(centres_m[left]), 0)
    scores[left] = np.where((in_view & (corners_m[..., 2] > 0)).all(axis=1), -costs, -np.inf)
    return scores
