"""Making one output, so that a kill at any moment leaves the old output, the new one, or no stamp."""

import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.packages import why_unavailable
from hoc_pipeline.graph.job import DeclaredWorkspace, Job
from hoc_pipeline.graph.stage import Summary
from hoc_pipeline.planning.kept import KeptWork
from hoc_pipeline.planning.plan import FILE, Plan, Unit, fingerprint_of
from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.storage.files import link_tree, remove, replacing
from hoc_pipeline.storage.stamps import Stamp, checksum, describe_files, digest, read_stamp, stamp_path, write_stamp
from hoc_pipeline.storage.workspace import PREVIEW, Workspace, is_table


@dataclass(frozen=True)
class Task:
    """Plain data, which travels to a worker."""

    stage: str
    job: Job  # whose `out` is where the output will end up
    stamp: Stamp  # as far as it is known beforehand
    files: Mapping[str, Path]  # the user's, by their label in the stamp


@dataclass(frozen=True)
class Made:
    stamp: Stamp
    seconds: float


def task_for(plan: Plan, kept: KeptWork, unit: Unit, upstream: Mapping[Unit, Stamp]) -> Task:
    stage, used = unit.stage, unit.used(upstream)
    fingerprint = fingerprint_of(unit.key, unit.inputs, used)
    needed = {need.name: [other.name for other in unit.needs.get(need.name, ())] for need in stage.needs}
    readable = dict.fromkeys(other.name for other in stage.readable) | {
        n: frozenset(of) for n, of in needed.items() if of
    }
    job = Job(
        name=unit.name,
        out=unit.output,
        workspace=DeclaredWorkspace(plan.workspace.root, readable),
        fingerprint=digest([fingerprint, stage.version]),
        scratch=kept.scratch(unit, fingerprint),
        values=unit.values,
        found={source.asset: found.value for source, found in unit.found.items()},
        needed=needed,
    )
    files = {FILE + label: path for found in unit.found.values() for label, path in found.files.items()}
    return Task(stage.name, job, Stamp(fingerprint, unit.inputs, {}, used=used, version=stage.version), files)


def produce(task: Task, device_index: int = 0) -> Made:
    stage, output = STAGES.get(task.stage), task.job.out
    if stage is None or stage.version != task.stamp.version:
        raise HocError("A Dask worker runs another release of hoc. Install the same one on every machine.")

    def make(partial: Path) -> Stamp:
        if not is_table(stage.name):
            partial.mkdir()
        summary = run_stage(task.stage, replace(task.job, out=partial, device_index=device_index))
        for label, path in task.files.items():
            if checksum(path) != task.stamp.inputs[label]:
                raise HocError(f"{path}: it changed during the build. Build again.")
        stamp = replace(task.stamp, files=describe_files(partial), summary=summary)
        content, old = _content(stamp, stage.is_index), read_stamp(output)
        # The consumers of an output with a stamp of format 1 know it by another checksum.
        return replace(stamp, content=old.content if old and _content(old, stage.is_index) == content else content)

    started = time.perf_counter()
    stamp = _install(task.job.workspace, output, make)
    remove(task.job.scratch)
    return Made(stamp, time.perf_counter() - started)


def run_stage(name: str, job: Job) -> Summary:
    try:
        return STAGES[name].make(job)
    except ImportError as error:
        raise HocError(f"Cannot make {STAGES[name].asset} here. {why_unavailable(error)}") from error


def restore(workspace: Workspace, output: Path, source: Path, stamp: Stamp) -> None:
    """Puts kept work back in place."""

    def link(partial: Path) -> Stamp:
        link_tree(source, partial)
        return stamp

    _install(workspace, output, link)
    KeptWork(workspace).forget(source)


def set_aside(workspace: Workspace, output: Path, successor: Stamp | None = None) -> None:
    """An output that was made again from the same inputs is kept for the user alone: no build takes it back."""
    stamp = read_stamp(output)
    is_superseded = stamp and successor and successor.fingerprint == stamp.fingerprint
    KeptWork(workspace).keep(
        output, f"{output.stem}-{uuid.uuid4().hex}" if not stamp or is_superseded else stamp.fingerprint
    )


def _content(stamp: Stamp, is_index: bool) -> str:
    files = {name: sha256 for name, (_, sha256) in stamp.files.items() if name != PREVIEW}
    return digest([files, stamp.summary, stamp.used if is_index else None])


def _install(workspace: Workspace, output: Path, make: Callable[[Path], Stamp]) -> Stamp:
    try:
        with replacing(output) as partial:
            stamp = make(partial)
            if partial.is_dir():
                write_stamp(partial, stamp)
            if output.exists():
                set_aside(workspace, output, stamp)
            stamp_path(output).unlink(missing_ok=True)
        if not output.is_dir():
            write_stamp(output, stamp)
    except OSError as error:
        raise HocError(f"{output}: could not be made: {error}. Finished work is kept; build again.") from error
    return stamp
