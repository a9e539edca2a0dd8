"""What a build prints when it is done."""

from collections import Counter
from collections.abc import Sequence

import click

from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.evaluation.printing import HEADLINE, format_table, table_title
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.running.builder import Builder
from hoc_pipeline.storage.files import read_json

_NOTES_SHOWN = 25


def print_notes(notes: Sequence[str]) -> None:
    for note in notes[:_NOTES_SHOWN]:
        click.echo(f"Note: {note}")
    if len(notes) > _NOTES_SHOWN:
        click.echo(f"{len(notes) - _NOTES_SHOWN:,} more notes are in the assets' metadata in `hoc ui`.")


def print_closing(builder: Builder, target: str | None) -> None:
    plan, workspace = builder.plan, builder.plan.workspace
    units = plan.for_target(target)
    stages = {unit.stage.name for unit in units}
    if ("manifest", "") in plan.units and "splits" in stages:
        manifest, splits = (builder.stamp(plan.units[stage, ""]).summary for stage in ("manifest", "splits"))
        click.echo(
            f"Dataset: {manifest['frames']:,} frames ({_counts({split: splits[split] for split in SPLITS})}), "
            f"{manifest['on_synthetic_backgrounds']:,} of them on synthetic backgrounds."
        )
    elif "poses" in stages:
        _print_planned(builder, [unit for unit in units if unit.stage.name == "poses"])
    if "model" in stages:
        click.echo(f"Weights: {workspace.weights_file}")
    for stage, title in (("ccm", "CCM's real videos"), ("evaluation", "Unseen test objects")):
        if stage in stages and (stage != "ccm" or plan.params.evaluate.ccm):
            depth, protocol, solver = HEADLINE
            table = read_json(workspace.path(stage) / "metrics.json")[depth][protocol][solver]
            click.echo(f"\n{title}. {table_title(*HEADLINE)}\n{format_table(table)}")
    if "report" in stages:
        click.echo(f"\nReport: {workspace.path('report') / 'index.html'}")


def _print_planned(builder: Builder, poses: Sequence[Unit]) -> None:
    assert builder.plan.assignment is not None
    by_grasp: Counter[str] = Counter()
    by_split: Counter[str] = Counter(dict.fromkeys(SPLITS, 0))
    for unit in poses:
        summary = builder.stamp(unit).summary
        by_grasp.update(summary["by_grasp"])
        by_split.update(dict.fromkeys(builder.plan.assignment.splits_of(*unit.name.split("/")), summary["frames"]))
    click.echo(f"Planned: {by_grasp.total():,} frames ({_counts(by_split)}; {_counts(by_grasp)}).")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
