"""Scenes as a Parquet file, one row per frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from hoc_pipeline.sampling.scene import Scene
from hoc_pipeline.storage.tables import read_table, write_table

FORMAT_VERSION = 1
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "grasp": pa.string(),
        "camera_from_object": pa.list_(pa.float64(), 16),
        "turn_rad": pa.float64(),
        "appearance_seed": pa.int64(),
    }
)


def save_scenes(scenes: Sequence[Scene], path: Path) -> None:
    rows = [vars(scene) | {"camera_from_object": scene.camera_from_object.ravel()} for scene in scenes]
    write_table(path, pa.Table.from_pylist(rows, _SCHEMA), FORMAT_VERSION)


def load_scenes(path: Path) -> list[Scene]:
    rows = read_table(path, FORMAT_VERSION)[0].to_pylist()
    return [Scene(**row | {"camera_from_object": np.reshape(row["camera_from_object"], (4, 4))}) for row in rows]
