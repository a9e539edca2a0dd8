"""The folder that an export goes to, and its record of which files are the export's own.

Files are written in named parts. A part's receipt is stored before its files, so every file of ours is on a receipt
however a run ends, and a part is done when its files have the sizes on the receipt.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import S, read_json, require_format, validated, visible_entries, write_json, write_text

FORMAT_VERSION = 1
_RECORDS = ".hoc-export"


class _Owner(BaseModel):
    format: int
    export: str
    version: str | None


class _Receipt(BaseModel):
    files: dict[str, int]  # sizes by path
    records: list[Any]


@dataclass(frozen=True)
class Destination:
    folder: Path

    @contextmanager
    def claimed(self, export_format: str, version: str) -> Iterator[bool]:
        """Holds the folder for one export. Yields whether files of another `version` had to be cleared out."""
        owner_file = self.folder / _RECORDS / "export.json"
        if not owner_file.is_file() and visible_entries(self.folder):
            raise HocError(f"{self.folder}: is in use, and not by an export of hoc. Choose a new or empty folder.")
        self._receipts.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / _RECORDS / "lock").acquire(blocking=False)
        except Timeout:
            raise HocError(f"{self.folder}: another export is writing here. Wait for it to end.") from None
        with lock:
            wanted = _Owner(format=FORMAT_VERSION, export=export_format, version=version)
            owner = _read(_Owner, owner_file) if owner_file.is_file() else wanted
            require_format(owner_file, owner.format, FORMAT_VERSION)
            if owner.export != export_format:
                raise HocError(f"{self.folder}: holds a {owner.export} export. Choose another folder.")
            if owner != wanted:
                write_json(owner_file, wanted.model_dump() | {"version": None})  # from here on it is neither version
                self._clear()
            write_json(owner_file, wanted.model_dump())
            yield owner != wanted

    def is_done(self, part: str) -> bool:
        files = self._files_of(part)
        try:
            return files is not None and all((self.folder / n).stat().st_size == size for n, size in files.items())
        except FileNotFoundError:
            return False

    def records(self, part: str) -> list[Any]:
        return _read(_Receipt, self._receipt(part)).records

    def write(self, part: str, files: Mapping[str, bytes], records: list[Any]) -> None:
        """`files` are by path within the folder; `records` are JSON data to keep with them."""
        earlier = self._files_of(part) or {}
        for name in files:
            if name not in earlier and os.path.lexists(self.folder / name):
                raise HocError(f"{self.folder / name}: is in the way, and hoc did not write it. Move it elsewhere.")
        self._remove(earlier)
        sizes = {name: len(content) for name, content in files.items()}
        write_text(self._receipt(part), json.dumps({"files": sizes, "records": records}, separators=(",", ":")))
        for folder in {(self.folder / name).parent for name in files}:
            folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (self.folder / name).write_bytes(content)

    @property
    def _receipts(self) -> Path:
        return self.folder / _RECORDS / "parts"

    def _receipt(self, part: str) -> Path:
        return self._receipts / f"{part}.json"

    def _files_of(self, part: str) -> dict[str, int] | None:
        return _read(_Receipt, self._receipt(part)).files if self._receipt(part).is_file() else None

    def _remove(self, files: Mapping[str, int]) -> None:
        for name in files:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise HocError(f"{self._receipts}: damaged, as it lists {name}. Export to a new folder.")
            (self.folder / name).unlink(missing_ok=True)

    def _clear(self) -> None:
        """Removes the export's own files, and the folders that this leaves empty."""
        for receipt in visible_entries(self._receipts):
            files = _read(_Receipt, receipt).files
            self._remove(files)
            for folder in {(self.folder / name).parent for name in files}:
                with suppress(OSError):  # not empty yet
                    os.removedirs(folder)
            receipt.unlink()


def _read(model: type[S], path: Path) -> S:
    try:
        return validated(model, read_json(path), path)
    except HocError:
        raise HocError(f"{path}: damaged, so hoc cannot tell which files it wrote. Export to a new folder.") from None
