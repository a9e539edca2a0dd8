"""`hoc build dataset` in a fresh workspace, timed from outside."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from hoc_pipeline.graph.stage import WORKSPACE
from hoc_pipeline.planning.plan import Unit, plan_workspace
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.storage.stamps import stamp_path
from hoc_pipeline.storage.workspace import Workspace

_POLL_S = 0.25
_START_UP = "start-up"


@dataclass(frozen=True)
class Build:
    workspace: Workspace
    cpu_s: float  # user and system, of every process
    # By stage, for each frame of the whole preset: the measured cost of a piece of work, times the preset's pieces.
    preset_cpu_s: dict[str, float]
    peak_bytes: int  # resident, of the largest process


def timed_build(folder: Path, preset: str, settings: Mapping[str, object], photos: Path | None) -> Build:
    workspace = init_workspace(folder, preset, settings)
    if photos:
        shutil.copytree(photos, workspace.inputs / "backgrounds", dirs_exist_ok=True, copy_function=shutil.copyfile)

    before_s, seen_s, peak_bytes, readings = _children_cpu_s(), {}, 0, []
    build = psutil.Popen([sys.executable, "-m", "hoc_pipeline", "-C", str(folder), "build", "dataset"], stdout=2)
    while build.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for process in (build, *build.children(recursive=True)):
                seen_s[process.pid] = sum(process.cpu_times()[:2])
                peak_bytes = max(peak_bytes, process.memory_info().rss)
        readings.append((time.time(), sum(seen_s.values())))
        time.sleep(_POLL_S)
    if build.returncode:
        raise subprocess.CalledProcessError(build.returncode, "hoc build dataset")
    # The kernel's sum misses a process that nobody waited for, and polling misses each one's last moments.
    cpu_s = max(_children_cpu_s() - before_s, sum(seen_s.values()))
    return Build(workspace, cpu_s, _scaled_to_preset(workspace, preset, np.array(readings), cpu_s), peak_bytes)


def _scaled_to_preset(workspace: Workspace, preset: str, readings: np.ndarray, cpu_s: float) -> dict[str, float]:
    """`readings` are (N, 2): the clock, and the CPU time until then.

    What is spent between two stamps goes to the second. Only what is before the first and after the last is not scaled.
    """
    composite_layer = {unit: stamp_path(unit.output).stat().st_mtime for unit in _dataset_units(workspace)}
    units = sorted(composite_layer, key=composite_layer.__getitem__)
    steps_s = np.diff(np.interp([composite_layer[unit] for unit in units], *readings.T))
    spent_s: dict[str, float] = defaultdict(float)
    for unit, step_s in zip(units[1:], steps_s, strict=True):
        spent_s[unit.stage.name] += step_s
    with tempfile.TemporaryDirectory() as scratch:
        whole = _work(_dataset_units(init_workspace(Path(scratch), preset, {"clips.count": 0})))
    done = _work(units[1:])
    # A table of the whole workspace is one piece of work, which is taken to grow as the frames do.
    tables = {unit.stage.name for unit in units if unit.stage.per is WORKSPACE}
    measures = {stage: "renders" if stage in tables else stage for stage in spent_s}
    scaled_s = {stage: spent_s[stage] * whole[measure] / done[measure] for stage, measure in measures.items()}
    return {stage: s / whole["renders"] for stage, s in {_START_UP: cpu_s - steps_s.sum(), **scaled_s}.items()}


def _dataset_units(workspace: Workspace) -> list[Unit]:
    return [unit for unit in plan_workspace(workspace).units.values() if unit.stage.target == "dataset"]


def _work(units: list[Unit]) -> Counter[str]:
    return sum((Counter({unit.stage.name: unit.work}) for unit in units), Counter())


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
