"""A shard: the frames of one background and one object, in one Parquet file."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hoc_pipeline.dataset.codec import BLOB_COLUMNS, encode_foreground
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.storage.tables import open_table, read_table, reading, versioned

FORMAT_VERSION = 1
# Fewer rows to a group make the footer slow to parse; more make one random frame slow to fetch.
ROWS_PER_GROUP = 8
LABEL_COLUMNS = pa.schema(
    {
        **dict.fromkeys(("id", "category", "background", "object", "grasp"), pa.string()),
        "synthetic": pa.bool_(),
        "transparent": pa.bool_(),
        "symmetry_deg": pa.int32(),
        "rotation": pa.list_(pa.float64(), 9),
        "translation": pa.list_(pa.float64(), 3),
        "size": pa.list_(pa.float64(), 3),
        **dict.fromkeys(("visible_px", "hand_px"), pa.int32()),
        **dict.fromkeys(("occlusion", "distance_m", "tilt_deg", "height_m", "skin_tone"), pa.float64()),
        "flipped": pa.bool_(),
    }
)
_PIXEL_COLUMNS = BLOB_COLUMNS.append(pa.field("hand_joints", pa.list_(pa.float32(), 63)))


@dataclass(frozen=True)
class Placement:
    """How a container sits relative to the surface. Unknown for frames that were made elsewhere."""

    tilt_deg: float | None = None  # of its z axis from the surface's normal
    height_m: float | None = None  # of the middle of its base
    flipped: bool | None = None  # turned by a half in the hand


def write_shard(
    path: Path, frames: Iterable[tuple[Frame, Placement]], fingerprint: str, lossless_rgb: bool = False
) -> None:
    """Streams the frames to disk. A frame's `split` is not stored: `splits.yaml` decides it."""
    schema = versioned(pa.unify_schemas([LABEL_COLUMNS, _PIXEL_COLUMNS]), FORMAT_VERSION, fingerprint=fingerprint)
    rows = (_row(frame, placement, lossless_rgb) for frame, placement in frames)
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(path, schema, **plain) as writer:
        while group := list(itertools.islice(rows, ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def read_labels(path: Path) -> tuple[pa.Table, str]:
    """A shard's `LABEL_COLUMNS`, and its fingerprint."""
    table, facts = read_table(path, FORMAT_VERSION, LABEL_COLUMNS.names)
    return table.cast(LABEL_COLUMNS), facts["fingerprint"]


class Shard:
    """An open shard, from which the pixels of one frame at a time are fetched."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file, facts = open_table(path, FORMAT_VERSION)
        self.fingerprint: str = facts["fingerprint"]
        self._last: tuple[int, Any] = (-1, None)

    def pixels(self, row: int) -> dict[str, Any]:
        group, offset = divmod(row, ROWS_PER_GROUP)
        last_group, table = self._last
        if group != last_group:
            with reading(self._path):
                table = self._file.read_row_group(group, _PIXEL_COLUMNS.names, use_threads=False)
            self._last = group, table
        return table.slice(offset, 1).to_pylist()[0]


def _row(frame: Frame, placement: Placement, lossless_rgb: bool) -> dict[str, Any]:
    foreground = frame.foreground
    return {
        **{name: value for name, value in vars(frame).items() if name in LABEL_COLUMNS.names},
        **vars(placement),
        **encode_foreground(foreground, frame.backdrop.depth_m, lossless_rgb),
        "rotation": frame.rotation.ravel(),
        "hand_joints": frame.hand_joints.astype(np.float32).ravel(),
        "synthetic": frame.backdrop.synthetic,
        "visible_px": np.count_nonzero(foreground.object_mask),
        "hand_px": np.count_nonzero(foreground.hand_mask),
        "distance_m": np.linalg.norm(frame.translation),
        "skin_tone": foreground.skin_tone,
    }
