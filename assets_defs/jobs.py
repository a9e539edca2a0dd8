"""The two jobs that do whatever is stale, however many backgrounds that touches."""

import dagster as dg

from assets_defs.rebuild import run_pending
from assets_defs.resources import WorkspaceResource, user_errors_as_failures
from hoc_pipeline.planning.staleness import pending, require_feasible
from hoc_pipeline.running.generations import make_next_generation
from hoc_pipeline.running.session import building, locked
from hoc_pipeline.storage.workspace import Workspace


@dg.op
def rebuild_what_is_stale(context: dg.OpExecutionContext, workspace: WorkspaceResource) -> None:
    stale = pending(workspace.builder.plan)
    context.log.info("%d outputs are stale. Each background's work appears as a run of its own.", len(stale))
    with user_errors_as_failures():
        require_feasible(stale)
        run_pending(context.instance, workspace.builder, stale)


@dg.op
def make_and_adopt_generation(context: dg.OpExecutionContext) -> int:
    with user_errors_as_failures():
        workspace = Workspace.at(".")
        with locked(workspace):
            number = make_next_generation(workspace)
            context.instance.add_run_tags(context.run_id, {"hoc/generation": str(number)})
            with building(workspace) as builder:
                run_pending(context.instance, builder, pending(builder.plan))
    return number


@dg.job
def rebuild() -> None:
    """Brings everything up to date and redoes nothing else, as `hoc build` does."""
    rebuild_what_is_stale()


@dg.job
def regenerate() -> None:
    """Draws new training frames, trains and scores on them, and switches to them only if all of that worked."""
    make_and_adopt_generation()
