"""The workspace's own Dagster instance."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import dagster as dg

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import read_yaml
from hoc_pipeline.storage.workspace import Workspace

# Capturing a step's output starts four processes, and the user is watching that output anyway.
_NO_CAPTURE = {
    "compute_logs": {"module": "dagster.core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
}


@contextmanager
def workspace_instance(workspace: Workspace) -> Iterator[dg.DagsterInstance]:
    """Works in the workspace's folder meanwhile, because the paths in dagster.yaml are relative to it."""
    if not (workspace.root / "dagster.yaml").is_file():
        raise HocError(f"{workspace.root}: dagster.yaml is missing. Copy one from a workspace made by `hoc init`.")
    with chdir(workspace.root), tempfile.TemporaryDirectory() as home:
        Path(home, "dagster.yaml").write_text(
            json.dumps((read_yaml(workspace.root / "dagster.yaml") or {}) | _NO_CAPTURE)
        )
        with dg.DagsterInstance.from_config(home) as instance:
            yield instance
