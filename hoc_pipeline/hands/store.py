"""How a container's grasps are stored: a table in grasps.json, and each grasp's arrays in grasps.safetensors."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from hoc_pipeline.hands.grasp import Grasp, GraspSet, Measures
from hoc_pipeline.storage.files import read_json, require_format, write_json

FORMAT_VERSION = 1
_ARRAYS = ("vertices", "faces", "joints", "forearm", "envelope", "grasp_from_forearm")


def save_grasps(grasp_set: GraspSet, folder: Path) -> None:
    rows: list[dict[str, Any]] = []
    arrays: dict[str, np.ndarray] = {}
    for name, grasp in grasp_set.grasps.items():
        about = {"name": name, "source": "user" if grasp.arm is None else "fitted", "style": grasp_set.styles[name]}
        about_hand = {"hand": name.partition("_")[0], "arm": grasp.arm, "free_turn": grasp.free_turn}
        rows.append(about | about_hand | asdict(grasp_set.measures[name]))
        present = [key for key in _ARRAYS if getattr(grasp, key) is not None]
        arrays |= {f"{name}.{key}": np.ascontiguousarray(getattr(grasp, key)) for key in present}
    (folder / "grasps.safetensors").write_bytes(save(arrays))
    write_json(folder / "grasps.json", {"format": FORMAT_VERSION, "grasps": rows, "failed": grasp_set.failed})


def load_grasps(folder: Path) -> GraspSet:
    table = read_json(folder / "grasps.json")
    require_format(folder, table["format"], FORMAT_VERSION)
    arrays = load_file(folder / "grasps.safetensors")
    found = GraspSet({}, table["failed"], {}, {})
    for row in table["grasps"]:
        name = row["name"]
        stored = {key: arrays[f"{name}.{key}"] for key in _ARRAYS if f"{name}.{key}" in arrays}
        found.grasps[name] = Grasp(name=name, free_turn=row["free_turn"], arm=row["arm"], **stored)
        found.measures[name] = Measures(**{field.name: row[field.name] for field in fields(Measures)})
        found.styles[name] = row["style"]
    return found
