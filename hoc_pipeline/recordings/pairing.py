"""Colour and depth that were taken together, found by their times."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

C = TypeVar("C")
D = TypeVar("D")

# Streams that run free are up to half a frame apart, and the next frame is a whole one off. TUM's tool allows 20 ms.
_SHARE_OF_PERIOD = 0.6
MAX_GAP_S = (0.02, 0.1)
NO_PAIRS = "no colour frame has depth from the same moment. Record both streams on one clock."


def paired(colors: Iterable[tuple[float, C]], depths: Iterable[tuple[float, D]]) -> Iterator[tuple[float, C, D]]:
    """Each colour that has depth near it in time, with the nearest. Both come as (seconds, item), in order."""
    waiting, period_s = iter(depths), math.inf
    current, following = next(waiting, None), next(waiting, None)
    for time_s, color in colors:
        while current and following:
            period_s = min(period_s, following[0] - current[0] or math.inf)
            if abs(following[0] - time_s) > abs(current[0] - time_s):
                break
            current, following = following, next(waiting, None)
        if current and abs(current[0] - time_s) <= min(max(_SHARE_OF_PERIOD * period_s, MAX_GAP_S[0]), MAX_GAP_S[1]):
            yield time_s, color, current[1]
