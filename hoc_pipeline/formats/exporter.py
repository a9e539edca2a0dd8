"""What an export format has to supply. `export.py` does the processes, the resuming and the files."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES, Split, ordered_categories
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.formats.catalogue import Catalogue, ExportedObject
from hoc_pipeline.formats.contents import json_file

Files = dict[str, bytes]  # contents by path within the export
PERSON = "person"


@dataclass(frozen=True)
class Slot:
    """A frame's numbers, each from 0. They count over the whole dataset, so splits exported apart fit together."""

    id: str
    split: Split
    index: int
    background: int
    in_scene: int  # among the frames of its split and background


class Exporter(ABC):
    """Subclass this and add the class to `names.EXPORTERS`. Instances are pickled to the workers."""

    version: ClassVar[int] = 3  # raise it when the output changes, so that no export resumes across the change
    has_models: ClassVar[bool] = False

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.objects = dataset, Catalogue(dataset)
        # The paper's three and the person keep their numbers, whatever else a dataset has or lacks.
        self.categories = ordered_categories([*PAPER_CATEGORIES, *dataset.categories])
        self.classes = (*PAPER_CATEGORIES, PERSON, *self.categories[len(PAPER_CATEGORIES) :])

        ids, splits, backgrounds = (dataset.manifest[column].to_pylist() for column in ("id", "split", "background"))
        self.backgrounds: list[str] = sorted(set(backgrounds))
        background_number = {name: number for number, name in enumerate(self.backgrounds)}
        seen: Counter[tuple[str, str]] = Counter()
        self.slots: list[Slot] = []
        for index, (frame_id, split, background) in enumerate(zip(ids, splits, backgrounds, strict=True)):
            self.slots.append(Slot(frame_id, split, index, background_number[background], seen[split, background]))
            seen[split, background] += 1

    @abstractmethod
    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        """The frame's own files, and JSON data about it for `split_files`."""

    @abstractmethod
    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        """The files that list one split's frames."""

    def object_files(self, item: ExportedObject) -> tuple[Files, Any]:
        """If it `has_models`: those of an object in the splits asked for, and JSON data about it for `common_files`."""
        return {}, None

    def common_files(self, records: Mapping[ExportedObject, Any]) -> Files:
        """What the splits share. Written again whenever more objects have had their `object_files` written."""
        return {}

    def notes(self) -> list[str]:
        """What the user should know of this dataset in this format."""
        if self.has_models and self.objects.imported:
            return ["Imported frames come with no meshes, so the export has no 3D models."]
        return []


def frame_list(split: Split, images: Mapping[Slot, str]) -> Files:
    """Ties each exported image to its frame id, which is what `hoc score` goes by.

    Not a CSV: an id begins with a user's folder name, and a spreadsheet would run one such as `=1+1` as a formula.
    """
    return {f"frames_{split}.json": json_file({image: slot.id for slot, image in images.items()})}
