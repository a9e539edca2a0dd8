"""Which sighting is of which track. Costs are negative log likelihoods, roughly."""

import math
from collections.abc import Sequence

import numpy as np

from hoc_pipeline.models.tracking.track import Observation, Track

_SPREAD_DIAGONALS, _WANDER_M_S = 0.25, 0.3  # how far from where it is expected a container tends to be
_IN_PLACE_DIAGONALS = 0.5
_SIZE_SPREAD, _COLOR_SPREAD = 0.2, 30.0  # in log diagonal, and in 8-bit levels
_OTHER_CATEGORY_COST = 1.0
_MAX_CUE_COST = 3.0  # glass gives wrong depth, a hand hides size and shade changes colour, so none decides alone
_JUST_SEEN_S = 0.21  # two frames, at ten a second
_MAX_COST = 8.0  # from this cost on, it is likelier to be another one


def matches(
    tracks: Sequence[Track], observations: Sequence[Observation], time_s: float, min_confidence: float
) -> dict[Observation, Track]:
    """One to one, the likeliest pair first. What is under `min_confidence` must be where a track expects it."""
    pairs = [(_cost(track, seen, time_s, min_confidence), track, seen) for track in tracks for seen in observations]
    matched: dict[Observation, Track] = {}
    for cost, track, seen in sorted(pairs, key=lambda pair: pair[0]):
        if cost < _MAX_COST and seen not in matched and track not in matched.values():
            matched[seen] = track
    return matched


def _cost(track: Track, seen: Observation, time_s: float, min_confidence: float) -> float:
    """The longer a track has been hidden, the less its place says, and the more it must look the same."""
    diagonal_m = seen.diagonal_m if seen.is_measured and track.is_measured else track.diagonal_m
    centre, least_m = seen.centre_at(diagonal_m), _SPREAD_DIAGONALS * track.diagonal_m
    spread_m = least_m + _WANDER_M_S * (time_s - track.seen_s)
    miss_m = track.motion.at(time_s) - centre
    along_m = abs(float(miss_m @ centre)) / math.sqrt(centre @ centre)  # the line of sight
    across_m = math.sqrt(max(miss_m @ miss_m - along_m**2, 0))
    is_in_line = across_m < _IN_PLACE_DIAGONALS * track.diagonal_m
    if is_in_line and _may_have_wrong_depth(track, seen, time_s):
        along_m = min(along_m, spread_m * math.sqrt(2 * _MAX_CUE_COST))
    elif seen.prediction.confidence < min_confidence and not (is_in_line and along_m < track.diagonal_m):
        return math.inf
    cues = (
        (math.log(diagonal_m / track.diagonal_m) / _SIZE_SPREAD) ** 2,
        float(np.mean((seen.color - track.color.value) ** 2)) / _COLOR_SPREAD**2,
    )
    return (
        (across_m**2 + along_m**2) / spread_m**2 / 2
        + 2 * math.log(spread_m / least_m)
        + sum(min(cue / 2, _MAX_CUE_COST) for cue in cues)
        + _OTHER_CATEGORY_COST * (seen.prediction.category != track.category.winner)
    )


def _may_have_wrong_depth(track: Track, seen: Observation, time_s: float) -> bool:
    """Wrong depth leaves a container as large in the picture as it just was. A hand in front of it is seldom that."""
    if time_s - track.seen_s > _JUST_SEEN_S:
        return False
    distance_ratio = np.linalg.norm(seen.centre_at(track.diagonal_m)) / np.linalg.norm(track.motion.value)
    return abs(math.log(distance_ratio)) < _SIZE_SPREAD
