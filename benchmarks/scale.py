"""How builds, commands and the reader behave as a workspace grows. See `python -m benchmarks.scale --help`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
import cv2
import numpy as np
import psutil

from benchmarks.stand_in import PHOTO, fill_in, init_stand_in
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.formats.names import EXPORT_FORMATS
from hoc_pipeline.settings.params_file import update_params_file
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.storage.files import remove
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import Workspace

_COMMANDS = (
    "--help",
    "status",
    "build dataset",
    "verify",
    *(f"export {name} DIR --split test" for name in EXPORT_FORMATS),
)
_CALLS = {
    "open_dataset": "open_dataset(root, 'train')[0].rgb",
    "by_id, subset, containers": "d = open_dataset(root); d.by_id(d[-1].id); d.subset([0]); d.containers",
}
_WORKSPACE = click.argument("workspace", type=Workspace.at)


@click.group()
def main() -> None:
    """Wall-clock figures need an otherwise idle machine."""


@main.command()
@_WORKSPACE
@click.option("--every", default=500, help="Frames between lines.")
def soak(workspace: Workspace, every: int) -> None:
    """Builds the dataset of a new workspace, printing the workers' memory and CPU time per frame as it goes."""
    build = psutil.Popen(_hoc(workspace, "build", "dataset"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    done: dict[Path, int] = {}
    marked_frames, marked_s, peak_bytes, main_s = 0, 0.0, 0, 0.0
    while build.poll() is None:
        time.sleep(2)
        for shard in set(workspace.data.glob("renders/*/*.parquet")) - done.keys():
            if stamp := read_stamp(shard):
                done[shard] = stamp.summary["frames"]
        with suppress(psutil.Error):
            main_s, children = sum(build.cpu_times()[:2]), build.children()
            cpu_s, frames = sum(sum(child.cpu_times()[:2]) for child in children), sum(done.values())
            peak_bytes = max([peak_bytes, *(child.memory_info().rss for child in children)])
            if not marked_frames or frames - marked_frames >= every:
                if marked_frames:
                    each_s = (cpu_s - marked_s) / (frames - marked_frames)
                    print(
                        f"to frame {frames:6}: {each_s:.3f} CPU s each, worker peak {peak_bytes / 1e6:.0f} MB",
                        flush=True,
                    )
                marked_frames, marked_s, peak_bytes = frames, cpu_s, 0
    total_s = sum(os.times()[2:4])
    print(
        f"exit {build.returncode}: {sum(done.values())} frames in {total_s:.0f} CPU s, {main_s:.0f} outside the workers"
    )


@main.command()
@click.option("--seed", default=0)
@click.option("--per-grasp", default=7)
def workers(seed: int, per_grasp: int) -> None:
    """The wall-clock time of the same `hoc build dataset`, from nothing, with one worker and with two."""
    seconds = []
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            values = {"seed": seed, "objects.generated_per_category": 2, "poses.per_grasp": per_grasp}
            workspace = init_workspace(Path(folder), "quick", values)
            update_params_file(workspace.params_file, {"cluster.workers": count})
            started = time.perf_counter()
            subprocess.run(_hoc(workspace, "build", "dataset"), check=True, capture_output=True)
            seconds.append(time.perf_counter() - started)
            print(f"{count} worker(s): {len(open_dataset(workspace))} frames in {seconds[-1]:.0f} s", flush=True)
    print(f"two workers are {seconds[0] / seconds[1]:.2f} times one, start-up included")


@main.command()
@_WORKSPACE
@click.argument("folder", type=click.Path(path_type=Path))
def paper(workspace: Workspace, folder: Path) -> None:
    """Status, and a build after one photo's lights change, in a stand-in of the paper's size (see `stand_in.py`).

    WORKSPACE is a built `quick` one. The stand-in is made in FOLDER, unless it is there from an earlier run.
    """
    large = Workspace.at(folder) if folder.exists() else init_stand_in(folder, workspace)
    remove(lights := large.inputs / "backgrounds" / PHOTO / "lights.yaml")
    pixels = [stage.name for stage in STAGES.values() if stage.per.parts] + ["grasp_quality"]
    fill_in(large, workspace, pixels)
    _cpu_seconds(_hoc(large, "build", "dataset"))
    fill_in(large, workspace, STAGES)
    print(f"{len(open_dataset(large)):,} frames")
    for command in ("status", "build"):
        print(f"hoc {command}: {min(_cpu_seconds(_hoc(large, command)) for _ in range(3)):.2f} CPU s", flush=True)
    print(f"open_dataset to a first frame: {_cpu_seconds(_python(large, _CALLS['open_dataset'])):.2f} CPU s")
    lights.write_text(f"ambient: {np.random.default_rng().uniform(0.2, 0.8)}\n")
    fill_in(large, workspace, pixels)
    print(f"after an edit, less the rendering: {_cpu_seconds(_hoc(large, 'build', 'dataset')):.1f} CPU s")


@main.command()
@click.argument("photo", type=click.Path(exists=True, file_okay=False, path_type=Path))
def edit(photo: Path) -> None:
    """What a build after an edit to this photo's lights costs beside its frames: the photo is given only two."""
    values = {"backgrounds.starter": 0, "objects.generated_per_category": 2, "objects.categories": ["box"]}
    with tempfile.TemporaryDirectory() as folder:
        workspace = init_workspace(Path(folder), "quick", values | {"poses.per_grasp": 0, "poses.on_table": 1})
        own = shutil.copytree(photo, workspace.inputs / "backgrounds" / PHOTO)
        _cpu_seconds(_hoc(workspace, "build", "dataset"))
        (own / "lights.yaml").write_text("ambient: 0.5\n")
        started = time.perf_counter()
        cpu_s = _cpu_seconds(_hoc(workspace, "build", "dataset"))
        print(f"{cpu_s:.1f} CPU s, {time.perf_counter() - started:.1f} s by the clock")


@main.command()
@click.argument("workspaces", nargs=-1, type=Workspace.at)
@click.option("--only", default="", help="Only the rows whose names match this regular expression.")
def commands(workspaces: Sequence[Workspace], only: str) -> None:
    """CPU seconds of every command and call that takes a dataset, on workspaces where that is up to date."""
    print(f"{'frames':34}" + "".join(f"{len(open_dataset(workspace)):10,}" for workspace in workspaces))
    for name in (name for name in (*_COMMANDS, *_CALLS) if re.search(only, name)):
        print(f"{name:34}", end="")
        for workspace in workspaces:
            with tempfile.TemporaryDirectory() as folder:
                words = [folder if word == "DIR" else word for word in name.split()]
                command = _python(workspace, _CALLS[name]) if name in _CALLS else _hoc(workspace, *words)
                print(f"{_cpu_seconds(command):10.2f}", end="", flush=True)
        print()


@main.command()
@_WORKSPACE
@click.option("--frames", default=2000)
def reader(workspace: Workspace, frames: int) -> None:
    """Stored size, and whole frames per CPU second on one thread."""
    cv2.setNumThreads(1)
    count = len(open_dataset(workspace))
    stored = sum(path.stat().st_size for path in workspace.data.rglob("*") if path.is_file())
    shards = sum(path.stat().st_size for path in workspace.data.glob("renders/*/*.parquet"))
    print(f"{count} frames: {shards / count / 1000:.1f} KB each, {stored / count / 1000:.1f} with all of data/")
    for order, indices in (("in order", np.arange(count)), ("at random", np.random.default_rng(0).permutation(count))):
        print(f"{order}: {_frames_per_second(open_dataset(workspace), indices[:frames]):.0f} frames a CPU second")


def _frames_per_second(dataset: Dataset, indices: np.ndarray) -> float:
    started = time.process_time()
    for frame in map(dataset.__getitem__, indices):
        _ = frame.rgb, frame.depth, frame.object_mask, frame.hand_mask, frame.amodal_mask, frame.ignore_mask, frame.nocs
    return len(indices) / (time.process_time() - started)


def _hoc(workspace: Workspace, *args: str) -> list[str]:
    return [sys.executable, "-m", "hoc_pipeline", "-C", str(workspace.root), *args]


def _python(workspace: Workspace, program: str) -> list[str]:
    return [sys.executable, "-c", f"from hoc_pipeline import open_dataset; root = {str(workspace.root)!r}; {program}"]


def _cpu_seconds(command: list[str]) -> float:
    """Of it and all its processes."""
    before = sum(os.times()[2:4])
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - before


if __name__ == "__main__":
    main()
