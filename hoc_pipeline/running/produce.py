"""Making one unit's output, so that a kill at any moment leaves the old output, the new one, or no stamp."""

import functools
import os
import pkgutil
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from platform import python_version

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import Plan
from hoc_pipeline.planning.stages import STAGES
from hoc_pipeline.planning.staleness import why_stale
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.settings.params import Params
from hoc_pipeline.stages.job import Job, Summary
from hoc_pipeline.storage.files import replacing
from hoc_pipeline.storage.stamps import (
    Stamp,
    checksum,
    damaged_files,
    describe_files,
    read_stamp,
    stamp_path,
    write_stamp,
)
from hoc_pipeline.storage.workspace import Workspace, is_folder_stage


def produce(workspace: Workspace, params: Params, unit: Unit, device_index: int = 0) -> float | None:
    """Returns the seconds taken, or None if the output is current, as when Dask repeats a dead worker's tasks."""
    if unit.stage != STAGES[unit.stage.name]:
        raise HocError("A Dask worker runs another release of hoc. Install the same one on every machine.")
    if why_stale(workspace, unit) is None:
        return None

    def make(partial: Path) -> Stamp:
        if is_folder_stage(unit.stage.name):
            partial.mkdir()
        summary = _make(Job(workspace, params, unit, partial, device_index))
        for label, path in unit.sources.items():
            if checksum(path) != unit.inputs[label]:
                raise HocError(f"{path}: it changed during the build. Build again.")
        return Stamp(unit.fingerprint, unit.inputs, describe_files(partial), summary)

    started = time.perf_counter()
    _install(unit.output(workspace), make)
    return time.perf_counter() - started


def assist_training(plan: Plan) -> None:
    """What torchrun's other ranks do while the first makes the model: the same steps, with nothing written."""
    unit = plan.units["model", ""]
    kept = plan.workspace.kept_generations().values()
    if why_stale(plan.workspace, unit) and not unit.problems and not _elsewhere(unit, kept):
        with tempfile.TemporaryDirectory() as unused:
            _make(Job(plan.workspace, plan.params, unit, Path(unused)))


def _make(job: Job) -> Summary:
    try:
        return pkgutil.resolve_name(f"hoc_pipeline.stages.{job.unit.stage.maker}")(job)
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "bpy":
            raise HocError(
                f"Rendering needs Blender's `bpy`, which is made for Python 3.11, and this is {python_version()} "
                "without it. Reading, training, predicting and scoring work here."
            ) from None
        raise HocError(
            f"Cannot make {job.unit.stage.asset} here: {error}. The README lists the system libraries to install."
        ) from error


def adopt(workspace: Workspace, unit: Unit, donors: Iterable[Workspace]) -> bool:
    """Takes the output from another workspace that has the very same one, undamaged."""
    if found := _elsewhere(unit, donors):
        _install(unit.output(workspace), functools.partial(_linked, *found))
    return found is not None


def _elsewhere(unit: Unit, donors: Iterable[Workspace]) -> tuple[Path, Stamp] | None:
    for source in map(unit.output, donors):
        stamp = read_stamp(source)
        if stamp and stamp.fingerprint == unit.fingerprint and not damaged_files(source, stamp.files, by_content=True):
            return source, stamp
    return None


def link_tree(source: Path, destination: Path) -> None:
    """A copy that takes no space. It is safe because outputs are replaced, never written in place."""
    if source.is_dir():
        shutil.copytree(source, destination, copy_function=_link)
    else:
        _link(source, destination)


def _linked(source: Path, stamp: Stamp, partial: Path) -> Stamp:
    link_tree(source, partial)
    return stamp


def _link(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination)
    except OSError:  # another drive, or one with no links
        shutil.copy2(source, destination)


def _install(output: Path, make: Callable[[Path], Stamp]) -> None:
    try:
        with replacing(output) as partial:
            stamp = make(partial)
            if partial.is_dir():
                write_stamp(partial, stamp)
            stamp_path(output).unlink(missing_ok=True)
        if not output.is_dir():
            write_stamp(output, stamp)
    except OSError as error:
        raise HocError(f"{output}: could not be made: {error}. Finished work is kept; build again.") from error
