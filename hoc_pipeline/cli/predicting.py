"""`hoc predict`."""

from pathlib import Path

import click

from hoc_pipeline.cli.arguments import FILE, FOLDER, NEW_FOLDER
from hoc_pipeline.storage.workspace import Workspace


@click.command()
@click.argument("frames", metavar="FOLDER", type=FOLDER)
@click.option("--out", metavar="DIR", type=NEW_FOLDER, required=True, help="For predictions.jsonl and the overlays.")
@click.option("--weights", type=FILE, help="A weights file to use in place of the workspace's.")
@click.pass_obj
def predict(folder: Path, frames: Path, out: Path, weights: Path | None) -> None:
    """Find containers in your own frames: rgb/<frame>.*, optional depth/<frame>.*, and camera.*."""
    from hoc_pipeline.evaluation.predict_folder import predict_folder

    summary = predict_folder(weights or Workspace.at(folder).weights_file, frames, out)
    click.echo(f"{summary['containers']:,} containers in {summary['frames']:,} frames: {out / 'predictions.jsonl'}")
