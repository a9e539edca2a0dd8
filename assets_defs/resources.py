"""The workspace that a run works in, with its lock and its Dask workers."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import dagster as dg
from pydantic import Field, PrivateAttr

from assets_defs.partitions import background_of
from assets_defs.runs import Runs
from assets_defs.status import show_plan, show_workspace
from hoc_pipeline.building.build import Build
from hoc_pipeline.building.session import building, locked
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.stages.graph import TARGETS
from hoc_pipeline.storage.workspace import Workspace


class WorkspaceResource(dg.ConfigurableResource):
    """Holds one build open for the whole of a run, so that its steps share a plan and warm Blender workers."""

    force: list[str] = Field(
        default=[], description="Assets of this run to make again from nothing, with all that follows them in it."
    )
    _stack: ExitStack = PrivateAttr()
    _runs: Runs | None = PrivateAttr(default=None)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["WorkspaceResource"]:
        with ExitStack() as self._stack:
            yield self

    def open(
        self, context: dg.OpExecutionContext, begin: Callable[[Workspace], AbstractContextManager[Build]] = building
    ) -> Runs:
        """In the first step that asks, so that a mistake in params.yaml is that step's failure."""
        if self._runs is None:
            if unknown := set(self.force) - TARGETS.keys():
                raise HocError(f"force: there is no asset {min(unknown)!r}. Choose from {', '.join(TARGETS)}.")
            workspace, partition = Workspace.at("."), context.run.tags.get("dagster/partition")
            background = partition and background_of(partition)
            self._stack.enter_context(locked(workspace))
            self._stack.callback(show_workspace, context.instance, workspace, background)
            build = self._stack.enter_context(begin(workspace))
            selected = {key.to_user_string() for key in context.run.asset_selection or ()}
            build.force(
                unit
                for unit in build.plan.named(self.force)
                if (not selected or unit.stage.asset in selected)
                and (not background or unit.background in (None, background))
            )
            show_plan(context.instance, build.plan, build.verdicts, background)
            self._runs = Runs(context.instance, build)
        return self._runs
