"""What someone needs in order to rebuild the dataset, or to credit it."""

import json
import shlex
import shutil
import subprocess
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


def data_card(
    workspace: Workspace, values: Mapping[str, Any], credits: Mapping[str, Path], with_model: bool
) -> DataCard:
    """`values` are the params by dotted key."""
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    presets = {name: flattened(Params.model_validate(with_values({}, own))) for name, own in PRESETS.items()}
    changes = {name: [key for key, value in values.items() if value != own[key]] for name, own in presets.items()}
    preset = min(changes, key=lambda name: len(changes[name]))
    settings = (f"--set {shlex.quote(f'{key}={texts[key]}')}" for key in changes[preset])
    stages = {"dataset": "splits"} | ({"model": "model", "scores": "evaluation"} if with_model else {})
    stamps = {title: read_stamp(workspace.path(stage)) for title, stage in stages.items()}
    return DataCard(
        params=texts,
        preset=preset,
        changed=changes[preset],
        rebuild=" \\\n    ".join([f"hoc init rebuilt --preset {preset}", *settings]),
        fingerprints={title: stamp.fingerprint for title, stamp in stamps.items() if stamp},
        versions=_versions(),
        credits={name: _excerpt(path) for name, path in credits.items()},
    )


def _versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):  # a machine that only trains has no Blender
            versions[package] = metadata.version(package)
            origin = json.loads(metadata.distribution(package).read_text("direct_url.json") or "{}")
            commit = origin.get("vcs_info", {}).get("commit_id")  # pip records it for an install from git
            if commit := commit or (package == "hoc" and _checkout_commit()):
                versions[package] += f", commit {commit}"
    return versions


def _checkout_commit() -> str | None:
    """For code that runs from its clone, as `./run` has it."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty=, with uncommitted edits"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip() or None


def _excerpt(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_CREDIT_CHARACTERS).strip() + (" …" if file.read().strip() else "")
