"""A cheap sign that something which a user edits has changed, or is still being copied."""

import os
from contextlib import suppress
from pathlib import Path

from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace


def inputs_signature(workspace: Workspace) -> str:
    """Covers names, sizes and times, hidden files too: rsync and browsers copy under a hidden name."""
    paths = [workspace.params_file, workspace.splits_file]
    for folder, _, names in os.walk(workspace.inputs, followlinks=True):
        paths += [Path(folder, name) for name in names]
    entries = []
    for path in sorted(paths):
        with suppress(OSError):
            status = path.stat()
            entries.append((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest(entries)
