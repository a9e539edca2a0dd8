"""Colour and depth that were taken together, found by their times."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

C = TypeVar("C")
D = TypeVar("D")

# Free-running streams at 30 Hz are up to 17 ms apart, and TUM's own tool allows 20. The next frame is 33 ms off.
MAX_GAP_S = 0.02
NO_PAIRS = "no colour frame has depth from the same moment. Record both streams on one clock."


def paired(
    colors: Iterable[tuple[float, C]], depths: Iterable[tuple[float, D]], max_gap_s: float = MAX_GAP_S
) -> Iterator[tuple[float, C, D | None]]:
    """Each colour with the depth nearest in time, or None if none is near. Both come as (seconds, item), in order."""
    waiting = iter(depths)
    current, following = next(waiting, None), next(waiting, None)
    for time_s, color in colors:
        while current and following and abs(following[0] - time_s) <= abs(current[0] - time_s):
            current, following = following, next(waiting, None)
        yield time_s, color, current[1] if current and abs(current[0] - time_s) <= max_gap_s else None
