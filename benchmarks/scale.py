"""How builds, commands and the reader behave as a workspace grows. See `python -m benchmarks.scale --help`."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np
import psutil

from hoc_pipeline.dataset.manifest import SPLITS_FORMAT_VERSION, read_manifest, write_manifest
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.settings.params_file import update_params_file
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.storage.files import link_tree, remove
from hoc_pipeline.storage.stamps import describe_files, read_stamp, write_stamp
from hoc_pipeline.storage.tables import read_table, write_table
from hoc_pipeline.storage.workspace import Workspace

PAPER_FRAMES = 138_240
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
            seconds.append(_timed(workspace, "build", "dataset"))
            print(f"{count} worker(s): {len(open_dataset(workspace))} frames in {seconds[-1]:.0f} s", flush=True)
    print(f"two workers are {seconds[0] / seconds[1]:.2f} times one, start-up included")


@main.command()
def paper() -> None:
    """Plans the `paper` preset's frames, timing the sampling apart from the scenes and grasps that it needs."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = init_workspace(Path(folder), "paper")
        for target in ("grasp_sets", "plane_normals", "sampled_poses"):
            print(f"hoc build {target}: {_timed(workspace, 'build', target, quiet=False):.0f} s", flush=True)
        print(f"hoc status: {_timed(workspace, 'status'):.2f} s")


@main.command()
@_WORKSPACE
def commands(workspace: Workspace) -> None:
    """The median of five runs of the commands that should answer at once, on a workspace that is up to date."""
    for command in ("--help", "status", "build"):
        print(f"hoc {command}: {np.median([_timed(workspace, command) for _ in range(5)]):.2f} s")


@main.command()
@_WORKSPACE
@click.option("--frames", default=2000)
def reader(workspace: Workspace, frames: int) -> None:
    """Stored size, whole frames per CPU second on one thread, and the time to open a manifest of the paper's size."""
    cv2.setNumThreads(1)
    count = len(open_dataset(workspace))
    stored = sum(path.stat().st_size for path in workspace.data.rglob("*") if path.is_file())
    shards = sum(path.stat().st_size for path in workspace.data.glob("renders/*/*.parquet"))
    print(f"{count} frames: {shards / count / 1000:.1f} KB each, {stored / count / 1000:.1f} with all of data/")
    for order, indices in (("in order", np.arange(count)), ("at random", np.random.default_rng(0).permutation(count))):
        print(f"{order}: {_frames_per_second(open_dataset(workspace), indices[:frames]):.0f} frames a CPU second")

    with tempfile.TemporaryDirectory(dir=workspace.state) as folder:
        large = _repeated_to_paper_size(workspace, Workspace(Path(folder)))
        program = f"import hoc_pipeline; hoc_pipeline.open_dataset({str(large.root)!r}, 'train')[0].rgb"
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", program], check=True)
        print(f"{PAPER_FRAMES} rows: {time.perf_counter() - started:.2f} s from starting Python to the first frame")


def _frames_per_second(dataset: Dataset, indices: np.ndarray) -> float:
    started = time.process_time()
    for frame in map(dataset.__getitem__, indices):
        _ = frame.rgb, frame.depth, frame.object_mask, frame.hand_mask, frame.amodal_mask, frame.ignore_mask, frame.nocs
    return len(indices) / (time.process_time() - started)


def _repeated_to_paper_size(workspace: Workspace, copy: Workspace) -> Workspace:
    """The same shards, listed again and again under new ids."""
    link_tree(workspace.data, copy.data)
    manifest = read_manifest(copy.path("manifest"))
    splits = read_table(copy.path("splits"), SPLITS_FORMAT_VERSION)[0]
    rows = np.arange(PAPER_FRAMES) % len(splits)
    ids = [[f"{frame_id}-{row}" for row, frame_id in enumerate(manifest.table["id"].take(rows).to_pylist())]]
    remove(copy.path("manifest"))
    remove(copy.path("splits"))
    write_manifest(replace(manifest, table=manifest.table.take(rows).set_column(0, "id", ids)), copy.path("manifest"))
    write_table(copy.path("splits"), splits.take(rows).set_column(0, "id", ids), SPLITS_FORMAT_VERSION)
    for output in (copy.path("manifest"), copy.path("splits")):
        if stamp := read_stamp(output):
            write_stamp(output, replace(stamp, files=describe_files(output)))
    return copy


def _hoc(workspace: Workspace, *args: str) -> list[str]:
    return [sys.executable, "-m", "hoc_pipeline", "-C", str(workspace.root), *args]


def _timed(workspace: Workspace, *args: str, quiet: bool = True) -> float:
    started = time.perf_counter()
    subprocess.run(_hoc(workspace, *args), check=True, capture_output=quiet)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
