"""A cheap sign that something which a user edits has changed, or is still being copied."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hoc_pipeline.storage.checksums import file_state
from hoc_pipeline.storage.stamps import digest


def signature(*places: Path) -> str:
    """Of files and whole folders. Hidden files count too: rsync and browsers copy under such names."""
    entries = []
    for path in sorted(_files(places)):
        with suppress(OSError):
            entries.append((str(path), file_state(path)))
    return digest(entries)


def _files(places: Iterable[Path]) -> Iterable[Path]:
    for place in places:
        if not place.is_dir():
            yield place
        for folder, _, names in os.walk(place, followlinks=True):
            yield from (Path(folder, name) for name in names)
