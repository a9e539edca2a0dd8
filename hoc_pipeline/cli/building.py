"""The commands that make a workspace and keep it up to date."""

import json
import os
import signal
import sys
from pathlib import Path

import click

from hoc_pipeline.cli.weights import WEIGHTS, weights_label
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.settings.presets import PRESETS
from hoc_pipeline.storage.workspace import Workspace


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--preset", type=click.Choice(list(PRESETS), case_sensitive=False), default="quick", show_default=True)
@click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="A param, such as poses.per_grasp=5.")
def init(folder: Path, preset: str, settings: tuple[str, ...]) -> None:
    """Make a workspace."""
    from hoc_pipeline.setup.init import init_workspace
    from hoc_pipeline.storage.files import parse_yaml

    values = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter(f"{setting!r} is not KEY=VALUE.", param_hint="--set")
        values[key.strip()] = parse_yaml(value, f"--set {key}")
    workspace = init_workspace(folder, preset, values)
    click.echo(f"Made {workspace.root}. Put any photos and meshes of your own in inputs/, then run `hoc build` there.")


def _known_target(context: click.Context, parameter: click.Parameter, value: str | tuple[str, ...] | None) -> object:
    """Not a `click.Choice`, which would load every stage for `hoc --help`."""
    from hoc_pipeline.stages.graph import TARGETS

    choice = click.Choice(list(TARGETS), case_sensitive=False)
    if isinstance(value, tuple):
        return [choice.convert(each, parameter, context) for each in value]
    return value and choice.convert(value, parameter, context)


@click.command()
@click.argument("target", required=False, callback=_known_target)
@click.option(
    "--force",
    metavar="ASSET",
    multiple=True,
    callback=_known_target,
    help="Make it again from nothing, and all that follows it.",
)
@click.pass_obj
def build(folder: Path, target: str | None, force: list[str]) -> None:
    """Bring everything up to date, or only TARGET: dataset, train, evaluate, or an asset that `hoc status` lists."""
    from hoc_pipeline.building.session import building
    from hoc_pipeline.cli.closing import print_closing, print_notes
    from hoc_pipeline.planning.estimates import Timings, in_words
    from hoc_pipeline.planning.staleness import require_feasible

    workspace = Workspace.at(folder)
    with building(workspace) as build:
        build.force(build.plan.named(force))
        if stale := build.pending(target):
            require_feasible(stale)
            outputs = "1 output" if len(stale) == 1 else f"{len(stale):,} outputs"
            click.echo(f"Building {outputs}, in about {in_words(Timings(workspace).total_seconds(build.plan, stale))}.")

            from assets_defs.jobs import run_here

            try:
                run_here(build, target)
            except HocError:
                print_notes(build)
                raise
        else:
            click.echo("Nothing is stale.")
    print_closing(build, target)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every stale output, as JSON.")
@click.pass_obj
def status(folder: Path, as_json: bool) -> None:
    """Say what is stale, why, and how long it will take. It fails if an input is bad."""
    from hoc_pipeline.planning import status as planning
    from hoc_pipeline.planning.plan import plan_workspace

    report = planning.status(plan_workspace(Workspace.at(folder)))
    click.echo(json.dumps(report, indent=1) if as_json else planning.status_text(report))
    if report["problems"]:
        raise HocError("\n".join(report["problems"]))


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.pass_obj
def ui(folder: Path, port: int) -> None:
    """Run Dagster's UI and daemon on this workspace, on loopback."""
    from assets_defs.instance import create_databases
    from hoc_pipeline.storage.files import read_text, write_text

    workspace = Workspace.at(folder)
    create_databases(workspace)
    os.chdir(workspace.root)
    # Not the workspace itself: even with telemetry off, the web server uploads any files in its home's `logs` folder.
    home = workspace.state / "dagster"
    write_text(home / "dagster.yaml", read_text(workspace.root / "dagster.yaml"))
    command = [sys.executable, "-m", "dagster", "dev", "--host", "127.0.0.1", "--port", str(port)]
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a script's `&` ignores it, and Dagster would then ignore SIGTERM too
    os.execve(sys.executable, command, os.environ | {"DAGSTER_HOME": str(home)})


@click.command()
@click.pass_obj
def verify(folder: Path) -> None:
    """Check stored files against their checksums, and labels against geometry."""
    from hoc_pipeline.building.verify import verify

    checked = verify(Workspace.at(folder))
    click.echo(f"{checked.files:,} files match their checksums, and {checked.frames:,} frames match their meshes.")


@click.command()
@click.pass_obj
def train(folder: Path) -> None:
    """Train on the stored dataset, without Dagster. Works under torchrun."""
    _build_from_stored_dataset(folder, "train")


@click.command()
@click.option("--weights", type=WEIGHTS, help="Score these weights instead, and change nothing in the workspace.")
@click.pass_obj
def evaluate(folder: Path, weights: Path | None) -> None:
    """Score the model on the stored dataset and the real sets, without Dagster, training it first if need be."""
    if weights is None:
        _build_from_stored_dataset(folder, "evaluate")
        return

    from hoc_pipeline.dataset.clips import open_clips
    from hoc_pipeline.dataset.reader import open_dataset
    from hoc_pipeline.evaluation.other_weights import score_weights
    from hoc_pipeline.graph.inventory import Inventory
    from hoc_pipeline.planning.staleness import plan_from_current_dataset
    from hoc_pipeline.settings.params import read_params
    from hoc_pipeline.stages.real_sets import scored_sets

    workspace = Workspace.at(folder)
    has_dataset = workspace.path("manifest").exists()
    test_split = open_dataset(plan_from_current_dataset(workspace).workspace, "test") if has_dataset else None
    sets = scored_sets(Inventory(workspace, read_params(workspace)))
    clips = open_clips(workspace) if workspace.path("clip_index").exists() else []
    click.echo(f"{weights_label(weights)}\n\n{score_weights(weights, test_split, sets, clips)}")


def _build_from_stored_dataset(folder: Path, target: str) -> None:
    from hoc_pipeline.building.session import building
    from hoc_pipeline.building.torchrun import assist_training
    from hoc_pipeline.cli.closing import print_closing
    from hoc_pipeline.planning.staleness import plan_from_current_dataset, require_feasible

    workspace = Workspace.at(folder)
    if int(os.environ.get("RANK", 0)) > 0:
        assist_training(plan_from_current_dataset(workspace))
        return
    with building(workspace, plan_from_current_dataset) as build:
        require_feasible(build.pending(target))
        build.ensure(build.plan.for_target(target))
    print_closing(build, target)


COMMANDS = (init, build, status, ui, verify, train, evaluate)
