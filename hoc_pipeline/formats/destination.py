"""The folder that an export goes to, and its record of which files are the export's own.

Files are written in named parts, each with a stamp, as a build's outputs are. Here the stamp is written before the
files, so that every file of ours is on one however a run ends. A part is done when none of its files is damaged.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.formats.contents import json_file
from hoc_pipeline.storage.files import S, read_json, require_format, validated, visible_entries, write_json
from hoc_pipeline.storage.stamps import Stamp, damaged_files, read_stamp, stamp_path, write_stamp

FORMAT_VERSION = 2
_STATE = ".hoc-export"


class _Owner(BaseModel):
    format: int
    export: str
    version: str | None = None  # in format 1, the fingerprint of every part


class _Records(BaseModel):
    records: list[Any]
    files: dict[str, int] = {}  # in format 1, which had no stamps: sizes by path


@dataclass(frozen=True)
class Destination:
    folder: Path
    fingerprint: str  # of all that is exported

    @contextmanager
    def claimed(self, export_format: str) -> Iterator[bool]:
        """Holds the folder for one export. Yields whether parts with another fingerprint had to be removed."""
        owner_file, parts = self.folder / _STATE / "export.json", self.folder / _STATE / "parts"
        if not owner_file.is_file() and visible_entries(self.folder):
            raise HocError(f"{self.folder}: is in use, and not by an export of hoc. Choose a new or empty folder.")
        parts.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / _STATE / "lock").acquire(blocking=False)
        except Timeout:
            raise HocError(f"{self.folder}: another export is writing here. Wait for it to end.") from None
        with lock:
            wanted = _Owner(format=FORMAT_VERSION, export=export_format)
            owner = _read(_Owner, owner_file) if owner_file.is_file() else wanted
            require_format(owner_file, owner.format, FORMAT_VERSION)
            if owner.export != export_format:
                raise HocError(f"{self.folder}: holds a {owner.export} export. Choose another folder.")
            for path in parts.glob("*.json") if owner.format == 1 else ():
                sizes = _read(_Records, path).files | {_records_file(path.stem): path.stat().st_size}
                write_stamp(path, Stamp(owner.version or "", {}, {name: (size, "") for name, size in sizes.items()}))
            write_json(owner_file, wanted.model_dump(exclude_none=True))
            yield self._remove_stale(path.name.removesuffix(".json.stamp") for path in sorted(parts.glob("*.stamp")))

    def is_done(self, part: str) -> bool:
        stamp = self._stamp(part)
        return stamp is not None and not damaged_files(self.folder, stamp.files)

    def records(self, part: str) -> list[Any]:
        return _read(_Records, self.folder / _records_file(part)).records

    def write(self, part: str, files: Mapping[str, bytes], records: list[Any]) -> None:
        """`files` are by path within the folder; `records` are JSON data to keep with them."""
        files = {**files, _records_file(part): json_file({"records": records})}
        earlier = stamp.files if (stamp := self._stamp(part)) else {}
        for name in files:
            if name not in earlier and os.path.lexists(self.folder / name):
                raise HocError(f"{self.folder / name}: is in the way, and hoc did not write it. Move it elsewhere.")
        self._remove(earlier)
        described = {name: (len(content), hashlib.sha256(content).hexdigest()) for name, content in files.items()}
        write_stamp(self.folder / _records_file(part), Stamp(self.fingerprint, {}, described))
        for folder in {(self.folder / name).parent for name in files}:
            folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (self.folder / name).write_bytes(content)

    def _stamp(self, part: str) -> Stamp | None:
        records = self.folder / _records_file(part)
        if (stamp := read_stamp(records)) is None and stamp_path(records).exists():
            raise _damaged(stamp_path(records))
        return stamp

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise HocError(f"{self.folder / _STATE}: damaged, as it lists {name}. Export to a new folder.")
            (self.folder / name).unlink(missing_ok=True)

    def _remove_stale(self, parts: Iterable[str]) -> bool:
        """Also removes the folders that this leaves empty. Returns whether any part was stale."""
        stale = {
            part: stamp for part in parts if (stamp := self._stamp(part)) and stamp.fingerprint != self.fingerprint
        }
        for part, stamp in stale.items():
            self._remove(stamp.files)
            for folder in {(self.folder / name).parent for name in stamp.files}:
                with suppress(OSError):  # not empty yet
                    os.removedirs(folder)
            stamp_path(self.folder / _records_file(part)).unlink()
        return bool(stale)


def _records_file(part: str) -> str:
    return f"{_STATE}/parts/{part}.json"


def _read(model: type[S], path: Path) -> S:
    try:
        return validated(model, read_json(path), path)
    except HocError:
        raise _damaged(path) from None


def _damaged(path: Path) -> HocError:
    return HocError(f"{path}: damaged, so hoc cannot tell which files it wrote. Export to a new folder.")
