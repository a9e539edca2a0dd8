"""`hoc build dataset` in a fresh workspace, timed from outside."""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from hoc_pipeline.storage.workspace import Workspace

_HOC = (sys.executable, "-c", "from hoc_pipeline.cli.main import main; main()")
_POLL_S = 0.25


@dataclass(frozen=True)
class Build:
    workspace: Workspace
    cpu_s: float  # user and system, of every process
    orchestration_cpu_s: float  # the first process alone: the planner, Dagster, Dask's scheduler and the checks
    peak_bytes: int  # resident, of the largest process


def timed_build(folder: Path, preset: str, settings: Mapping[str, object], photos: Path | None) -> Build:
    assignments = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    subprocess.run([*_HOC, "init", str(folder), "--preset", preset, *assignments], check=True, stdout=sys.stderr)
    workspace = Workspace.at(folder)
    if photos:
        shutil.copytree(photos, workspace.inputs / "backgrounds", dirs_exist_ok=True, copy_function=shutil.copyfile)

    before_s, seen_s, peak_bytes = _children_cpu_s(), {}, 0
    build = psutil.Popen([*_HOC, "-C", str(folder), "build", "dataset"], stdout=sys.stderr)
    while build.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for process in (build, *build.children(recursive=True)):
                seen_s[process.pid] = sum(process.cpu_times()[:2])
                peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(_POLL_S)
    if build.returncode:
        raise subprocess.CalledProcessError(build.returncode, "hoc build dataset")
    # The kernel's sum misses a process that nobody waited for, and polling misses each one's last moments.
    return Build(workspace, max(_children_cpu_s() - before_s, sum(seen_s.values())), seen_s[build.pid], peak_bytes)


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
