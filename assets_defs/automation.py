"""The sensors and the schedule. Only the sensor that reports, and starts nothing, is on from the first."""

import json
import time
from typing import Any

import dagster as dg

from assets_defs.jobs import rebuild, regenerate
from assets_defs.status import show_workspace
from hoc_pipeline.building.session import locked_if_idle
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending
from hoc_pipeline.planning.watching import signature
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.storage.workspace import Workspace

_STATUS_SECONDS = 5
_QUIET_SECONDS = 10
_TICK_BUDGET_SECONDS = 30  # Dagster allows a sensor 60


@dg.sensor(minimum_interval_seconds=_STATUS_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING)
def workspace_status(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Shows what `hoc status` would say, in each asset's check `up_to_date`. It never starts a run."""
    workspace = Workspace.at(".")
    with locked_if_idle(workspace) as lock:
        if not lock:
            return dg.SkipReason("A build is running.")
        ended = context.instance.get_run_records(limit=1, order_by="update_timestamp")
        minute = time.time() // 60  # params may name files anywhere, which only a plan looks at
        seen = f"{_edits(workspace)} {signature(workspace.data)} {[run.update_timestamp for run in ended]} {minute}"
        if seen != context.cursor and show_workspace(context.instance, workspace, seconds=_TICK_BUDGET_SECONDS):
            context.update_cursor(seen)
    return dg.SkipReason("The assets show the workspace as it is.")


@dg.sensor(job=rebuild, minimum_interval_seconds=_QUIET_SECONDS)
def inputs_changed(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Rebuilds what is stale once inputs, params and splits stop changing. A failure waits for the next edit."""
    workspace = Workspace.at(".")
    seen, cursor = _edits(workspace), json.loads(context.cursor or "{}")
    if seen != cursor.get("seen"):
        context.update_cursor(json.dumps({"seen": seen}))
        return dg.SkipReason("Something changed. Waiting to see that it has stopped changing.")
    if cursor.get("handled"):
        return dg.SkipReason("Nothing has changed.")
    with locked_if_idle(workspace) as lock:
        if not lock:
            return dg.SkipReason("A build is running.")
        context.update_cursor(json.dumps({"seen": seen, "handled": True}))
        try:
            return dg.RunRequest() if pending(plan_workspace(workspace)) else dg.SkipReason("Nothing is stale.")
        except HocError:
            return dg.RunRequest()  # which fails with the message, where the user will see it


def new_generation(workspace: Workspace) -> dg.ScheduleDefinition:
    """If params.yaml cannot say when, the schedule ticks hourly and fails with the reason."""
    schedule: dict[str, Any] = {
        "name": "new_generation",
        "job": regenerate,
        "description": "A new generation of training frames, trained and scored. Set by `schedule` in params.yaml.",
    }
    try:
        when = read_params(workspace).schedule
        return dg.ScheduleDefinition(
            **schedule, cron_schedule=when.cron, execution_timezone=when.timezone, should_execute=_none_under_way
        )
    except HocError as error:
        problem = str(error)
    except dg.DagsterInvalidDefinitionError as error:
        problem = f"{workspace.params_file}: schedule.cron: {error}"

    def fail(context: dg.ScheduleEvaluationContext) -> bool:
        raise dg.Failure(f"{problem}\nMend it, then reload the definitions.")

    schedule["description"] = problem
    return dg.ScheduleDefinition(**schedule, cron_schedule="@hourly", should_execute=fail)


def _edits(workspace: Workspace) -> str:
    return signature(workspace.params_file, workspace.splits_file, workspace.inputs)


def _none_under_way(context: dg.ScheduleEvaluationContext) -> bool:
    """A generation that outlasts the period would otherwise be followed by an ever longer queue."""
    started = dg.RunsFilter(job_name=regenerate.name, statuses=[dg.DagsterRunStatus.STARTED])
    with locked_if_idle(Workspace.at(".")) as lock:
        return lock is not None or not context.instance.get_runs(started, limit=1)
