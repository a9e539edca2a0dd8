"""A posed body as balls, and whether it goes through itself."""

from functools import cache

import numpy as np

from hoc_pipeline.people.builds import CAPSULES, Build, capsules
from hoc_pipeline.people.skeleton import SIDES, Side
from hoc_pipeline.sampling.balls import Balls

_LONG = ("upper_arm", "forearm", "thigh", "shin", "foot")
_COUNTS = [4 if name.endswith(_LONG) else 2 for name in CAPSULES]
_CAPSULE = np.repeat(np.arange(len(CAPSULES)), _COUNTS)
_ALONG = np.concatenate([np.linspace(0, 1, count) for count in _COUNTS])
_NAMES = np.array(CAPSULES)[_CAPSULE]
# A capsule is as thick as the loosest clothes at its thickest place. Those give where a body presses on itself.
FLESH_SHARE = 0.75
_WRIST_SHARE = 0.6  # of the forearm's capsule
_SOLE_SCALE = 1.5  # a shoe is widest at the floor, where its capsule is narrowest


@cache
def balls_named(*endings: str) -> np.ndarray:
    """(S,) bool: the balls of the capsules whose names end so."""
    return np.array([name.endswith(endings) for name in _NAMES])


def arm_of(side: Side) -> np.ndarray:
    return balls_named(f"{side}_upper_arm", f"{side}_forearm", f"{side}_hand")


ARMS = arm_of("left") | arm_of("right")
_SCALES = np.select([balls_named("forearm"), balls_named("foot")], [1 - (1 - _WRIST_SHARE) * _ALONG, _SOLE_SCALE], 1)


def _pairs_to_keep_apart() -> np.ndarray:
    """The legs are posed apart, so only arms can stray."""
    pairs = np.zeros((len(_NAMES),) * 2, bool)
    at_shoulder = balls_named("upper_arm") & (_ALONG < 0.5)
    for side in SIDES:
        pairs |= np.outer(arm_of(side) & ~at_shoulder, ~arm_of(side))
    return pairs | pairs.T


_APART = _pairs_to_keep_apart()


def body_balls(build: Build, bones: np.ndarray) -> Balls:
    """For (K, bones, 4, 4) poses."""
    ends_m, radii_m = capsules(build, bones)
    first, last = ends_m[:, _CAPSULE, 0], ends_m[:, _CAPSULE, 1]
    return Balls(first + _ALONG[:, None] * (last - first), radii_m[_CAPSULE] * _SCALES)


def without_clothes(balls: Balls) -> Balls:
    return Balls(balls.centres_m, FLESH_SHARE * balls.radii_m)


def clear_of_itself(body: Balls, moved: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """(K,) bool: whether the `moved` balls, a mask, are clear of the `fixed` ones."""
    flesh = without_clothes(body)
    overlaps = flesh.only(moved).gaps_m(flesh.only(fixed)) < 0
    return np.asarray(~(overlaps & _APART[np.ix_(moved, fixed)]).any(axis=(1, 2)))
