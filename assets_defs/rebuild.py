"""Turns what the planner finds stale into Dagster runs. `hoc build`, the sensor and the schedule all end here."""

from collections.abc import Collection
from functools import cache

import dagster as dg

from assets_defs import assets
from assets_defs.partitions import background_of, partition_key, sync_partitions
from assets_defs.resources import WorkspaceResource
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.running.builder import Builder

_IN_PROCESS_TAG = "hoc/in_process"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_OBJECT_ASSETS = ("objects", "grasp_sets")


def run_pending(instance: dg.DagsterInstance, builder: Builder, pending: Collection[Unit]) -> None:
    """One run for the objects, one per background, and one for the rest.

    The runs go one after another, but the workers are given every background's work at once.
    """
    _fail_abandoned_runs(instance)
    sync_partitions(instance, builder.plan)
    pending = list(dict.fromkeys([*pending, *_never_recorded(instance, builder.plan.with_upstream(pending))]))
    builder.start_ungated(pending)
    succeeded = _run(instance, builder, [unit for unit in pending if unit.stage.asset in _OBJECT_ASSETS])
    builder.start(unit for unit in pending if unit.stage.on_workers)

    by_background: dict[str, list[Unit]] = {}
    for unit in pending:
        if unit.background is not None and (succeeded or not unit.gates):
            by_background.setdefault(unit.background, []).append(unit)
    for background, units in sorted(by_background.items()):
        succeeded &= _run(instance, builder, units, partition_key(background))
    if succeeded:
        _run(instance, builder, [u for u in pending if u.background is None and u.stage.asset not in _OBJECT_ASSETS])
    builder.problems.raise_if_any()


def _run(instance: dg.DagsterInstance, builder: Builder, units: list[Unit], partition: str | None = None) -> bool:
    """Whether the run succeeded. What the user can fix is left in `builder.problems`; anything else is raised."""
    if not units:
        return True
    job = _job(frozenset(unit.stage.asset for unit in units), str(builder.plan.workspace.root))
    try:
        job.execute_in_process(_QUIET, instance, partition, tags={_IN_PROCESS_TAG: "true"})
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except dg.Failure as failure:
        builder.problems.add(str(failure.description))
        with builder.problems.collect():
            # The step that failed has stopped the later ones, whose problems the user should hear of too.
            builder.ensure(unit for unit in units if unit.stage.on_workers)
        return False
    except dg.DagsterError:
        if not any(builder.failed_its_check(unit) for unit in units):
            raise
        return False
    return True


@cache
def _job(selection: frozenset[str], root: str) -> dg.JobDefinition:
    definitions = dg.Definitions(
        assets=dg.load_assets_from_modules([assets]),
        jobs=[dg.define_asset_job("hoc_build", dg.AssetSelection.assets(*selection))],
        resources={"workspace": WorkspaceResource(root=root)},
    )
    return definitions.resolve_job_def("hoc_build")


def _never_recorded(instance: dg.DagsterInstance, units: list[Unit]) -> list[Unit]:
    """Outputs that came with `dvc pull`, or were finished just as a build was killed. A run shows them in the UI."""
    recorded: dict[str, set[str | None]] = {}
    for asset in {unit.stage.asset for unit in units}:
        key = dg.AssetKey(asset)
        recorded[asset] = {background_of(partition) for partition in instance.get_materialized_partitions(key)}
        if instance.get_latest_materialization_event(key):
            recorded[asset].add(None)
    return [unit for unit in units if unit.background not in recorded[unit.stage.asset]]


def _fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """We hold the workspace's lock, so any run of an earlier build that looks alive was killed."""
    alive = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=alive, tags={_IN_PROCESS_TAG: "true"})):
        instance.report_run_failed(run, "The build was killed.")
