"""The two jobs that do whatever is stale. Each has a step for every asset."""

from typing import Any

import dagster as dg

from assets_defs.assets import user_errors_as_failures
from assets_defs.instance import workspace_instance
from assets_defs.records import upstream_of
from assets_defs.runs import IN_PROCESS, QUIET, Runs
from assets_defs.status import show_plan
from hoc_pipeline.building.build import Build
from hoc_pipeline.building.generations import adopt_generation, next_generation
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.staleness import require_feasible
from hoc_pipeline.stages.graph import ASSETS

_STEP: dict[str, Any] = {"required_resource_keys": {"workspace"}, "out": dg.Out(dg.Nothing)}
_AFTER = {"after": dg.In(dg.Nothing)}


@dg.op(**_STEP)
def plan(context: dg.OpExecutionContext) -> None:
    with user_errors_as_failures():
        _announce(context, context.resources.workspace.open(context).build)


@dg.op(**_STEP)
def plan_generation(context: dg.OpExecutionContext) -> None:
    with user_errors_as_failures():
        build: Build = context.resources.workspace.open(context, next_generation).build
        context.instance.add_run_tags(context.run_id, {"hoc/generation": str(build.plan.params.generation)})
        _announce(context, build)


@dg.op(ins=_AFTER, **_STEP)
def make_asset(context: dg.OpExecutionContext) -> None:
    """Each step of this op is named after its asset."""
    runs: Runs = context.resources.workspace.open(context)
    asset = context.op_handle.name
    units = runs.build.plan.of_asset(asset)
    with user_errors_as_failures(), runs.step(context.run_id):
        runs.make_upstream(units)
        if stale := runs.make(asset, units):
            context.log.info("%d of its %d outputs were stale.", stale, len(units))
        runs.build.require(units)
        if not stale:
            context.log.info("Skipped: it is up to date.")


@dg.op(ins=_AFTER, **_STEP)
def adopt(context: dg.OpExecutionContext) -> None:
    with user_errors_as_failures():
        adopt_generation(context.resources.workspace.open(context).build)


def _announce(context: dg.OpExecutionContext, build: Build) -> None:
    stale = build.pending(context.run.tags.get("hoc/target"))
    require_feasible(stale)
    context.log.info("%d outputs are stale. Each asset is made in a run of its own, tagged with this one.", len(stale))


def _asset_steps(planned: object) -> list[object]:
    """A step with many outputs does not wait on success upstream, as one bad photo leaves the others worth doing."""
    steps: dict[str, object] = {}
    for place, asset in enumerate(ASSETS):
        waits = [steps[other] for other in upstream_of(asset) if other in steps and not ASSETS[asset][0].per.parts]
        steps[asset] = make_asset.alias(asset).tag({"dagster/priority": str(-place)})(after=[planned, *waits])
    return list(steps.values())


@dg.job
def rebuild() -> None:
    """Brings everything up to date and redoes nothing else, as `hoc build` does."""
    _asset_steps(plan())


@dg.job
def regenerate() -> None:
    """Draws new training frames, trains and scores on them, and stays with them only if all of that worked."""
    adopt(after=_asset_steps(plan_generation()))


def run_here(build: Build, target: str | None) -> None:
    """`hoc build`: the job `rebuild`, as far as the target, in this process."""
    units = build.plan.for_target(target)
    with workspace_instance(build.plan.workspace) as instance:
        show_plan(instance, build.plan, build.verdicts)
        runs = Runs(instance, build)
        result = rebuild.execute_in_process(
            QUIET,
            instance,
            raise_on_error=False,
            op_selection=["plan", *dict.fromkeys(unit.stage.asset for unit in units)],
            resources={"workspace": runs},
            tags=IN_PROCESS | ({"hoc/target": target} if target else {}),
        )
        show_plan(instance, build.plan, build.verdicts)
        run = instance.get_run_by_id(result.run_id)
    if run and run.status == dg.DagsterRunStatus.CANCELED:
        raise KeyboardInterrupt
    if runs.crash:
        raise runs.crash
    build.require(units)
    if not result.success:
        failures = (event.step_failure_data.error for event in result.get_step_failure_events())
        raise HocError(
            "\n".join(error.message.removeprefix(f"{error.cls_name}: ") for error in failures if error)
            or "The run failed. `hoc ui` has its log."
        )
