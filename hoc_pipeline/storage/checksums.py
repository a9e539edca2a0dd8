"""Checksums of the user's files, remembered so that a plan need not read gigabytes again."""

import time
from contextlib import suppress
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import read_json, write_json
from hoc_pipeline.storage.stamps import checksum

# A file can change twice within one tick of its file system's clock, which on FAT is this long.
_TICK_NS = 2_000_000_000


def file_state(path: Path) -> list[int]:
    """Differs after any write, even one that sets the modification time back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


class Checksums:
    def __init__(self, store: Path) -> None:
        self._store = store
        self._stored: dict[str, list] = {}
        with suppress(HocError):
            self._stored = read_json(store)
        self._seen: dict[str, list] = {}

    def of(self, path: Path) -> str:
        state = file_state(path)
        known_state, known = self._seen.get(str(path)) or self._stored.get(str(path)) or [None, ""]
        if known_state != state:
            known = checksum(path)
        if time.time_ns() - state[2] > _TICK_NS:
            self._seen[str(path)] = [state, known]
        return known

    def save(self) -> None:
        if self._seen.keys() - self._stored.keys() or any(
            self._stored[name] != new for name, new in self._seen.items()
        ):
            with suppress(OSError):  # a workspace that is only read can still be planned
                write_json(self._store, self._seen)
