"""The workspace that assets work in, with its lock and its Dask workers."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from pydantic import Field, PrivateAttr

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.running.builder import Builder
from hoc_pipeline.running.session import building
from hoc_pipeline.storage.workspace import Workspace


class WorkspaceResource(dg.ConfigurableResource):
    """Holds one build open for the whole of a run, so that its steps share a plan and warm Blender workers."""

    root: str = Field(default=".", description="The folder that holds params.yaml.")
    _builder: Builder = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["WorkspaceResource"]:
        with user_errors_as_failures(), building(Workspace.at(self.root)) as self._builder:
            yield self

    @property
    def builder(self) -> Builder:
        return self._builder


@contextmanager
def user_errors_as_failures() -> Iterator[None]:
    """Puts our message at the top of the run's log, where the stack trace would be."""
    try:
        yield
    except HocError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
