"""The workspace's own Dagster instance."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import FileLock

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import PARTIAL_SUFFIX, read_yaml, remove
from hoc_pipeline.storage.workspace import Workspace

# Capturing a step's output starts four processes, and the user is watching that output anyway.
_NO_CAPTURE = {
    "compute_logs": {"module": "dagster.core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
}
_DATABASE_FOLDERS = ("history", "schedules")


@contextmanager
def workspace_instance(workspace: Workspace) -> Iterator[dg.DagsterInstance]:
    """Works in the workspace's folder meanwhile, because the paths in dagster.yaml are relative to it."""
    create_databases(workspace)
    with chdir(workspace.root), _instance(_settings(workspace) | _NO_CAPTURE) as instance:
        yield instance


def create_databases(workspace: Workspace) -> None:
    """Makes them aside and moves them in, as Dagster adds a table at a time and never mends what a kill leaves."""
    match _settings(workspace):
        case {"storage": {"sqlite": {"base_dir": str(base_dir)}}}:
            base = workspace.root / base_dir
        case _:
            return
    with FileLock(base / "creating.lock"):
        if missing := [name for name in _DATABASE_FOLDERS if not (base / name).exists()]:
            partial = base / PARTIAL_SUFFIX
            remove(partial)
            with _instance({"storage": {"sqlite": {"base_dir": str(partial)}}}):
                for name in missing:
                    (partial / name).rename(base / name)
            remove(partial)


def _settings(workspace: Workspace) -> dict[str, Any]:
    if not (workspace.root / "dagster.yaml").is_file():
        raise HocError(f"{workspace.root}: dagster.yaml is missing. Copy one from a workspace made by `hoc init`.")
    return read_yaml(workspace.root / "dagster.yaml") or {}


@contextmanager
def _instance(settings: dict[str, Any]) -> Iterator[dg.DagsterInstance]:
    with tempfile.TemporaryDirectory() as home:
        Path(home, "dagster.yaml").write_text(json.dumps(settings))
        with dg.DagsterInstance.from_config(home) as instance:
            yield instance
