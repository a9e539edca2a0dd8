"""What `dagster dev` and `hoc ui` load, for the workspace in the current folder."""

import dagster as dg

from assets_defs import assets
from assets_defs.automation import inputs_changed, new_generation
from assets_defs.instance import workspace_instance
from assets_defs.jobs import rebuild, regenerate
from assets_defs.partitions import sync_partitions
from assets_defs.resources import WorkspaceResource
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.storage.workspace import Workspace


@dg.definitions
def defs() -> dg.Definitions:
    plan = plan_workspace(Workspace.at("."))
    # Dynamic partitions live in the instance. Only a sensor could add them later, and ours starts off.
    with workspace_instance(plan.workspace) as instance:
        sync_partitions(instance, plan)
    return dg.Definitions(
        assets=dg.load_assets_from_modules([assets]),
        jobs=[rebuild, regenerate],
        sensors=[inputs_changed],
        schedules=[new_generation(plan.params.schedule)],
        resources={"workspace": WorkspaceResource()},
        executor=dg.in_process_executor,  # the parallel work is on Dask
    )
