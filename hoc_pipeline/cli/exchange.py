"""The commands that take files in from other tools and hand them out."""

from pathlib import Path

import click

from hoc_pipeline.cli.arguments import FOLDER, NEW_FOLDER
from hoc_pipeline.core.vocabulary import SPLITS, Split
from hoc_pipeline.formats.names import EXPORT_FORMATS
from hoc_pipeline.storage.workspace import Workspace


@click.command("import")
@click.argument("kind", type=click.Choice(["choc"], case_sensitive=False))
@click.argument("release", metavar="DIR", type=FOLDER)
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
@click.argument("destination", metavar="DIR", type=NEW_FOLDER)
@click.option("--split", type=click.Choice(SPLITS, case_sensitive=False), help="Only this split.")
@click.option("--workers", type=click.IntRange(1), help="Processes; by default, one per core.")
@click.pass_obj
def export(folder: Path, layout: str, destination: Path, split: Split | None, workers: int | None) -> None:
    """Write the dataset for other tools."""
    from hoc_pipeline.formats.export import export

    summary = export(Workspace.at(folder), layout, destination, split, workers)
    click.echo("\n".join([*summary["notes"], f"{summary['frames']:,} frames are in {destination}."]))


COMMANDS = (import_, export)
