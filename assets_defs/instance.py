"""The workspace's own Dagster instance."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager

import dagster as dg
from dagster._core.instance.ref import InstanceRef

from hoc_pipeline.core.errors import HocError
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
    with chdir(workspace.root):
        reference = InstanceRef.from_dir(str(workspace.root), overrides=_NO_CAPTURE)
        with dg.DagsterInstance.from_ref(reference) as instance:
            yield instance
