"""People who hold no container."""

import itertools

import numpy as np

from hoc_pipeline.geometry.pose import rotation_about, transform_points
from hoc_pipeline.people.builds import builds_for
from hoc_pipeline.people.person import Person
from hoc_pipeline.sampling import stations
from hoc_pipeline.sampling.arrivals import add_person
from hoc_pipeline.sampling.bulk import ARMS
from hoc_pipeline.sampling.draft import Draft
from hoc_pipeline.sampling.postures import POSTURES, SEATED_SHARE, Postures, idle_postures
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.stations import TRIES, WEARER_SHARE, Manner

# The chance that a first and a second one are tried.
AT_TABLE, BESIDE_HOLDER = (0.75, 0.2), (0.25,)
_DISTANCES_M = {"on_floor": (0.3, 2.2), "arm_only": (0.3, 0.55)}  # from a point in view
_TURN_RAD = 0.7  # how far they face away from it
_DISTANCE_COST = 1.5  # a try is e to this times less likely for each metre from that point, or from the table
_PERSONAL_SPACE_M = 0.7  # between two pelvises
_FINISHED = 2  # of the tries that pass


def add_bystanders(standing: StandingRoom, draft: Draft, rng: np.random.Generator) -> None:
    """Only where the photo has room for someone of whom something shows."""
    for chance in BESIDE_HOLDER if draft.people else AT_TABLE:
        wears = not draft.people and rng.random() < WEARER_SHARE
        if rng.random() < chance and not _try_bystander(standing, draft, "wearer" if wears else "on_floor", rng):
            _try_bystander(standing, draft, "arm_only", rng)


def _try_bystander(standing: StandingRoom, draft: Draft, manner: Manner, rng: np.random.Generator) -> bool:
    room = standing.room
    postures = idle_postures(int(rng.choice(builds_for(None))), rng.random() < SEATED_SHARE, POSTURES, rng)
    if not len(postures):
        return False
    picks = rng.integers(len(postures), size=TRIES)
    poses, scores = _stations(standing, postures, picks, manner, rng)
    for other in (person for person in draft.people if isinstance(person, Person)):
        apart_m = np.linalg.norm(poses[:, :2, 3] - (room.level_from_camera @ other.bones[0])[:2, 3], axis=1)
        scores[apart_m < _PERSONAL_SPACE_M] = -np.inf
    chosen = stations.sample_candidates(standing, postures, picks, poses, scores, manner, rng)

    container_m = (room.level_from_camera @ draft.main.camera_from_object)[:3, 3]
    tries = stations.with_gaze(standing, postures[picks[chosen]].moved(poses[chosen]), container_m, rng)
    bodies = (tries.balls.only(~ARMS) + stations.stool_of(tries)).moved(room.camera_from_level)
    in_photo = np.flatnonzero(stations.has_room_for(standing, tries, ~ARMS, manner))
    fits = (index for index in in_photo if draft.leaves_room_for(bodies[index]))
    return any(add_person(standing, draft, tries[[index]], manner, rng) for index in itertools.islice(fits, _FINISHED))


def _stations(
    standing: StandingRoom, postures: Postures, picks: np.ndarray, manner: Manner, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(K, 4, 4) level_from_ground, each facing some point in view, and (K,) scores that favour the nearer."""
    if manner == "wearer":
        return stations.behind_camera(standing, postures, picks, rng), np.zeros(len(picks))
    headings, distances_m = rng.uniform(0, 2 * np.pi, len(picks)), rng.uniform(*_DISTANCES_M[manner], len(picks))
    origins_m = transform_points(standing.room.level_from_camera, standing.room.draw_in_air(rng, len(picks)))
    origins_m -= distances_m[:, None] * rotation_about(2, headings + rng.normal(0, _TURN_RAD, len(picks)))[..., 1]
    origins_m[:, 2] = rng.uniform(*standing.floor_range_m, len(picks))
    costs = _DISTANCE_COST * (distances_m + np.maximum(standing.beyond_table_m(origins_m), 0))
    return stations.body_placements(standing, postures, headings, origins_m, manner), -costs
