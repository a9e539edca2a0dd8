"""The commands that make a workspace and keep it up to date."""

import json
import os
import signal
import sys
from pathlib import Path

import click

from hoc_pipeline.planning.stages import TARGETS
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


@click.command(epilog=f"Targets: {', '.join(TARGETS)}.")
@click.argument("target", metavar="[TARGET]", required=False, type=click.Choice(list(TARGETS), case_sensitive=False))
@click.pass_obj
def build(folder: Path, target: str | None) -> None:
    """Bring a target up to date; by default, everything."""
    from hoc_pipeline.cli.closing import print_closing, print_notes
    from hoc_pipeline.planning.estimates import Timings, in_words
    from hoc_pipeline.planning.staleness import pending, require_feasible
    from hoc_pipeline.running.session import building

    workspace = Workspace.at(folder)
    with building(workspace) as builder:
        stale = pending(builder.plan, target)
        if stale:
            require_feasible(stale)
            seconds = Timings(workspace).total_seconds(stale, builder.plan.params)
            outputs = "1 output" if len(stale) == 1 else f"{len(stale):,} outputs"
            click.echo(f"Building {outputs}, in about {in_words(seconds)}.")
            builder.start_ungated(stale)  # the workers need not wait for Dagster to load

            from assets_defs.instance import workspace_instance
            from assets_defs.rebuild import run_pending

            try:
                with workspace_instance(workspace) as instance:
                    run_pending(instance, builder, stale)
            finally:
                print_notes(builder.notes())
        else:
            click.echo("Nothing is stale.")
            print_notes(builder.notes())
    print_closing(builder, target)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every stale output, as JSON.")
@click.pass_obj
def status(folder: Path, as_json: bool) -> None:
    """Say what is stale, why, and how long it will take."""
    from hoc_pipeline.planning import status as planning
    from hoc_pipeline.planning.plan import plan_workspace

    report = planning.status(plan_workspace(Workspace.at(folder)))
    click.echo(json.dumps(report, indent=1) if as_json else planning.status_text(report))


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.pass_obj
def ui(folder: Path, port: int) -> None:
    """Run Dagster's UI and daemon on this workspace, on loopback."""
    from assets_defs.automation import new_generation
    from hoc_pipeline.planning.plan import plan_workspace
    from hoc_pipeline.storage.files import read_text, write_text

    workspace = Workspace.at(folder)
    new_generation(plan_workspace(workspace).params.schedule)  # a mistake in params.yaml is clearer here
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
    from hoc_pipeline.running.verify import verify

    checked = verify(Workspace.at(folder))
    click.echo(f"{checked.files:,} files match their checksums, and {checked.frames:,} frames match their meshes.")


@click.command()
@click.pass_obj
def train(folder: Path) -> None:
    """Train on the stored dataset, without Dagster. Works under torchrun."""
    _build_from_stored_dataset(folder, "trained_weights")


@click.command()
@click.pass_obj
def evaluate(folder: Path) -> None:
    """Score the model on the stored dataset, without Dagster, training it first if need be."""
    _build_from_stored_dataset(folder, "metric_tables", "ccm_metrics")


def _build_from_stored_dataset(folder: Path, *assets: str) -> None:
    from hoc_pipeline.cli.closing import print_closing
    from hoc_pipeline.planning.plan import plan_from_stored_dataset
    from hoc_pipeline.running.produce import assist_training
    from hoc_pipeline.running.session import building

    workspace = Workspace.at(folder)
    if int(os.environ.get("RANK", 0)) > 0:
        assist_training(plan_from_stored_dataset(workspace))
        return
    with building(workspace, plan_from_stored_dataset) as builder:
        builder.ensure(unit for asset in assets for unit in builder.plan.of_asset(asset))
    print_closing(builder, assets[0])


COMMANDS = (init, build, status, ui, verify, train, evaluate)
