"""A shard: the frames of one background and one main object, in one Parquet file."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hoc_pipeline.dataset import codec, first_format
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.labels import CONTAINER_COLUMNS, to_row
from hoc_pipeline.rendering.foreground import Foreground
from hoc_pipeline.storage.tables import open_table, reading, versioned

FORMAT_VERSION = 2
# Fewer rows to a group make the footer slow to parse; more make one random frame slow to fetch.
ROWS_PER_GROUP = 8
PARQUET_OPTIONS = {
    "compression": "none",
    "use_dictionary": False,
    "write_statistics": False,
    "write_page_checksum": True,
}
LABEL_COLUMNS = pa.schema(
    {
        **dict.fromkeys(("id", "background"), pa.string()),
        "synthetic": pa.bool_(),
        **dict.fromkeys(("people", "person_px"), pa.int32()),
        "skin_tone": pa.float64(),
        "containers": pa.list_(pa.struct(CONTAINER_COLUMNS)),
    }
)
_JOINTS = pa.field("hand_joints", pa.list_(pa.float32(), 63))


def write_shard(path: Path, frames: Iterable[Frame], fingerprint: str, lossless_rgb: bool = False) -> None:
    """Streams the frames to disk. A frame's `split` is not stored: `splits.yaml` decides it."""
    columns = pa.schema([*LABEL_COLUMNS, *codec.BLOB_COLUMNS, _JOINTS])
    schema = versioned(columns, FORMAT_VERSION, fingerprint=fingerprint)
    rows = (_row(frame, lossless_rgb) for frame in frames)
    with pq.ParquetWriter(path, schema, **PARQUET_OPTIONS) as writer:
        while group := list(itertools.islice(rows, ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


class Shard:
    """An open shard of either format, from which the pixels of one frame at a time are fetched."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file, facts = open_table(path, FORMAT_VERSION)
        self.fingerprint: str = facts["fingerprint"]
        self._is_first_format = facts["format"] == 1
        blobs = first_format.BLOB_NAMES if self._is_first_format else codec.BLOB_COLUMNS.names
        self._pixel_columns = [*blobs, _JOINTS.name]
        self._last: tuple[int, Any] = (-1, None)

    def labels(self) -> pa.Table:
        """Its `LABEL_COLUMNS`."""
        names = [name for name in self._file.schema_arrow.names if name not in self._pixel_columns]
        with reading(self._path):
            table = self._file.read(names, use_threads=False).replace_schema_metadata(None)
        table = first_format.upgraded_labels(table) if self._is_first_format else table
        return table.select(LABEL_COLUMNS.names).cast(LABEL_COLUMNS)

    def pixels(
        self, row: int, photo_depth_m: np.ndarray, people: int, skin_tone: float | None
    ) -> tuple[Foreground, np.ndarray]:
        """A frame's foreground, and its (21, 3) hand joints."""
        group, offset = divmod(row, ROWS_PER_GROUP)
        last_group, table = self._last
        if group != last_group:
            with reading(self._path):
                table = self._file.read_row_group(group, self._pixel_columns, use_threads=False)
            self._last = group, table
        stored = {name: table[name][offset] for name in self._pixel_columns}
        joints = np.from_dlpack(stored.pop(_JOINTS.name).values).astype(float).reshape(21, 3)
        decode = first_format.decode_foreground if self._is_first_format else codec.decode_foreground
        return decode({name: value.as_py() for name, value in stored.items()}, photo_depth_m, people, skin_tone), joints


def _row(frame: Frame, lossless_rgb: bool) -> dict[str, Any]:
    foreground = frame.foreground
    return {
        "id": frame.id,
        "background": frame.background,
        "synthetic": frame.backdrop.synthetic,
        "people": foreground.people,
        "person_px": np.count_nonzero(foreground.person_mask),
        "skin_tone": foreground.skin_tone,
        "containers": [to_row(container) for container in frame.containers],
        **codec.encode_foreground(foreground, frame.backdrop.depth_m, lossless_rgb),
        _JOINTS.name: frame.hand_joints.astype(np.float32).ravel(),
    }
