"""What a stage's `make` is handed: all that the stage declared, and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.graph.stage import Source, Stage, Summary
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.settings.params import Params, narrowed
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import PREVIEW, Workspace


class UndeclaredError(LookupError):
    """A stage asked for something that is not in its fingerprint."""


@dataclass(frozen=True)
class DeclaredWorkspace(Workspace):
    readable: Mapping[str, frozenset[str] | None]  # outputs' names by stage; None for all of them

    def path(self, stage: str, name: str = "") -> Path:
        names = self.readable.get(stage, frozenset())
        if names is not None and name not in names:
            raise UndeclaredError(f"{stage} {name!r} is not among the stage's `needs`.")
        return super().path(stage, name)

    @property
    def inputs(self) -> Path:
        raise UndeclaredError("A stage reads the user's files through a source in its `reads`.")


@dataclass(frozen=True, eq=False)
class Job:
    name: str  # of the output
    out: Path  # an empty folder, or the name for a table; it becomes the output if `make` returns
    workspace: DeclaredWorkspace
    fingerprint: str  # equal for jobs that give the same output
    scratch: Path  # a name for a folder that outlives a kill, and goes when the output is made
    values: Mapping[str, Any]  # of the declared params, by dotted key
    found: Mapping[str, Any]  # by source
    needed: Mapping[str, Sequence[str]]  # names by stage
    device_index: int = 0

    @cached_property
    def params(self) -> Params:
        return narrowed(self.values)

    def read(self, source: Source) -> Any:
        return self.found[source.asset]

    def names(self, need: Stage) -> Sequence[str]:
        return self.needed[need.name]

    def path(self, need: Stage, name: str | None = None) -> Path:
        """An upstream output. The name may be left out where this job needs just one of that stage's."""
        if name is None:
            (name,) = self.names(need)
        return self.workspace.path(need.name, name)

    def summary(self, need: Stage, name: str | None = None) -> Summary:
        if (stamp := read_stamp(self.path(need, name))) is None:
            raise HocError(f"{self.path(need, name)}: it was removed during the build. Build again.")
        return stamp.summary

    def write_preview(self, rgb: np.ndarray) -> None:
        write_image(self.out / PREVIEW, rgb)
