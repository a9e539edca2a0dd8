"""The truth files of `hoc score`, one for each split."""

from collections.abc import Mapping
from typing import Any

from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.evaluation.records import record_json, truths_of
from hoc_pipeline.formats.contents import json_file
from hoc_pipeline.formats.exporter import Exporter, Files, Slot


class PosesExporter(Exporter):
    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        return {}, [record_json(truth) for truth in truths_of(frame)]

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        return {f"{split}.jsonl": b"".join(json_file(truth) for truths in records.values() for truth in truths)}
