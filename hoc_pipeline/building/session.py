"""One build at a time in a workspace, and the tidying before and after it."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from filelock import FileLock, Timeout

from hoc_pipeline.building.build import Build
from hoc_pipeline.building.produce import set_aside
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import Plan, plan_workspace
from hoc_pipeline.planning.staleness import orphans
from hoc_pipeline.planning.upgrade import stored_stamps
from hoc_pipeline.planning.watching import signature
from hoc_pipeline.setup.dvc_file import write_dvc_stages
from hoc_pipeline.setup.init import add_rules
from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.stages.metrics import headline_of
from hoc_pipeline.storage.files import PARTIAL_SUFFIX, read_text, remove, write_text
from hoc_pipeline.storage.stamps import FORMAT_VERSION, read_stamp, stamp_path
from hoc_pipeline.storage.workspace import Workspace, is_table

_SILENT_WAIT_SECONDS = 3  # the UI's status sensor takes the lock for a moment


def locked(workspace: Workspace) -> AbstractContextManager[object]:
    """Waits for any other process's build. The system frees the lock however that process ends."""
    with suppress(Timeout):
        return _lock(workspace).acquire(timeout=_SILENT_WAIT_SECONDS)
    print(f"Another build is running in {workspace.root}. Waiting for it to end.", file=sys.stderr, flush=True)
    return _lock(workspace).acquire(poll_interval=0.5)


def locked_if_idle(workspace: Workspace) -> AbstractContextManager[object]:
    """Gives the lock, held, or at once None."""
    with suppress(Timeout):
        return _lock(workspace).acquire(blocking=False)
    return nullcontext()


@contextmanager
def building(workspace: Workspace, planner: Callable[[Workspace], Plan] = plan_workspace) -> Iterator[Build]:
    with locked(workspace):
        plan = planner(workspace)
        _prepare(plan)
        build = Build(plan)
        build.kept.note_edit(signature(workspace.params_file, workspace.inputs))
        try:
            yield build
        finally:
            build.close()
        build.kept.end_force()
        _clean_up(build)
        build.deleted = build.kept.prune(plan.params.keep.gigabytes)


def publish_metrics(build: Build) -> None:
    """Copies current scores to metrics.json and headline.json, which git tracks, from data/, which DVC does."""
    workspace = build.plan.workspace
    for unit in build.stamps:
        if unit.stage.metrics:
            scores = read_text(unit.output / unit.stage.metrics)
            headline = json.dumps(headline_of(workspace, [need.key for need in unit.upstream]), indent=1) + "\n"
            for path, text in ((workspace.metrics_file, scores), (workspace.headline_file, headline)):
                if not path.exists() or path.read_bytes() != text.encode():
                    write_text(path, text)


def _lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.state / "build.lock", is_singleton=True)


def _remove_partials(workspace: Workspace) -> None:
    """What a killed build or a dead worker left."""
    for pattern in ("", "data/", "data/*/", "data/*/*/", "data/*/*/*/", "generations/", ".hoc/kept/"):
        for leftover in workspace.root.glob(f"{pattern}.*{PARTIAL_SUFFIX}"):
            remove(leftover)


def _prepare(plan: Plan) -> None:
    workspace = plan.workspace
    _remove_partials(workspace)
    if not plan.makes_dataset:
        return
    add_rules(workspace)
    try:
        write_dvc_stages(plan)
    except HocError as error:  # DVC will refuse it too, and a build needs no DVC
        print(f"{error} Its stages were not brought up to date.", file=sys.stderr)
    for generation in workspace.kept_generations().values():
        if (stamp := read_stamp(generation.path("splits"))) and stamp.format < FORMAT_VERSION:
            with suppress(HocError):
                stored_stamps(plan_workspace(generation), save=True)


def _clean_up(build: Build) -> None:
    plan, workspace = build.plan, build.plan.workspace
    _remove_partials(workspace)
    build.to_make(plan.units.values())
    publish_metrics(build)
    splits = plan.units["splits", ""]
    if (
        not plan.makes_dataset or splits not in build.stamps
    ):  # until the new dataset is whole, the old one needs its orphans
        return
    build.record_splits()
    for stage, orphan in orphans(plan):
        set_aside(workspace, orphan)
        remove(stamp_path(orphan))
        remove(orphan)
        build.set_aside[stage.asset] += 1
        for folder in orphan.relative_to(workspace.data).parents[:-1]:
            if not any((workspace.data / folder).iterdir()):
                (workspace.data / folder).rmdir()
    for stage in STAGES.values():  # DVC wants every folder that dvc.yaml lists, used or not
        if stage.per.parts or not (is_table(stage.name) or (stage.name, "") in plan.units):
            (workspace.data / stage.name).mkdir(parents=True, exist_ok=True)
