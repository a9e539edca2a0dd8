"""The commands that take files in from other tools and hand them out."""

import shlex
from pathlib import Path
from typing import Any

import click

from hoc_pipeline.cli.arguments import FILE, FOLDER, NEW_FOLDER
from hoc_pipeline.cli.weights import WEIGHTS, announce_weights
from hoc_pipeline.core.vocabulary import SPLITS, Split
from hoc_pipeline.formats.names import EXPORT_FORMATS
from hoc_pipeline.storage.workspace import Workspace

_PREDICTOR = "predictor"


@click.group("import", context_settings={"token_normalize_func": str.lower})
def import_() -> None:
    """Take in a photo from a recording, or the CHOC release."""


@import_.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="The photo's name; by default, the source's.")
@click.option("--frame", help="The name of the frame to take; by default, the clearest.")
@click.option("--camera", type=FILE, help="A camera file, if the source has none.")
@click.option("--color-topic", help="In a bag with several.")
@click.option("--depth-topic", help="In a bag with several.")
@click.pass_obj
def photo(folder: Path, source: Path, **choices: Any) -> None:
    """Make a background from a recording or a folder of frames."""
    from hoc_pipeline.recordings.photo_import import import_photo

    made = import_photo(source, Workspace.at(folder).inputs / "backgrounds", **choices)
    click.echo(f"The photo is in {made}. Run `hoc build` to use it.")


@import_.command()
@click.argument("release", metavar="DIR", type=FOLDER)
@click.pass_obj
def choc(folder: Path, release: Path) -> None:
    """Take in the CHOC release: its inputs, its frames, or both."""
    from hoc_pipeline.building.session import locked
    from hoc_pipeline.formats.choc.importer import import_choc

    workspace = Workspace.at(folder)
    with locked(workspace):
        summary = import_choc(release, workspace)
    click.echo("\n".join(summary["notes"]))


@click.command()
@click.argument("layout", type=click.Choice((*EXPORT_FORMATS, _PREDICTOR), case_sensitive=False))
@click.argument("destination", metavar="DIR", type=NEW_FOLDER)
@click.option("--split", type=click.Choice(SPLITS, case_sensitive=False), help="Only this split.")
@click.option("--workers", type=click.IntRange(1), help="Processes; by default, one per core.")
@click.option("--weights", type=WEIGHTS, help="For `predictor`; by default the workspace's, or else the shipped ones.")
@click.pass_obj
def export(
    folder: Path, layout: str, destination: Path, split: Split | None, workers: int | None, weights: Path | None
) -> None:
    """Write the dataset for other tools, or the model as a package that needs no PyTorch."""
    if layout == _PREDICTOR:
        if split or workers:
            raise click.UsageError("--split and --workers are for datasets, not for `predictor`.")
        from hoc_pipeline.models.export import export_predictor

        export_predictor(announce_weights(folder, weights), destination)
        click.echo(f"Install it with: pip install {shlex.quote(str(destination.absolute()))}")
        return
    if weights:
        raise click.UsageError("--weights is for `predictor`.")
    from hoc_pipeline.formats.export import export
    from hoc_pipeline.planning.staleness import plan_from_current_dataset

    summary = export(plan_from_current_dataset(Workspace.at(folder)).workspace, layout, destination, split, workers)
    click.echo("\n".join([*summary["notes"], f"{summary['frames']:,} frames are in {destination}."]))


COMMANDS = (import_, export)
