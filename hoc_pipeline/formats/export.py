"""`hoc export`: a dataset in another tool's format, written in parts that workers share and a later run resumes."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import SPLITS, Split
from hoc_pipeline.dataset.reader import dataset_stamp, open_dataset
from hoc_pipeline.formats.catalogue import ExportedObject
from hoc_pipeline.formats.destination import Destination
from hoc_pipeline.formats.exporter import Exporter, Files
from hoc_pipeline.formats.names import EXPORT_FORMATS, EXPORTERS
from hoc_pipeline.machine.tasks import running, worker_count
from hoc_pipeline.storage.destinations import require_destination
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace

FRAMES_PER_PART = 32  # a part is held in memory, and is what an interruption loses


@dataclass(frozen=True)
class _Part:
    name: str
    frames: Sequence[int] = ()
    object: ExportedObject | None = None


@dataclass(frozen=True)
class _Writer:
    exporter: Exporter
    destination: Destination

    def __call__(self, part: _Part) -> int:
        exporter, records = self.exporter, []
        files: Files = {}
        if part.object is not None:
            files, record = exporter.object_files(part.object)
            records.append(record)
        for index in part.frames:
            its_files, record = exporter.frame_files(exporter.dataset[index], exporter.slots[index])
            files |= its_files
            records.append(record)
        self.destination.write(part.name, files, records)
        return len(part.frames)


def export(
    workspace: Workspace, format: str, folder: Path, split: str | None = None, workers: int | None = None
) -> dict[str, Any]:
    """Writes one split, or all of them. Returns counts, and `notes` for the user.

    What `folder` holds from an earlier export of this dataset is kept; that of another version is removed.
    """
    if format not in EXPORTERS:
        raise HocError(f"There is no export format {format!r}. Choose from {', '.join(EXPORT_FORMATS)}.")
    if split is not None and split not in SPLITS:
        raise HocError(f"There is no split {split!r}. Choose from {', '.join(SPLITS)}, or leave it out for all.")
    require_destination(Path(folder))
    folder = Path(folder).resolve()
    if any(folder.is_relative_to(own.resolve()) for own in (workspace.data, workspace.inputs, workspace.generations)):
        raise HocError(f"{folder}: builds manage data/, inputs/ and generations/. Choose a folder outside them.")

    fingerprint = dataset_stamp(workspace).fingerprint
    exporter: Exporter = pkgutil.resolve_name(EXPORTERS[format])(open_dataset(workspace))
    if dataset_stamp(workspace).fingerprint != fingerprint:
        raise HocError(f"{workspace.root}: the dataset is being rebuilt. Export it when the build has ended.")
    parts = {name: found for name in SPLITS if split in (None, name) and (found := _frame_parts(exporter, name))}
    if not parts:
        raise HocError(f"{workspace.splits_file}: the {split} split has no frames. Move an object there, and build.")
    frames = sum(len(part.frames) for its_parts in parts.values() for part in its_parts)
    workers = worker_count(workers, frames)

    meshes = exporter.objects.mesh_sources() if exporter.has_models else []
    destination = Destination(folder, digest([fingerprint, meshes, exporter.version, FRAMES_PER_PART]))
    try:
        with destination.claimed(format) as replaced:
            written = _write(exporter, destination, parts, workers, f"exporting {format}")
    except OSError as error:
        raise HocError(f"{error.filename or folder}: {error.strerror}. Mend that and export again to resume.") from None

    notes = exporter.notes()
    if replaced:
        notes.append("The folder held an export of another version of the dataset. All of its splits were removed.")
    if written < frames:
        notes.append(f"{frames - written:,} of the frames were already there.")
    counts = {"frames": frames, "written": written}
    return {"format": format, "folder": str(folder), "splits": list(parts), **counts, "notes": notes}


def _frame_parts(exporter: Exporter, split: Split) -> list[_Part]:
    frames = [slot.index for slot in exporter.slots if slot.split == split]
    starts = range(0, len(frames), FRAMES_PER_PART)
    return [_Part(f"{split}_{start:07d}", frames[start : start + FRAMES_PER_PART]) for start in starts]


def _write(
    exporter: Exporter, destination: Destination, parts: dict[Split, list[_Part]], workers: int, title: str
) -> int:
    """Returns how many frames were not there before. The lists come last, so none names a missing file."""
    modelled = exporter.objects if exporter.has_models else ()
    objects = {item: _Part(f"object_{item.number:06d}", object=item) for item in modelled}
    wanted = [part for item, part in objects.items() if parts.keys() & item.splits]
    wanted += [part for its_parts in parts.values() for part in its_parts]
    left = [part for part in wanted if not destination.is_done(part.name)]
    total, to_write = (sum(len(part.frames) for part in group) for group in (wanted, left))
    with (
        tqdm(desc=title, total=total, initial=total - to_write, unit="frame", disable=None) as bar,
        running(_Writer(exporter, destination), left, workers) as counts,
    ):
        for count in counts:
            bar.update(count)

    exported = [item for item, part in objects.items() if destination.is_done(part.name)]
    numbers = [item.number for item in exported]
    if not destination.is_done("common") or destination.records("common") != numbers:
        models = {item: destination.records(objects[item].name)[0] for item in exported}
        destination.write("common", exporter.common_files(models), numbers)
    for split, its_parts in parts.items():
        if not destination.is_done(split):
            records = {
                exporter.slots[index]: record
                for part in its_parts
                for index, record in zip(part.frames, destination.records(part.name), strict=True)
            }
            destination.write(split, exporter.split_files(split, records), [])
    return to_write
