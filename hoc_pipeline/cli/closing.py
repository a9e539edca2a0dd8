"""What a build prints when it is done."""

from collections import Counter
from collections.abc import Sequence

import click

from hoc_pipeline.building.build import Build
from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.evaluation.closing import closing_tables
from hoc_pipeline.planning.plan import Unit
from hoc_pipeline.stages.metrics import real_scores

_NOTES_SHOWN = 25


def print_notes(build: Build) -> None:
    notes = build.notes()
    for note in notes[:_NOTES_SHOWN]:
        click.echo(f"Note: {note}")
    if len(notes) > _NOTES_SHOWN:
        click.echo(f"{len(notes) - _NOTES_SHOWN:,} more notes are in the assets' metadata in `hoc ui`.")
    if build.restored:
        assets = Counter(unit.stage.asset for unit in build.plan.units.values() if unit in build.restored)
        click.echo(f"Brought back from kept work: {_counts(assets)}.")
    if build.set_aside:
        click.echo(f"Set aside in {build.kept.folder}, in case you undo this: {_counts(build.set_aside)}.")
    if build.deleted:
        click.echo(f"Deleted the {build.deleted:,} oldest pieces of kept work, to stay within keep.gigabytes.")


def print_closing(build: Build, target: str | None) -> None:
    print_notes(build)
    plan, workspace = build.plan, build.plan.workspace
    units = plan.for_target(target)
    stages = {unit.stage.name for unit in units}
    if ("manifest", "") in plan.units and "splits" in stages:
        manifest, splits = (build.stamps[plan.units[stage, ""]].summary for stage in ("manifest", "splits"))
        click.echo(
            f"Dataset: {manifest['frames']:,} frames ({_counts({split: splits[split] for split in SPLITS})}), "
            f"{manifest['on_synthetic_backgrounds']:,} of them on synthetic backgrounds."
        )
    elif "poses" in stages:
        _print_planned(build, [unit for unit in units if unit.stage.name == "poses"])
    if "clip_index" in stages:
        clips = build.stamps[plan.units["clip_index", ""]].summary
        click.echo(f"Clips: {clips['clips']:,}, with {clips['frames']:,} frames.")
    if "model" in stages:
        click.echo(f"Weights: {workspace.weights_file}")
    test_scores = workspace.path("evaluation") if "evaluation" in stages else None
    tracking_scores = workspace.path("tracking") if "tracking" in stages else None
    if tables := closing_tables(test_scores, real_scores(workspace, (unit.key for unit in units)), tracking_scores):
        click.echo(f"\n{tables}")
    if "report" in stages:
        click.echo(f"\nReport: {workspace.path('report') / 'index.html'}")


def _print_planned(build: Build, poses: Sequence[Unit]) -> None:
    by_grasp: Counter[str] = Counter()
    by_split: Counter[str] = Counter(dict.fromkeys(SPLITS, 0))
    for unit in poses:
        summary = build.stamps[unit].summary
        by_grasp.update(summary["by_grasp"])
        by_split.update(dict.fromkeys(build.plan.inventory.shards[unit.name], summary["frames"]))
    click.echo(f"Planned: {by_grasp.total():,} frames ({_counts(by_split)}; {_counts(by_grasp)}).")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
