"""What someone needs in order to rebuild the dataset, or to credit it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata

from hoc_pipeline.settings.params import Params, affects_outputs, flattened
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import Workspace

_PACKAGES = ("hoc", "bpy", "open3d", "torch", "numpy", "opencv-python-headless", "pyarrow")


@dataclass(frozen=True)
class DataCard:
    params: dict[str, str]
    changed: set[str]  # the params that differ from their defaults
    fingerprints: dict[str, str]
    versions: dict[str, str]


def data_card(workspace: Workspace, params: Params) -> DataCard:
    values = {key: value for key, value in flattened(params).items() if affects_outputs(key)}
    defaults = flattened(Params())
    stages = {"dataset": "splits", "model": "model", "scores": "evaluation"}
    stamps = {title: read_stamp(workspace.path(stage)) for title, stage in stages.items()}
    versions = {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):  # a machine that only trains has no Blender
            versions[package] = metadata.version(package)
    return DataCard(
        params={key: json.dumps(value, ensure_ascii=False) for key, value in values.items()},
        changed={key for key, value in values.items() if value != defaults[key]},
        fingerprints={title: stamp.fingerprint for title, stamp in stamps.items() if stamp},
        versions=versions,
    )
