"""The command that shows a dataset before a model is trained on it."""

from pathlib import Path

import click

from hoc_pipeline.storage.workspace import Workspace


@click.command()
@click.argument("page", metavar="FILE.html", type=click.Path(dir_okay=False, path_type=Path))
@click.pass_obj
def preview(folder: Path, page: Path) -> None:
    """Write a report on the dataset alone, which needs no model."""
    if page.suffix.lower() != ".html":
        raise click.UsageError(f"{page}: give the page a name that ends in .html.")
    from hoc_pipeline.planning.staleness import plan_from_current_dataset
    from hoc_pipeline.report.page import Sources, write_report
    from hoc_pipeline.stages.report import ALL_PARAMS, CREDITS

    inventory = plan_from_current_dataset(Workspace.at(folder)).inventory
    params, credits = (source.find(inventory, "").value for source in (ALL_PARAMS, CREDITS))
    write_report(Sources(inventory.workspace, params, credits=credits, with_model=False), page)
    click.echo(f"Report: {page.absolute()}")
