"""`--weights`, and which weights a command takes without it."""

from pathlib import Path
from typing import Any

import click

from hoc_pipeline.cli.arguments import FILE
from hoc_pipeline.models.shipped import SHIPPED, SHIPPED_WEIGHTS, names_shipped
from hoc_pipeline.storage.workspace import Workspace


class _Weights(click.ParamType):
    name = "weights"

    def get_metavar(self, *_: Any, **__: Any) -> str:
        return f"FILE|{SHIPPED}"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return SHIPPED_WEIGHTS if names_shipped(value) else FILE.convert(value, param, ctx)


WEIGHTS = _Weights()


def weights_label(weights: Path) -> str:
    return f"Weights: {SHIPPED if weights == SHIPPED_WEIGHTS else weights}"


def announce_weights(folder: Path, asked: Path | None) -> Path:
    """Those asked for, else the workspace's, else the shipped ones. It prints which. Not for scoring."""
    workspace = Workspace(folder)
    if weights := asked or (workspace.weights_file if workspace.weights_file.is_file() else None):
        click.echo(weights_label(weights))
        return weights
    why = "this workspace has none yet" if workspace.params_file.is_file() else "this folder is not a workspace"
    click.echo(f"{weights_label(SHIPPED_WEIGHTS)}, as {why}.")
    return SHIPPED_WEIGHTS
