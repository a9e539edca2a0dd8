"""A person whose place is found: their free arms are posed, and they join the scene."""

from dataclasses import replace

import numpy as np

from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import SIDES, Side
from hoc_pipeline.sampling.balls import NO_BALLS, Balls
from hoc_pipeline.sampling.bulk import ARMS, arm_of, named
from hoc_pipeline.sampling.draft import Draft
from hoc_pipeline.sampling.free_arms import with_gesture
from hoc_pipeline.sampling.postures import Postures
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.stations import Manner, stool_of

_MAIN_KEEPS = 0.6  # of what showed of the main container before this person came


def arrives(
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
    settled = ~ARMS if holds is None else ~ARMS | arm_of(holds)
    holding = named(f"{holds}_forearm", f"{holds}_hand")  # the grasp's own mesh has hidden what these would
    body = (posture.balls.only(settled & ~holding) + stool_of(posture))[0].moved(camera_from_level)
    sight, hands = draft.sight.keeping(_MAIN_KEEPS).past_balls(body), dict.fromkeys(SIDES, "relaxed")
    shown = holds is not None or standing.shows(posture.balls.only(settled).centres_m).any()
    for side in (side for side in SIDES[:: rng.choice((1, -1))] if side != holds):
        if not sight.enough:
            return False
        found = with_gesture(standing, replace(draft, sight=sight), posture, side, settled, grip, not shown, rng)
        if found is None:
            return False
        posture, hands[side], sight = found.posture, found.hand, sight.past_balls(found.balls)
        body, settled, shown = body + found.balls, settled | arm_of(side), True

    pose, seed = camera_from_level @ posture.from_body[0], int(rng.integers(2**63))
    both = hands["left"], hands["right"]
    draft.people.append(
        Person(posture.build_index, seed, pose, posture.angles[0], both, manner == "wearer", posture.seat_m)
    )
    draft.around_people += body + posture.balls.only(holding)[0].moved(camera_from_level) + grip
    draft.sight = sight
    return True
