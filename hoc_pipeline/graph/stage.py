"""The declaration of a stage. The plan, the folders, Dagster's assets and dvc.yaml are all derived from these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hoc_pipeline.graph.inventory import Inventory

if TYPE_CHECKING:
    from hoc_pipeline.graph.job import Job
    from hoc_pipeline.graph.previews import Preview
    from hoc_pipeline.storage.workspace import Workspace

Summary = dict[str, Any]  # JSON for the stamp: counts, `notes` for the user, and a checked stage's `expectations`
Target = Literal["dataset", "train", "evaluate"]


@dataclass(frozen=True)
class Grain:
    """What a stage makes one output for."""

    parts: tuple[str, ...]  # of an output's name, between slashes
    names: Callable[[Inventory], Iterable[str]]
    params: Sequence[str] = ()  # that decide the names, for DVC to watch

    @property
    def partitioned(self) -> bool:
        return self.parts[:1] == ("background",)


WORKSPACE = Grain((), lambda inventory: [""])
BACKGROUND = Grain(
    ("background",), lambda inventory: inventory.backgrounds if inventory.rendered else (), ["source", "backgrounds"]
)
OBJECT = Grain(("object",), lambda inventory: inventory.categories if inventory.rendered else (), ["objects"])
SHARD = Grain(("background", "object"), lambda inventory: inventory.shards if inventory.rendered else (), ["split"])


@dataclass(frozen=True)
class Found:
    """What one output takes from a source. `files` and `facts` go into its fingerprint, and must cover `value`."""

    value: Any = None  # what `job.read` gives
    files: Mapping[str, Path] = field(default_factory=dict)  # by a label that is the same on every machine
    facts: Mapping[str, str] = field(default_factory=dict)
    problems: Sequence[str] = ()  # why the output cannot be made
    paths: Sequence[Path] = ()  # the files and folders that `facts` stand for, which DVC must watch too


@dataclass(frozen=True, eq=False)
class Source:
    """Something of the user's that stages read."""

    asset: str
    description: str
    find: Callable[[Inventory, str], Found]  # given the output's name. It must be quick, as `hoc status` calls it
    paths: Sequence[str] = ("inputs",)  # where in the workspace it looks, for DVC to watch
    params: Sequence[str] = ()  # that it looks at, likewise
    version: int = 1  # raise it when the same files would be read differently


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    name: str  # its place under data/
    asset: str  # in Dagster. Stages that follow each other may share one
    description: str
    group: str  # in Dagster
    target: Target  # of `hoc build`, and the DVC stage
    per: Grain = WORKSPACE
    needs: Sequence["Stage"] = ()  # the outputs whose names agree with its own; for a whole workspace, all of them
    after: Sequence["Stage"] = ()  # checked stages that must have passed, although it does not read them
    reads: Sequence[Source] = ()
    params: Sequence[str] = ()  # dotted keys, or whole sections
    narrow: Callable[[Inventory, str, dict[str, Any]], dict[str, Any]] | None = None  # to those that one output reads
    problems: Callable[[Inventory], Sequence[str]] = lambda inventory: ()  # why a build is bound to fail here
    make: Callable[["Job"], Summary]  # it imports what it needs when it runs, so that planning stays quick
    preview: Callable[["Workspace", Sequence[str]], "Preview"] | None = None  # given the outputs' names
    version: int = 1  # raise it when the same inputs would give another output
    valid_since: int | None = None  # the earliest version whose outputs are still right, if not this one
    check: str | None = None  # what its `expectations` hold to, in words. A failure blocks what follows
    is_index: bool = False  # its output points into those that it needs, so its readers read them too
    on_workers: bool = False
    seconds: float = 1  # a guess at one core's time for one piece of work, until this machine has been timed
    work: Callable[[Inventory, str], int] = lambda inventory, name: 1  # pieces of work in one output
    work_unit: str = "output"
    work_done: Callable[[Path], int] = lambda scratch: 0  # by a run that was interrupted, given its `job.scratch`
    page: str | None = None  # a file of its output that opens from the UI
    metrics: str | None = None  # a file of its output that is copied to the workspace's metrics.json

    def accepts(self, version: int) -> bool:
        return (self.valid_since or self.version) <= version <= self.version

    @property
    def readable(self) -> set["Stage"]:
        """Those that it needs, and those that they index."""
        return {*self.needs, *(indexed for need in self.needs if need.is_index for indexed in need.readable)}
