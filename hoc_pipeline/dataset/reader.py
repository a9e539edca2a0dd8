"""Reading a built dataset. It needs only numpy, OpenCV and pyarrow."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.dataset.batches import register_collate
from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.dataset.labels import ContainerLabels, from_row
from hoc_pipeline.dataset.manifest import SPLITS_FORMAT_VERSION, Manifest, container_table, read_manifest
from hoc_pipeline.dataset.shards import Shard
from hoc_pipeline.storage.stamps import Stamp, damaged_files, read_stamp, require_passed
from hoc_pipeline.storage.tables import read_table
from hoc_pipeline.storage.workspace import Workspace

_OPEN_SHARDS = 32
_LOADED_BACKDROPS = 256  # 2.5 MB each at 640x480
_HEAP_BYTES = 24 << 20
_READ = ["id", "split", "background", "people", "skin_tone", "containers", "shard", "row"]


class Dataset:
    """Frames by index. It pickles, and torch's `DataLoader` takes it as it is."""

    def __init__(self, workspace: Workspace, manifest: Manifest) -> None:
        self.workspace, self._manifest = workspace, manifest
        # Having freed a block this large, glibc reuses its heap for images, rather than fault in new pages for each.
        np.empty(_HEAP_BYTES, np.uint8)
        self._shard = lru_cache(_OPEN_SHARDS)(self._open_shard)
        self.backdrop = lru_cache(_LOADED_BACKDROPS)(self._load_backdrop)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.workspace, self._manifest)

    @cached_property
    def manifest(self) -> pa.Table:
        """Row i describes frame i and its main container."""
        return self._manifest.table.drop_columns("containers")

    @cached_property
    def containers(self) -> pa.Table:
        """One row for each container of each frame, in their order. `frame` is the frame's id."""
        return container_table(self._manifest.table)

    @property
    def categories(self) -> tuple[str, ...]:
        """Those of the whole dataset, so every split and subset numbers them alike."""
        return self._manifest.categories

    def __len__(self) -> int:
        return len(self.manifest)

    def __iter__(self) -> Iterator[Frame]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Frame:
        row = self._rows.slice(range(len(self))[operator.index(index)], 1).to_pylist()[0]
        shard, backdrop = self._shard(row["shard"]), self.backdrop(row["background"])
        foreground, hand_joints = shard.pixels(row["row"], backdrop.depth_m, row["people"], row["skin_tone"])
        main, *companions = map(from_row, row["containers"])
        return Frame(
            **main,
            id=row["id"],
            split=row["split"],
            background=row["background"],
            hand_joints=hand_joints,
            companions=tuple(ContainerLabels(**labels) for labels in companions),
            backdrop=backdrop,
            foreground=foreground,
        )

    def __getitems__(self, indices: Sequence[int]) -> list[Frame]:
        """What torch's `DataLoader` calls for each batch, in whichever process will collate it."""
        register_collate()
        return [self[index] for index in indices]

    def by_id(self, frame_id: str) -> Frame:
        return self[self._index_of[frame_id]]

    def subset(self, indices: Sequence[int] | np.ndarray) -> "Dataset":
        """`indices` choose as they would from an array, so a bool for each frame does too."""
        rows = self._manifest.table.take(np.arange(len(self))[np.asarray(indices).tolist()])
        return Dataset(self.workspace, replace(self._manifest, table=rows))

    @cached_property
    def _rows(self) -> pa.Table:
        return self._manifest.table.select(_READ)

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {frame_id: index for index, frame_id in enumerate(self.manifest["id"].to_pylist())}

    def _open_shard(self, name: str) -> Shard:
        shard = Shard(self.workspace.root / name)
        self._require_listed(name, shard.fingerprint)
        return shard

    def _load_backdrop(self, name: str) -> Backdrop:
        files = self._manifest.backdrops[name]
        self._require_listed(files.photo, files.version(self.workspace.root))
        return files.load(self.workspace.root)

    def _require_listed(self, name: str, version: str) -> None:
        if self._manifest.versions[name] != version:
            raise HocError(
                f"{self.workspace.root / name}: changed since the manifest was made. "
                "Finish `hoc build dataset`, then open the dataset again."
            )


def open_dataset(workspace: str | Path | Workspace, split: str | None = None) -> Dataset:
    """The frames of "train", "val" or "test"; with None, all of them."""
    if split is not None and split not in SPLITS:
        raise HocError(f"There is no split {split!r}. Choose from {', '.join(SPLITS)}, or None for every frame.")
    if not isinstance(workspace, Workspace):
        workspace = Workspace(Path(workspace).resolve())
    dataset_stamp(workspace)
    manifest = read_manifest(workspace.path("manifest"))
    splits = read_table(workspace.path("splits"), SPLITS_FORMAT_VERSION, ["split"])[0]["split"]
    dataset = Dataset(workspace, manifest.with_splits(splits))
    return dataset if split is None else dataset.subset(np.flatnonzero(splits.to_numpy() == split))


def dataset_stamp(workspace: Workspace) -> Stamp:
    """The stamp of the splits, which covers the whole dataset, provided that it is complete and passed its checks."""
    manifest, splits = (stamp_if_whole(workspace.path(stage)) for stage in ("manifest", "splits"))
    if manifest is not None:
        require_passed(workspace.path("manifest"), manifest)
    if manifest is None or splits is None or splits.used.get("manifest") != manifest.content:
        raise HocError(f"{workspace.root}: holds no finished dataset. Run `hoc build dataset`, or `dvc pull`.")
    require_passed(workspace.path("splits"), splits)
    return splits


def stamp_if_whole(output: Path) -> Stamp | None:
    stamp = read_stamp(output)
    return None if stamp is None or damaged_files(output, stamp.files) else stamp
