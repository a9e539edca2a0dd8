"""Folders that the user names for a command's results."""

import os
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.file_names import require_writable_path
from hoc_pipeline.storage.workspace import Workspace


def require_destination(folder: Path) -> None:
    """Refuses a file, an impossible name, and any place that a workspace's builds would clear out or replace."""
    require_writable_path(folder)
    if folder.exists() and not folder.is_dir():
        raise HocError(f"{folder}: is a file. Give a folder.")
    # Both as typed and with links followed: `data` may itself be a link to a larger disk.
    for whole in (Path(os.path.normpath(folder.absolute())), folder.resolve()):
        for workspace in map(Workspace, whole.parents):
            for owned in (workspace.data, workspace.generations, workspace.state):
                if folder.resolve().is_relative_to(owned.resolve()) and workspace.params_file.is_file():
                    raise HocError(
                        f"{folder}: builds own {owned}, and delete what they did not make there. Give another folder."
                    )


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HocError(f"{folder}: {error.strerror}. Give a folder that you can write to.") from None
