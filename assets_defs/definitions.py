"""What `dagster dev` and `hoc ui` load, for the workspace in the current folder."""

import importlib.util
import os
import sys
from contextlib import suppress

import dagster as dg

from assets_defs.assets import source_specs, stage_asset
from assets_defs.automation import inputs_changed, new_generation, workspace_status
from assets_defs.instance import workspace_instance
from assets_defs.jobs import rebuild, regenerate
from assets_defs.partitions import sync_partitions
from assets_defs.report_server import serve_pages
from assets_defs.resources import WorkspaceResource
from assets_defs.status import up_to_date
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.stages.graph import ASSETS
from hoc_pipeline.storage.workspace import Workspace

USERS_FILE = "assets.py"


@dg.definitions
def defs() -> dg.Definitions:
    workspace = Workspace.at(".")
    # Dynamic partitions live in the instance, and `dagster asset materialize` runs no sensor to add them.
    with suppress(HocError), workspace_instance(workspace) as instance:
        sync_partitions(instance, plan_workspace(workspace))
    if os.environ.get("DAGSTER_IS_DEV_CLI"):
        serve_pages(workspace)
    ours = dg.Definitions(
        assets=[*source_specs(), *(stage_asset(workspace, name) for name in ASSETS)],
        asset_checks=[up_to_date],
        jobs=[rebuild, regenerate],
        sensors=[workspace_status, inputs_changed],
        schedules=[new_generation(workspace)],
        resources={"workspace": WorkspaceResource()},
        executor=dg.in_process_executor,  # the parallel work is on Dask
    )
    return dg.Definitions.merge(ours, _users_definitions(workspace))


def _users_definitions(workspace: Workspace) -> dg.Definitions:
    path = workspace.root / USERS_FILE
    spec = importlib.util.spec_from_file_location("workspace_assets", path)
    if not (path.is_file() and spec and spec.loader):
        return dg.Definitions()
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return dg.Definitions(
        assets=dg.load_assets_from_modules([module]), asset_checks=dg.load_asset_checks_from_modules([module])
    )
