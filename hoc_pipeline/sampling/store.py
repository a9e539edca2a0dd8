"""Scenes as a Parquet file, one row per frame."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hoc_pipeline.people.person import Person
from hoc_pipeline.sampling.scene import Forearm, Hold, Placed, Scene
from hoc_pipeline.storage.tables import read_table, write_table

FORMAT_VERSION = 2
_POSE = pa.list_(pa.float64())
_HOLD = pa.struct({"person": pa.int8(), "grasp": pa.string(), "turn_rad": pa.float64()})
_PLACED = pa.struct({"object": pa.string(), "camera_from_object": _POSE, "hold": _HOLD, "spilled": pa.bool_()})
_PERSON = pa.struct(  # a forearm has only its seed
    {
        "seed": pa.int64(),
        "build": pa.int16(),
        "camera_from_body": _POSE,
        "angles": pa.list_(pa.float64()),
        "hands": pa.list_(pa.string()),
        "wearer": pa.bool_(),
        "seat_m": pa.float64(),
    }
)
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "appearance_seed": pa.int64(),
        "containers": pa.list_(_PLACED),
        "people": pa.list_(_PERSON),
        "things": pa.list_(_PLACED),
        "clip": pa.string(),
        "time_s": pa.float64(),
    }
)

_Row = dict[str, Any]


def save_scenes(scenes: Sequence[Scene], path: Path) -> None:
    rows = [asdict(scene, dict_factory=_flattened) for scene in scenes]
    write_table(path, pa.Table.from_pylist(rows, _SCHEMA), FORMAT_VERSION)


def load_scenes(path: Path) -> list[Scene]:
    table, facts = read_table(path, FORMAT_VERSION)
    return [_scene(_upgraded(row) if facts["format"] == 1 else row) for row in table.to_pylist()]


def _flattened(fields: list[tuple[str, Any]]) -> _Row:
    return {name: value.ravel() if isinstance(value, np.ndarray) else value for name, value in fields}


def _scene(row: _Row) -> Scene:
    for key, read in (("containers", _placed), ("things", _placed), ("people", _person)):
        row[key] = tuple(map(read, row[key]))
    return Scene(**row)


def _placed(row: _Row) -> Placed:
    pose, hold = np.reshape(row["camera_from_object"], (4, 4)), row["hold"] and Hold(**row["hold"])
    return Placed(row["object"], pose, hold, row.get("spilled", False))


def _person(row: _Row) -> Person | Forearm:
    if row.get("build") is None:
        return Forearm(row["seed"])
    pose, angles = np.reshape(row["camera_from_body"], (4, 4)), np.reshape(row["angles"], (-1, 3))
    return Person(row["build"], row["seed"], pose, angles, tuple(row["hands"]), row["wearer"], row["seat_m"])


def _upgraded(row: _Row) -> _Row:
    """A row of format 1 was one container, named in the id, and perhaps a forearm that shared the scene's seed."""
    hold = row["grasp"] and {"person": 0, "grasp": row["grasp"], "turn_rad": row["turn_rad"]}
    main = {"object": row["id"].split("/")[1], "camera_from_object": row["camera_from_object"], "hold": hold}
    seed = row["appearance_seed"]
    people = [{"seed": seed}] if hold else []
    return {"id": row["id"], "appearance_seed": seed, "containers": [main], "people": people, "things": []}
