"""What someone needs in order to rebuild the dataset, or to credit it."""

import json
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from hoc_pipeline.settings.params import Params, flattened
from hoc_pipeline.settings.params_file import with_values
from hoc_pipeline.settings.presets import PRESETS
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import Workspace

_PACKAGES = ("hoc", "bpy", "open3d", "torch", "numpy", "opencv-python-headless", "pyarrow")
_CREDIT_CHARACTERS = 1500  # who made it and the licence's name come first, and its full text can run to pages


@dataclass(frozen=True)
class DataCard:
    params: dict[str, str]
    preset: str  # the one that the params are nearest to
    changed: list[str]  # the params that differ from it
    rebuild: str  # the command that makes a workspace with these params
    fingerprints: dict[str, str]
    versions: dict[str, str]
    credits: dict[str, str]  # by file


def data_card(workspace: Workspace, values: Mapping[str, Any], credits: Mapping[str, Path]) -> DataCard:
    """`values` are the params by dotted key."""
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    presets = {name: flattened(Params.model_validate(with_values({}, own))) for name, own in PRESETS.items()}
    changes = {name: [key for key, value in values.items() if value != own[key]] for name, own in presets.items()}
    preset = min(changes, key=lambda name: len(changes[name]))
    settings = (f"--set {shlex.quote(f'{key}={texts[key]}')}" for key in changes[preset])
    stages = {"dataset": "splits", "model": "model", "scores": "evaluation"}
    stamps = {title: read_stamp(workspace.path(stage)) for title, stage in stages.items()}
    return DataCard(
        params=texts,
        preset=preset,
        changed=changes[preset],
        rebuild=" \\\n    ".join([f"hoc init rebuilt --preset {preset}", *settings]),
        fingerprints={title: stamp.fingerprint for title, stamp in stamps.items() if stamp},
        versions=_versions(),
        credits={name: _opening(path) for name, path in credits.items()},
    )


def _versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):  # a machine that only trains has no Blender
            versions[package] = metadata.version(package)
            origin = json.loads(metadata.distribution(package).read_text("direct_url.json") or "{}")
            if commit := origin.get("vcs_info", {}).get("commit_id"):  # pip records it for an install from git
                versions[package] += f", commit {commit}"
    return versions


def _opening(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_CREDIT_CHARACTERS).strip() + (" …" if file.read().strip() else "")
