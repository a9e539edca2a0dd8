"""Clips are shards outside the dataset. Their index is a manifest of its own, with each frame's clip and time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.manifest import Manifest, read_manifest
from hoc_pipeline.dataset.reader import Dataset, stamp_if_whole
from hoc_pipeline.storage.stamps import require_passed
from hoc_pipeline.storage.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Clip:
    """A sequence of frames, in which each container and each person keeps their index."""

    name: str  # "<number>/<background>/<object>"
    gap: str  # how the main container is lost to view for a while: "hidden", "absent" or "none"
    times_s: np.ndarray  # (N,) from 0
    frames: Dataset

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> Frame:
        return self.frames[index]

    def __iter__(self) -> Iterator[Frame]:
        return iter(self.frames)


def with_clips(manifest: Manifest, gaps: dict[str, str], fps: int) -> Manifest:
    """A frame's id is its clip's name, and then its number."""
    names = [frame_id.rpartition("/")[0] for frame_id in manifest.table["id"].to_pylist()]
    table = manifest.table.append_column("clip", pa.array(names, pa.string()))
    table = table.append_column("gap", pa.array([gaps[name] for name in names], pa.string()))
    return replace(manifest, table=table.append_column("time_s", pa.array(table["row"].to_numpy() / fps)))


def open_clips(workspace: str | Path | Workspace) -> list[Clip]:
    """In the order of their numbers. One for which its photo had no room is left out."""
    if not isinstance(workspace, Workspace):
        workspace = Workspace(Path(workspace).resolve())
    path = workspace.path("clip_index")
    if (stamp := stamp_if_whole(path)) is None:
        raise HocError(f"{workspace.root}: holds no finished clips. Set clips.count, and run `hoc build clips`.")
    require_passed(path, stamp)
    index = read_manifest(path)
    frames = Dataset(workspace, index.with_splits(pa.array(["test"] * len(index.table), pa.string())))
    names, gaps, times_s = (index.table[column].to_numpy() for column in ("clip", "gap", "time_s"))
    rows = {name: np.flatnonzero(names == name) for name in dict.fromkeys(names)}
    return [Clip(name, gaps[own[0]], times_s[own], frames.subset(own)) for name, own in rows.items()]
