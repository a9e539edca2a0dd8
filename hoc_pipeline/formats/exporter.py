"""What an export format has to supply. `export.py` does the processes, the resuming and the files."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import Category, Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.formats.contents import json_file
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.objects.store import load_container

Files = dict[str, bytes]  # contents by path within the export
_SAME_SIZE_M = 1e-6


@dataclass(frozen=True)
class Slot:
    """A frame's numbers, each from 0. They count over the whole dataset, so splits exported apart fit together."""

    id: str
    split: Split
    index: int
    background: int
    object: int
    in_scene: int  # among the frames of its split and background


@dataclass(frozen=True, eq=False)
class ExportedObject:
    name: str
    number: int
    category: Category
    size: np.ndarray  # (3,) metres
    symmetry_deg: int
    transparent: bool
    split: Split


class Exporter(ABC):
    """Subclass this and add the class to `names.EXPORTERS`. Instances are pickled to the workers."""

    version: ClassVar[int] = 2  # raise it when the output changes, so that no export resumes across the change
    has_models: ClassVar[bool] = False

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        ids, splits, backgrounds, objects = (
            dataset.manifest[column].to_pylist() for column in ("id", "split", "background", "object")
        )
        self.backgrounds: list[str] = sorted(set(backgrounds))
        a_row_of = dict(sorted({name: row for row, name in enumerate(objects)}.items()))
        self.objects = [_exported_object(dataset, row, number) for number, row in enumerate(a_row_of.values())]
        self.imported = any(
            (dataset.workspace.root / shard).is_relative_to(dataset.workspace.imported)
            for shard in dataset.manifest["shard"].unique().to_pylist()
        )

        background_number = {name: number for number, name in enumerate(self.backgrounds)}
        object_number = {item.name: item.number for item in self.objects}
        seen: Counter[tuple[str, str]] = Counter()
        self.slots: list[Slot] = []
        for index, (frame_id, split, background, name) in enumerate(
            zip(ids, splits, backgrounds, objects, strict=True)
        ):
            numbers = background_number[background], object_number[name], seen[split, background]
            self.slots.append(Slot(frame_id, split, index, *numbers))
            seen[split, background] += 1

    @abstractmethod
    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        """The frame's own files, and JSON data about it for `split_files`."""

    @abstractmethod
    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        """The files that list one split's frames."""

    def object_files(self, item: ExportedObject) -> Files:
        """Written for every object of the splits asked for."""
        return {}

    def common_files(self, exported: Sequence[ExportedObject]) -> Files:
        """What the splits share. Written again whenever more objects have had their `object_files` `exported`."""
        return {}

    def mesh_of(self, item: ExportedObject) -> tuple[Part, ...] | None:
        """The container standing upright with its filling. Imported frames come with no mesh."""
        if self.imported:
            return None
        folder = self.dataset.workspace.path("objects", item.name)
        container = load_container(folder)
        if not np.allclose(container.size, item.size, rtol=0, atol=_SAME_SIZE_M):
            raise HocError(f"{folder}: changed since the frames were rendered. Run `hoc build dataset` first.")
        return container.parts_at(np.array([0.0, 0.0, 1.0]))


def frame_list(split: Split, images: Mapping[Slot, str]) -> Files:
    """Ties each exported image to its frame id, which is what `hoc score` goes by.

    Not a CSV: an id begins with a user's folder name, and a spreadsheet would run one such as `=1+1` as a formula.
    """
    return {f"frames_{split}.json": json_file({image: slot.id for slot, image in images.items()})}


def _exported_object(dataset: Dataset, index: int, number: int) -> ExportedObject:
    row = dataset.manifest.slice(index, 1).to_pylist()[0]
    labels = {name: row[name] for name in ("category", "symmetry_deg", "transparent", "split")}
    return ExportedObject(row["object"], number, size=np.array(row["size"]), **labels)
