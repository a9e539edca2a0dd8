"""One build at a time in a workspace, and the tidying before and after it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hoc_pipeline.dataset.assignment import read_assignment, write_assignment
from hoc_pipeline.planning.plan import Plan, plan_workspace
from hoc_pipeline.planning.staleness import orphans, why_pending
from hoc_pipeline.running.builder import Builder
from hoc_pipeline.storage.files import PARTIAL_SUFFIX, remove, write_text
from hoc_pipeline.storage.workspace import NAMED_STAGES, Workspace

# A Dagster run inside `hoc build` joins the build that started it.
_open_builders: dict[Path, Builder] = {}


@contextmanager
def locked(workspace: Workspace) -> Iterator[None]:
    """Waits for any other process's build. The system frees the lock however that process ends."""
    lock = _lock(workspace)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Another build is running in {workspace.root}. Waiting for it to end.", file=sys.stderr, flush=True)
        lock.acquire(poll_interval=0.5)
    try:
        yield
    finally:
        lock.release()


def is_building(workspace: Workspace) -> bool:
    try:
        with _lock(workspace).acquire(blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def building(
    workspace: Workspace, planner: Callable[[Workspace], Plan] = plan_workspace, donors: Sequence[Workspace] = ()
) -> Iterator[Builder]:
    if workspace.root in _open_builders:
        yield _open_builders[workspace.root]
        return
    with locked(workspace):
        plan = planner(workspace)
        _prepare(plan)
        builder = _open_builders[workspace.root] = Builder(plan, [*donors, *workspace.kept_generations().values()])
        try:
            yield builder
        finally:
            del _open_builders[workspace.root]
            builder.close()
        _tidy(plan)


def publish_metrics(plan: Plan) -> None:
    """Copies current scores to metrics.json, which git tracks, from data/, which DVC does."""
    workspace = plan.workspace
    if why_pending(workspace, plan.units["evaluation", ""]) is None:
        scores = (workspace.path("evaluation") / "metrics.json").read_bytes()
        if not workspace.metrics_file.exists() or workspace.metrics_file.read_bytes() != scores:
            write_text(workspace.metrics_file, scores.decode())


def _lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.state / "build.lock", is_singleton=True)


def _prepare(plan: Plan) -> None:
    workspace = plan.workspace
    for pattern in ("", "data/", "data/*/", "data/*/*/"):
        for leftover in workspace.root.glob(f"{pattern}.*{PARTIAL_SUFFIX}"):
            remove(leftover)
    if plan.assignment is not None:
        if plan.assignment != read_assignment(workspace.splits_file):
            write_assignment(plan.assignment, workspace.splits_file)
        for stage in NAMED_STAGES:  # DVC wants every output that dvc.yaml lists, used or not
            (workspace.data / stage).mkdir(parents=True, exist_ok=True)


def _tidy(plan: Plan) -> None:
    publish_metrics(plan)
    # Until the new dataset is whole, the old manifest may still list the orphans.
    if plan.assignment is not None and why_pending(plan.workspace, plan.units["splits", ""]) is None:
        for orphan in orphans(plan):
            remove(orphan)
