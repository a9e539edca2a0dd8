"""The workspace's own Dagster instance."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager

import dagster as dg

from hoc_pipeline.errors import HocError
from hoc_pipeline.workspace import Workspace


@contextmanager
def workspace_instance(workspace: Workspace) -> Iterator[dg.DagsterInstance]:
    """Works in the workspace's folder meanwhile, because the paths in dagster.yaml are relative to it."""
    if not (workspace.root / "dagster.yaml").is_file():
        raise HocError(f"{workspace.root}: dagster.yaml is missing. Copy one from a workspace made by `hoc init`.")
    with chdir(workspace.root), dg.DagsterInstance.from_config(str(workspace.root)) as instance:
        yield instance
