"""The sensor and the schedule. Both are off until the user turns them on."""

import json

import dagster as dg

from assets_defs.jobs import rebuild, regenerate
from assets_defs.partitions import sync_partitions
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending
from hoc_pipeline.planning.watching import inputs_signature
from hoc_pipeline.running.session import is_building
from hoc_pipeline.settings.params import ScheduleParams
from hoc_pipeline.storage.workspace import Workspace

_QUIET_SECONDS = 10


@dg.sensor(job=rebuild, minimum_interval_seconds=_QUIET_SECONDS)
def inputs_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Rebuilds what is stale once inputs, params and splits stop changing. A failure waits for the next edit."""
    workspace = Workspace.at(".")
    signature, cursor = inputs_signature(workspace), json.loads(context.cursor or "{}")
    if signature != cursor.get("seen"):
        context.update_cursor(json.dumps({"seen": signature}))
        return dg.SkipReason("Something changed. Waiting to see that it has stopped changing.")
    if cursor.get("handled"):
        return dg.SkipReason("Nothing has changed.")
    if is_building(workspace):
        return dg.SkipReason("A build is running.")
    try:
        plan = plan_workspace(workspace)
    except HocError as error:
        return dg.SkipReason(str(error))
    sync_partitions(context.instance, plan)
    context.update_cursor(json.dumps({"seen": signature, "handled": True}))
    return dg.RunRequest() if pending(plan) else dg.SkipReason("Nothing is stale.")


def new_generation(params: ScheduleParams) -> dg.ScheduleDefinition:
    try:
        return dg.ScheduleDefinition(
            name="new_generation",
            job=regenerate,
            cron_schedule=params.cron,
            execution_timezone=params.timezone,
            should_execute=_none_under_way,
            description="A new generation of training frames, trained and scored. Set by `schedule` in params.yaml.",
        )
    except dg.DagsterInvalidDefinitionError as error:
        raise HocError(f"params.yaml: schedule.cron: {error}") from None


def _none_under_way(context: dg.ScheduleEvaluationContext) -> bool:
    """A generation that outlasts the period would otherwise be followed by an ever longer queue."""
    started = dg.RunsFilter(job_name=regenerate.name, statuses=[dg.DagsterRunStatus.STARTED])
    return not (context.instance.get_runs(started, limit=1) and is_building(Workspace.at(".")))
