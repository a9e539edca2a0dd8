"""`hoc score`."""

import json
from pathlib import Path

import click

from hoc_pipeline.cli.arguments import FILE
from hoc_pipeline.evaluation.printing import PROTOCOL_LABELS, PROTOCOLS, Protocol, format_table


@click.command()
@click.argument("truth", metavar="TRUTH.jsonl", type=FILE)
@click.argument("predictions", metavar="PREDICTIONS.jsonl", type=FILE)
@click.option("--protocol", type=click.Choice(PROTOCOLS, case_sensitive=False), default="exact", show_default=True)
@click.option("--incomplete", is_flag=True, help="Some containers in view have no truth.")
@click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
def score(truth: Path, predictions: Path, protocol: Protocol, incomplete: bool, as_json: bool) -> None:
    """Score any method's poses."""
    from hoc_pipeline.evaluation.scoring import score_files

    scored = score_files(truth, predictions, protocol, complete=not incomplete)
    if as_json:
        click.echo(json.dumps(scored.table, indent=1))
    else:
        click.echo(f"AP in percent: {PROTOCOL_LABELS[protocol]}\n{format_table(scored.table, scored.intervals)}")
    for note in scored.notes:
        click.echo(note, err=as_json)
