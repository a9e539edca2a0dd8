"""The progress bar for work that takes minutes or hours."""

import sys

from tqdm import tqdm

_LOG_INTERVAL_SECONDS = 30


def long_bar(title: str, unit: str, done: int, total: int, shown: bool = True) -> tqdm:
    """Unlike the bars of short work, it also shows in a log file, though seldom."""
    interval = 0.2 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    return tqdm(
        desc=title,
        unit=unit,
        initial=done,
        total=total,
        smoothing=0.02,
        mininterval=interval,
        maxinterval=_LOG_INTERVAL_SECONDS,
        disable=not shown,
    )
