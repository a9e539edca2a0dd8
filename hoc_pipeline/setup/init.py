"""`hoc init`: the files of a new workspace."""

import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.assignment import HEADER
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.planning.plan import Plan
from hoc_pipeline.settings.params import Params
from hoc_pipeline.settings.params_file import params_text, with_values
from hoc_pipeline.settings.presets import PRESETS
from hoc_pipeline.setup.dvc_file import write_dvc_stages
from hoc_pipeline.storage.files import read_text, validated, write_text
from hoc_pipeline.storage.workspace import Workspace

_ASSETS = Path(__file__).with_name("assets")
TEMPLATES = {
    "dagster.yaml": _ASSETS / "dagster.yaml",
    "workspace.yaml": _ASSETS / "workspace.yaml",
    "dvc.yaml": _ASSETS / "dvc-plots.yaml",
    ".dvc/config": _ASSETS / "dvc-config",
    ".dvc/.gitignore": _ASSETS / "dvc-gitignore",
}
# Files of rules, to which ours are added if the user has them already.
RULES = {name: _ASSETS / name.lstrip(".") for name in (".dvcignore", ".gitignore", ".gitattributes")}


def init_workspace(folder: Path, preset: str = "quick", values: Mapping[str, Any] | None = None) -> Workspace:
    """The folder may exist and hold `inputs/`. Our rules and DVC stages are added to its own; nothing else changes."""
    workspace = Workspace(folder.resolve())
    params = validated(Params, with_values({}, {**PRESETS[preset], **(values or {})}), "--set")
    if workspace.params_file.exists():
        raise HocError(f"{workspace.params_file}: it is already there. Edit it, or choose another folder.")
    if workspace.data.is_dir() and any(workspace.data.iterdir()):
        raise HocError(f"{workspace.data}: builds would replace what is in it. Move it, or choose another folder.")

    texts = {name: template.read_text() for name, template in TEMPLATES.items()} | {"splits.yaml": HEADER}
    for name in ("backgrounds", "real", *(f"objects/{category}" for category in BUILT_IN)):
        if not (workspace.inputs / name).exists():
            texts[f"inputs/{name}/.gitkeep"] = ""
    for name, text in texts.items():
        if not (workspace.root / name).exists():
            write_text(workspace.root / name, text)
    write_text(workspace.params_file, params_text(params))
    add_rules(workspace)
    write_dvc_stages(Plan(Inventory(workspace, params), {}), add=True)
    _ensure_git(workspace.root)
    return workspace


def add_rules(workspace: Workspace) -> None:
    for name, template in RULES.items():
        path = workspace.root / name
        theirs = read_text(path).splitlines() if path.exists() else []
        if missing := [line for line in template.read_text().splitlines() if line not in theirs]:
            write_text(path, "\n".join([*theirs, *missing, ""]))


def _ensure_git(folder: Path) -> None:
    """DVC needs a git repository around the workspace. Everything else works without git."""
    if shutil.which("git") and not any((parent / ".git").exists() for parent in (folder, *folder.parents)):
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True, capture_output=True)
