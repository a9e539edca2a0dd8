"""Work that was replaced, dropped or interrupted. It is kept by fingerprint, so that undoing an edit brings it back.

.hoc/kept/<fingerprint>/output[.stamp]     a finished output
.hoc/kept/<fingerprint>.unfinished/        a stage's scratch folder, such as a training's checkpoint
.hoc/kept/<fingerprint>.failed             why the last try failed
"""

import os
from pathlib import Path

from hoc_pipeline.planning.plan import Unit
from hoc_pipeline.storage.files import read_text, remove, replacing, visible_entries, write_text
from hoc_pipeline.storage.stamps import Stamp, damaged_files, link_output, read_stamp
from hoc_pipeline.storage.workspace import Workspace


class KeptWork:
    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.state / "kept"
        self._last_edit, self._force = self.folder / ".last_edit", self.folder / ".force"
        self._generations = list(workspace.kept_generations().values())

    def find(self, unit: Unit, fingerprint: str) -> tuple[Path, Stamp] | None:
        """Here, or in a kept generation."""
        for path in (self.folder / fingerprint / "output", *(each.path(*unit.key) for each in self._generations)):
            stamp = read_stamp(path)
            same = stamp is not None and stamp.fingerprint == fingerprint and unit.stage.accepts(stamp.version)
            if stamp and same and not damaged_files(path, stamp.files):
                return path, stamp
        return None

    def scratch(self, unit: Unit, fingerprint: str) -> Path:
        return self.folder / f"{fingerprint}-{unit.stage.version}.unfinished"

    def failure(self, fingerprint: str) -> Path:
        return self.folder / f"{fingerprint}.failed"

    def keep(self, output: Path, name: str) -> None:
        """Hard-links it, and leaves the output in place. `find` sees it only if `name` is its fingerprint."""
        with replacing(self.folder / name) as entry:
            entry.mkdir()
            link_output(output, entry / "output")

    def forget(self, path: Path) -> None:
        """For what `find` gave, once it is back in place. Deleting the output then means making it again."""
        if path.is_relative_to(self.folder):
            remove(path.parent)

    def note_edit(self, signature: str) -> None:
        """Given a signature of the params and inputs. All that is kept after they last changed outlasts the budget."""
        _since_when(self._last_edit, signature)

    def note_force(self, signature: str) -> int:
        """Given a signature of the outputs to force, the time in ns at which forcing them began."""
        return _since_when(self._force, signature)

    def end_force(self) -> None:
        remove(self._force)

    def prune(self, gigabytes: float) -> int:
        """Deletes the oldest until the rest fit. Returns how many went."""
        entries = sorted((entry.stat().st_mtime, _bytes(entry), entry) for entry in visible_entries(self.folder))
        excess, count = sum(size for _, size, _ in entries) - gigabytes * 1e9, 0
        for kept_at, size, entry in entries:
            if excess > 0 and kept_at < self._last_edit.stat().st_mtime:
                remove(entry)
                excess, count = excess - size, count + 1
        return count


def _since_when(marker: Path, text: str) -> int:
    """Has the file hold this text, and returns the time in ns since when it has."""
    if not marker.exists() or read_text(marker) != text:
        write_text(marker, text)
    return marker.stat().st_mtime_ns


def _bytes(entry: Path) -> int:
    """What deleting it would free. A file that is linked from elsewhere too frees nothing."""
    files = (Path(folder, name).stat() for folder, _, names in os.walk(entry) for name in names)
    return sum(file.st_size for file in files if file.st_nlink == 1)
