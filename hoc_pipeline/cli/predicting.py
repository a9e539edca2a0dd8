"""`hoc predict`."""

from pathlib import Path

import click

from hoc_pipeline.cli.arguments import FILE, NEW_FOLDER
from hoc_pipeline.storage.workspace import Workspace


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--out", metavar="DIR", type=NEW_FOLDER, required=True, help="For predictions.jsonl and the overlays.")
@click.option("--weights", type=FILE, help="A weights file to use in place of the workspace's.")
@click.option("--camera", type=FILE, help="A camera file, where SOURCE has none or its own is wrong.")
@click.option("--color-topic", metavar="TOPIC", help="Where a bag has several colour streams.")
@click.option("--depth-topic", metavar="TOPIC", help="Where a bag has several depth streams.")
@click.pass_obj
def predict(
    folder: Path,
    source: Path,
    out: Path,
    weights: Path | None,
    camera: Path | None,
    color_topic: str | None,
    depth_topic: str | None,
) -> None:
    """Find containers in a recording, or in a folder of rgb/<frame>.*, optional depth/<frame>.*, and camera.*."""
    from hoc_pipeline.evaluation.predict_folder import predict_folder

    summary = predict_folder(
        weights or Workspace.at(folder).weights_file, source, out, camera, color_topic, depth_topic
    )
    click.echo(f"{summary['containers']:,} containers in {summary['frames']:,} frames: {out / 'predictions.jsonl'}")
