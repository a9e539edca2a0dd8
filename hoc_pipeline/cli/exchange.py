"""The commands that take files in from other tools and hand them out."""

import json
from pathlib import Path

import click

from hoc_pipeline.evaluation.printing import PROTOCOL_LABELS, PROTOCOLS, Protocol, format_table
from hoc_pipeline.formats.names import EXPORT_FORMATS
from hoc_pipeline.vocabulary import SPLITS, Split
from hoc_pipeline.workspace import Workspace

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command("import")
@click.argument("kind", type=click.Choice(["choc"], case_sensitive=False))
@click.argument("release", metavar="DIR", type=_FOLDER)
@click.pass_obj
def import_(folder: Path, kind: str, release: Path) -> None:
    """Take in the CHOC release: its inputs, its frames, or both."""
    from hoc_pipeline.formats.choc.importer import import_choc
    from hoc_pipeline.running.session import locked

    workspace = Workspace.at(folder)
    with locked(workspace):
        summary = import_choc(release, workspace)
    click.echo("\n".join(summary["notes"]))


@click.command()
@click.argument("layout", type=click.Choice(EXPORT_FORMATS, case_sensitive=False))
@click.argument("destination", metavar="DIR", type=_NEW_FOLDER)
@click.option("--split", type=click.Choice(SPLITS, case_sensitive=False), help="Only this split.")
@click.option("--workers", type=click.IntRange(1), help="Processes; by default, one per core.")
@click.pass_obj
def export(folder: Path, layout: str, destination: Path, split: Split | None, workers: int | None) -> None:
    """Write the dataset for other tools."""
    from hoc_pipeline.formats.export import export

    summary = export(Workspace.at(folder), layout, destination, split, workers)
    click.echo("\n".join([*summary["notes"], f"{summary['frames']:,} frames are in {destination}."]))


@click.command()
@click.argument("frames", metavar="FOLDER", type=_FOLDER)
@click.option("--out", metavar="DIR", type=_NEW_FOLDER, required=True, help="For predictions.jsonl and the overlays.")
@click.option("--weights", type=_FILE, help="A weights file to use in place of the workspace's.")
@click.pass_obj
def predict(folder: Path, frames: Path, out: Path, weights: Path | None) -> None:
    """Find containers in your own frames: rgb/<frame>.*, optional depth/<frame>.*, and camera.*."""
    from hoc_pipeline.evaluation.predict_folder import predict_folder

    summary = predict_folder(weights or Workspace.at(folder).weights_file, frames, out)
    click.echo(f"{summary['containers']:,} containers in {summary['frames']:,} frames: {out / 'predictions.jsonl'}")


@click.command()
@click.argument("truth", metavar="TRUTH.jsonl", type=_FILE)
@click.argument("predictions", metavar="PREDICTIONS.jsonl", type=_FILE)
@click.option("--protocol", type=click.Choice(PROTOCOLS, case_sensitive=False), default="exact", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
def score(truth: Path, predictions: Path, protocol: Protocol, as_json: bool) -> None:
    """Score any method's poses."""
    from hoc_pipeline.evaluation.scoring import score_files

    scored = score_files(truth, predictions, protocol)
    if as_json:
        click.echo(json.dumps(scored.table, indent=1))
    else:
        click.echo(f"AP in percent: {PROTOCOL_LABELS[protocol]}\n{format_table(scored.table)}")
    for note in scored.notes:
        click.echo(note, err=as_json)


COMMANDS = (import_, export, predict, score)
