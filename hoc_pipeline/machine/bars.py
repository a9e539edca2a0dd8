"""The progress bar for work that takes minutes or hours."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

_LOG_INTERVAL_SECONDS = 30
_open_bars: list[tqdm] = []


@contextmanager
def long_bar(title: str, unit: str, done: int, total: int, shown: bool = True) -> Iterator[tqdm]:
    """Unlike the bars of short work, it also shows in a log file, though seldom."""
    bar = tqdm(
        desc=title,
        unit=unit,
        initial=done,
        total=total,
        smoothing=0.02,
        mininterval=0.2 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS,
        maxinterval=_LOG_INTERVAL_SECONDS,
        disable=not shown,
    )
    _open_bars.append(bar)
    try:
        with bar:
            yield bar
    finally:
        _open_bars.pop()


def progress_in_words() -> str | None:
    """How far this process's long work has come, if it is doing any. Another thread may ask."""
    return next(
        (f"{bar.desc}: {bar.n:,} of {bar.total:,} {bar.unit}s" for bar in _open_bars[::-1] if not bar.disable), None
    )
