"""`hoc predict`."""

from pathlib import Path

import click

from hoc_pipeline.cli.arguments import FILE, NEW_FOLDER
from hoc_pipeline.cli.weights import WEIGHTS, announce_weights

_SLOWEST_FPS, _FASTEST_FPS = 0.1, 10_000


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--out", metavar="DIR", type=NEW_FOLDER, required=True, help="For predictions.jsonl and the overlays.")
@click.option("--track", is_flag=True, help="Follow containers from frame to frame, and write overlay.mp4 too.")
@click.option("--fps", metavar="RATE", type=float, help="With --track: frames a second, where SOURCE has no clock.")
@click.option("--weights", type=WEIGHTS, help="By default the workspace's, or the shipped ones where there are none.")
@click.option("--camera", type=FILE, help="A camera file, where SOURCE has none or its own is wrong.")
@click.option("--color-topic", metavar="TOPIC", help="Where a bag has several colour streams.")
@click.option("--depth-topic", metavar="TOPIC", help="Where a bag has several depth streams.")
@click.pass_obj
def predict(
    folder: Path,
    source: Path,
    out: Path,
    track: bool,
    fps: float | None,
    weights: Path | None,
    camera: Path | None,
    color_topic: str | None,
    depth_topic: str | None,
) -> None:
    """Find containers in a recording, or in a folder of rgb/<frame>.*, optional depth/<frame>.*, and camera.*."""
    if fps is not None and not (track and _SLOWEST_FPS <= fps <= _FASTEST_FPS):
        raise click.UsageError(f"--fps goes with --track, and is from {_SLOWEST_FPS} to {_FASTEST_FPS:,}.")
    from hoc_pipeline.evaluation.predict_folder import predict_folder

    weights = announce_weights(folder, weights)
    summary = predict_folder(weights, source, out, camera, color_topic, depth_topic, track, fps)
    click.echo(f"{summary['containers']:,} containers in {summary['frames']:,} frames: {out / 'predictions.jsonl'}")
    if track:
        click.echo(f"{summary['tracks']:,} tracks: {out / summary['video']}")
