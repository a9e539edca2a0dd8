"""Shards and manifests of format 1, which held one container and at most one arm, as today's."""

from typing import Any

import numpy as np
import pyarrow as pa

from hoc_pipeline.backgrounds.background import depth_from_stored
from hoc_pipeline.dataset.labels import CONTAINER_COLUMNS, LABEL_DEFAULTS
from hoc_pipeline.dataset.packing import decompressed, from_planes
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.pictures.images import decode_image
from hoc_pipeline.rendering.foreground import LABEL_DEPTH_UNIT_M, Foreground

BLOB_NAMES = ("window", "rgb", "shade", "masks", "object_depth", "hand_depth", "sensor_depth")
_MASK_COUNT = 5
_EXACT_ORDER, _SENSOR_ORDER = 2, 1


def upgraded_labels(table: pa.Table) -> pa.Table:
    """The table with its container's columns gathered into `containers`, and the columns that it lacked."""
    count, held = len(table), table["grasp"].is_valid().to_numpy()
    table = table.append_column("person", pa.array(np.zeros(count, np.int32), mask=~held))
    columns = [
        table[column.name].combine_chunks().cast(column.type)
        if column.name in table.column_names
        else pa.repeat(pa.scalar(LABEL_DEFAULTS[column.name], column.type), count)
        for column in CONTAINER_COLUMNS
    ]
    rows = pa.StructArray.from_arrays(columns, fields=list(CONTAINER_COLUMNS))
    added = {
        "people": pa.array(held.astype(np.int32)),
        "person_px": table["hand_px"],
        "containers": pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32), rows),
    }
    kept = {name: table[name] for name in table.column_names if name not in CONTAINER_COLUMNS.names}
    return pa.table(kept | added)


def decode_foreground(
    row: dict[str, Any], photo_depth_m: np.ndarray, people: int, skin_tone: float | None
) -> Foreground:
    window = Window(*row["window"])
    height, width = window.shape
    packed = decompressed(row["masks"], (_MASK_COUNT, height, -(-width // 8)))
    painted, object_mask, hand_mask, amodal, sensed = np.unpackbits(packed, axis=-1, count=width).view(bool)
    object_depth_m, hand_depth_m = np.zeros((2, height, width), np.float32)
    object_depth_m[amodal] = _unpack(row["object_depth"], amodal, _EXACT_ORDER) * LABEL_DEPTH_UNIT_M
    hand_depth_m[hand_mask] = _unpack(row["hand_depth"], hand_mask, _EXACT_ORDER) * LABEL_DEPTH_UNIT_M
    sensor_depth_m = photo_depth_m[window.slices].copy()
    sensor_depth_m[sensed] = depth_from_stored(_unpack(row["sensor_depth"], sensed, _SENSOR_ORDER).astype(np.uint16))
    return Foreground.of_one(
        window=window,
        rgb=decode_image(row["rgb"]),
        painted=painted,
        shade=decode_image(row["shade"]),
        object_mask=object_mask,
        hand_mask=hand_mask,
        object_depth_m=object_depth_m,
        hand_depth_m=hand_depth_m,
        sensor_depth_m=sensor_depth_m,
        people=people,
        skin_tone=skin_tone,
    )


def _unpack(blob: bytes, mask: np.ndarray, order: int) -> np.ndarray:
    return from_planes(decompressed(blob, (4, np.count_nonzero(mask))), order)
