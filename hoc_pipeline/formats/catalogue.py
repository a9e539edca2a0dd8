"""The containers that a dataset shows, numbered for an export, and their meshes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import SPLITS, Split
from hoc_pipeline.dataset.labels import ContainerLabels, from_row
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.sampling.pool import member_named
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.storage.stamps import read_stamp

_SAME_SIZE_M = 1e-6


@dataclass(frozen=True, eq=False)
class ExportedObject:
    """One shape. A container that has lost its filling is another shape than the same one full."""

    number: int  # from 0: the main objects by name, then the companions
    labels: ContainerLabels  # of one of its appearances
    splits: tuple[Split, ...]  # those that it appears in
    is_main: bool


class Catalogue:
    def __init__(self, dataset: Dataset) -> None:
        self._workspace, rows = dataset.workspace, dataset.containers
        self.imported = any(
            (self._workspace.root / shard).is_relative_to(self._workspace.imported)
            for shard in dataset.manifest["shard"].unique().to_pylist()
        )
        numbered = rows.select(["object", "spilled", "index", "split"]).append_column("row", pa.array(range(len(rows))))
        shapes = numbered.group_by(["object", "spilled"]).aggregate(
            [("row", "min"), ("index", "min"), ("split", "distinct")]
        )
        ordered = sorted(
            shapes.to_pylist(), key=lambda shape: (shape["index_min"] > 0, shape["object"], shape["spilled"])
        )
        first_rows = rows.take([shape["row_min"] for shape in ordered]).to_pylist()
        self._items = {
            (row["object"], row["spilled"]): ExportedObject(
                number,
                ContainerLabels(**from_row(row)),
                tuple(split for split in SPLITS if split in shape["split_distinct"]),
                shape["index_min"] == 0,
            )
            for number, (shape, row) in enumerate(zip(ordered, first_rows, strict=True))
        }

    def __iter__(self) -> Iterator[ExportedObject]:
        return iter(self._items.values())

    def __getitem__(self, container: ContainerLabels) -> ExportedObject:
        return self._items[container.object, container.spilled]

    def mesh_of(self, item: ExportedObject) -> tuple[Part, ...] | None:
        """The container standing upright with its filling. Imported frames come with no mesh."""
        if self.imported:
            return None
        labels = item.labels
        if member := member_named(labels.object):
            from hoc_pipeline.sampling.cast import generated  # slow to import, and most formats have no models

            source, container = self._workspace.params_file, cast(Container, generated(member, self._seed))
        else:
            source = self._workspace.path("objects", labels.object)
            container = load_container(source)
        if not np.allclose(container.size, labels.size, rtol=0, atol=_SAME_SIZE_M):
            raise HocError(f"{source}: changed since the frames were rendered. Run `hoc build dataset` first.")
        return container.parts if labels.spilled else container.parts_at(np.array([0.0, 0.0, 1.0]))

    def mesh_sources(self) -> list[Any]:
        """JSON data that changes when any mesh does. Meshes can be rebuilt while the dataset stays as it was."""
        if self.imported:
            return []
        stamps = (read_stamp(self._workspace.path("objects", item.labels.object)) for item in self if item.is_main)
        return [stamp and stamp.files for stamp in stamps] + [self._seed for item in self if not item.is_main][:1]

    @cached_property
    def _seed(self) -> int:
        return read_params(self._workspace).seed
