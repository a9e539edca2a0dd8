"""A person whose place is found: their free arms are posed, and they join the scene."""

from dataclasses import replace

import numpy as np

from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import SIDES, Side
from hoc_pipeline.sampling.balls import NO_BALLS, Balls
from hoc_pipeline.sampling.bulk import ARMS, arm_of, balls_named
from hoc_pipeline.sampling.draft import Draft
from hoc_pipeline.sampling.free_arms import with_gesture
from hoc_pipeline.sampling.postures import Postures
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.stations import Manner, stool_of

_MAIN_KEEPS = 0.6  # of what showed of the main container before this person came


def add_person(
    standing: StandingRoom,
    draft: Draft,
    posture: Postures,
    manner: Manner,
    rng: np.random.Generator,
    holds: Side | None = None,
    grip: Balls = NO_BALLS,
) -> bool:
    """Adds the person, unless a free arm can do nothing, they hide the main container, or none of them shows.

    `holds` is the side whose hand has the main container, and `grip` is around that hand, in the camera frame.
    """
    camera_from_level = standing.room.camera_from_level
    fixed = ~ARMS if holds is None else ~ARMS | arm_of(holds)
    holding = balls_named(f"{holds}_forearm", f"{holds}_hand")  # the grasp's own mesh has hidden what these would
    body = (posture.balls.only(fixed & ~holding) + stool_of(posture))[0].moved(camera_from_level)
    visibility, hands = draft.visibility.requiring(_MAIN_KEEPS).occluded_by_balls(body), dict.fromkeys(SIDES, "relaxed")
    shown = holds is not None or standing.shows(posture.balls.only(fixed).centres_m).any()
    for side in (side for side in SIDES[:: rng.choice((1, -1))] if side != holds):
        if not visibility.enough:
            return False
        found = with_gesture(
            standing, replace(draft, visibility=visibility), posture, side, fixed, grip, not shown, rng
        )
        if found is None:
            return False
        posture, hands[side], visibility = found.posture, found.hand, visibility.occluded_by_balls(found.balls)
        body, fixed, shown = body + found.balls, fixed | arm_of(side), True

    pose, seed = camera_from_level @ posture.from_body[0], int(rng.integers(2**63))
    both = hands["left"], hands["right"]
    draft.people.append(
        Person(posture.build_index, seed, pose, posture.angles[0], both, manner == "wearer", posture.seat_m)
    )
    draft.around_people += body + posture.balls.only(holding)[0].moved(camera_from_level) + grip
    draft.visibility = visibility
    return True
