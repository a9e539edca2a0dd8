"""The time for a 640x480 frame, single and tracked, with one container and with five, in PyTorch and exported.

python -m benchmarks.tracking WEIGHTS WORKSPACE [--exported DIR] [--seconds 3] [--scenes 3] [--earlier CODE WEIGHTS]

The videos are the workspace's frames in which the model finds just so many, filmed at 30 frames a second by a camera
that sways. Where no frame has five, other frames' containers are pasted in. DIR is from `hoc export predictor` with the
same weights; without it they are exported first. CODE is a checkout of an earlier release, which is timed on the same
single frames with its own weights.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.backgrounds.rgbd import Rgbd
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.machine.cores import usable_cores
from hoc_pipeline.models.crop_net.inference.views import View, depth_gain, warp_color, warp_nearest
from hoc_pipeline.models.export import PACKAGE, export_predictor
from hoc_pipeline.models.predictor import Predictor, load_predictor

WIDTH, HEIGHT, FPS = 640, 480, 30
SWAY_RAD = 0.04  # once every two seconds: at most 0.13 m/s at a metre
COUNTS = (1, 5)
CANDIDATES = 3  # scenes for each that is used
MOST_TRIED = 150  # frames, in the search for those with a given count
SINGLE_EVERY = 5  # single frames do not depend on each other, so a sample will do

# Its package has this one's name, so it needs a process of its own.
EARLIER_PROGRAM = """
import json, sys, time
import numpy as np
from hoc_pipeline.models.predictor import load_predictor

predictor, rows = load_predictor(sys.argv[1], "cpu"), []
for images in zip(*np.load(sys.argv[2]).values()):
    wall, cpu = time.perf_counter(), time.process_time()
    found = predictor(*images)
    rows.append((time.perf_counter() - wall, time.process_time() - cpu, len(found)))
print(json.dumps(rows[1:]))
"""

Video = list[Rgbd]
Timings = list[tuple[float, float, int]]  # for each frame: seconds, CPU seconds, and how many were found


def count_found(predictor: Predictor, scene: Rgbd, time_s: float) -> int:
    frame = swayed(scene, time_s)
    return len(predictor(frame.rgb, frame.depth_m, frame.camera.matrix))


def steadiest_scenes(count: int, predictor: Predictor, dataset: Dataset, scenes: int) -> list[Rgbd]:
    """A container at the edge of the model's confidence comes and goes, and the video would not hold what it says."""

    def miscount(scene: Rgbd) -> int:
        return sum(abs(count_found(predictor, scene, time_s) - count) for time_s in (0.2, 0.5, 1.2, 1.5))

    return sorted(islice(scenes_with(count, predictor, dataset), CANDIDATES * scenes), key=miscount)[:scenes]


def scenes_with(count: int, predictor: Predictor, dataset: Dataset) -> Iterator[Rgbd]:
    order = derive_rng("tracking benchmark").permutation(len(dataset))[:MOST_TRIED].tolist()
    frames = (dataset[index] for index in order)
    for frame in frames:
        rgb, depth_m, taken = frame.rgb.copy(), frame.sensor_depth.copy(), np.zeros(frame.camera.shape, bool)
        scene = Rgbd(rgb, depth_m, frame.camera)
        for container in frame.containers:
            taken |= container.mask
        while 0 < (found := count_found(predictor, scene, 0)) < count and (other := next(frames, None)):
            for container in other.containers if other.camera.shape == frame.camera.shape else ():
                if found < count and not taken[container.window.slices].any():
                    mask, found = container.mask, found + 1
                    rgb[mask], depth_m[mask] = other.rgb[mask], other.sensor_depth[mask]
                    taken |= mask
        if found == count:
            yield scene


def swayed(scene: Rgbd, time_s: float) -> Rgbd:
    assert scene.depth_m is not None
    focal = scene.camera.fx * max(WIDTH / scene.camera.width, HEIGHT / scene.camera.height)
    camera = Camera(focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2, WIDTH, HEIGHT)
    turn = cv2.Rodrigues(SWAY_RAD * np.sin(np.pi * time_s) * np.array([0.4, 0.9, 0.2]))[0]
    homography = View(camera, turn).homography(scene.camera)
    depth_m = warp_nearest(scene.depth_m, homography, camera.shape, mirrored=False) * depth_gain(
        homography, camera.shape
    )
    return Rgbd(warp_color(scene.rgb, homography, camera.shape, (0, 0, 0)), depth_m, camera)


def timed(predictor: Predictor, videos: list[Video], track: bool) -> Timings:
    rows = []
    for video in videos:
        tracker = predictor.tracker()
        for number, frame in list(enumerate(video))[:: 1 if track else SINGLE_EVERY]:
            images = frame.rgb, frame.depth_m, frame.camera.matrix
            wall, cpu = time.perf_counter(), time.process_time()
            found = tracker(*images, number / FPS) if track else predictor(*images)
            if number:  # the first warms up
                rows.append((time.perf_counter() - wall, time.process_time() - cpu, len(found)))
    return rows


def timed_earlier(code: Path, weights: Path, videos: list[Video]) -> Timings:
    frames = [(frame.rgb, frame.depth_m, frame.camera.matrix) for video in videos for frame in video[::SINGLE_EVERY]]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, *zip(*frames, strict=True))
        command = [sys.executable, "-c", EARLIER_PROGRAM, str(weights.resolve()), file.name]
        return json.loads(subprocess.check_output(command, cwd=code))


def report(title: str, timings: Timings) -> None:
    """The mean is what gives a rate, as it includes the frames in which the tracker searches."""
    wall_ms, cpu_ms, counts = np.transpose(np.multiply(timings, (1000, 1000, 1)))
    times = " | ".join(f"{ms:.1f}" for ms in (wall_ms.mean(), *np.percentile(wall_ms, [50, 99]), cpu_ms.mean()))
    print(f"| {title} | {counts.mean():.1f} | {1000 / wall_ms.mean():.0f} | {times} |", flush=True)


def main(
    weights: Path, workspace: Path, exported: Path | None, seconds: float, scenes: int, earlier: list[Path] | None
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if exported is None:
            export_predictor(weights, exported := Path(scratch))
        sys.path.insert(0, str(exported))
        predictors = {
            "PyTorch": load_predictor(weights, "cpu", depth_is_registered=True),
            "Exported": import_module(PACKAGE).load_predictor(depth_is_registered=True),
        }
    print(f"{usable_cores()} cores\n\n| | Found | Frames a second | Mean ms | Median | 99th percentile | Mean CPU ms |")
    print("|---" * 7 + "|")
    for count in COUNTS:
        chosen = steadiest_scenes(count, predictors["Exported"], open_dataset(workspace), scenes)
        videos = [[swayed(scene, number / FPS) for number in range(round(seconds * FPS) + 1)] for scene in chosen]
        if not videos:
            sys.exit(f"These weights find {count} containers in none of {MOST_TRIED} frames.")
        if earlier:
            report(f"Earlier release, {count} in view, single frames", timed_earlier(earlier[0], earlier[1], videos))
        for name, predictor in predictors.items():
            report(f"{name}, {count} in view, single frames", timed(predictor, videos, track=False))
            report(f"{name}, {count} in view, tracked", timed(predictor, videos, track=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path, help="a weights file")
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--exported", type=Path)
    parser.add_argument("--seconds", type=float, default=3, help="of each video")
    parser.add_argument("--scenes", type=int, default=3, help="videos for each count")
    parser.add_argument("--earlier", type=Path, nargs=2, metavar=("CODE", "WEIGHTS"))
    main(**vars(parser.parse_args()))
