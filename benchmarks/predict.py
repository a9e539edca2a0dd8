"""A trained model's time per frame, its scores, its recall in crowds, and its false detections.

python -m benchmarks.predict WEIGHTS WORKSPACE [--split test] [--frames 200] [--overlays DIR]

WORKSPACE need not be the one that trained WEIGHTS. Its frames give the timing, the scores and the crowds, and its
photos, with nothing rendered into them, the false detections.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from hoc_pipeline.backgrounds.rgbd import Rgbd
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.evaluation.predict_folder import overlay, record_of
from hoc_pipeline.evaluation.printing import HEADLINE, format_table, table_title
from hoc_pipeline.evaluation.records import truth_of
from hoc_pipeline.evaluation.scoring import score_records
from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.models.predictor import Prediction, Predictor, load_predictor
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.rendering.foreground import composited

WARM_UP_FRAMES = 3
FOUND_IOU = 0.5  # of the predicted mask and the visible container
POSED_DEG, POSED_M = 10, 0.05
MOST_HIDDEN = 0.2  # of a container, by the others in its crowd


def report_time(predictor: Predictor, frames: list[Frame]) -> None:
    wall_s, cpu_s = [], []
    for frame in frames[:WARM_UP_FRAMES] + frames:
        inputs = frame.rgb, frame.sensor_depth, frame.intrinsics
        wall, cpu = time.perf_counter(), time.process_time()
        predictor(*inputs)
        wall_s.append(time.perf_counter() - wall)
        cpu_s.append(time.process_time() - cpu)
    wall_ms, cpu_ms = (1000 * np.array(seconds[WARM_UP_FRAMES:]) for seconds in (wall_s, cpu_s))
    print(
        f"{len(frames)} frames, {torch.get_num_threads()} threads, with solver: median {np.median(wall_ms):.1f} ms, "
        f"95th percentile {np.percentile(wall_ms, 95):.1f} ms, median CPU time {np.median(cpu_ms):.1f} ms"
    )


def report_scores(predictor: Predictor, frames: list[Frame]) -> None:
    every = replace(predictor, min_confidence=0)
    predictions = [
        record_of(frame.id, found)
        for frame in frames
        for found in every(frame.rgb, frame.sensor_depth, frame.intrinsics)
    ]
    score = score_records([truth_of(frame) for frame in frames], predictions)
    print(table_title(*HEADLINE), format_table(score.table), *score.notes, sep="\n")


def crowds(frames: list[Frame], size: int) -> Iterator[list[Frame]]:
    """Groups of frames on one background whose containers stay in view when all are drawn, farthest first."""
    by_background = defaultdict(list)
    for frame in frames:
        by_background[frame.background].append(frame)
    for waiting in by_background.values():
        while waiting:
            crowd = [waiting.pop()]
            for other in list(waiting):
                if len(crowd) < size and not any(hides(one, other) or hides(other, one) for one in crowd):
                    crowd.append(other)
                    waiting.remove(other)
            if len(crowd) == size:
                yield sorted(crowd, key=lambda frame: -frame.translation[2])


def hides(one: Frame, other: Frame) -> bool:
    return (one.object_mask | one.hand_mask)[other.object_mask].mean() > MOST_HIDDEN


def drawn_together(crowd: list[Frame]) -> Rgbd:
    backdrop = crowd[0].backdrop
    rgb, depth_m = backdrop.rgb, backdrop.depth_m.copy()
    for frame in crowd:
        rgb = composited(rgb, frame.foreground)
        np.copyto(depth_m, frame.sensor_depth, where=frame.sensor_depth != backdrop.depth_m)
    return Rgbd(rgb, depth_m, backdrop.camera)


def found_and_posed(frame: Frame, predictions: list[Prediction]) -> tuple[bool, bool]:
    for found in predictions:
        shared = frame.object_mask[found.window.slices][found.mask].sum()
        iou = shared / (found.mask.sum() + frame.object_mask.sum() - shared)
        if found.category == frame.category and iou >= FOUND_IOU:
            symmetry_deg = np.array([frame.symmetry_deg])
            turn_deg = rotation_error_deg(found.pose[None, :3, :3], frame.rotation[None], symmetry_deg)[0]
            shift_m = np.linalg.norm(found.pose[:3, 3] - frame.translation)
            return True, bool(turn_deg <= POSED_DEG and shift_m <= POSED_M)
    return False, False


def report_crowds(predictor: Predictor, frames: list[Frame], overlays: Path | None) -> None:
    for size in (1, 2, 3):
        results = []
        for number, crowd in enumerate(crowds(frames, size)):
            image = drawn_together(crowd)
            predictions = predictor(image.rgb, image.depth_m, image.camera.matrix)
            results += [found_and_posed(frame, predictions) for frame in crowd]
            if overlays:
                write_image(overlays / f"crowd{size}_{number:03}.jpg", overlay(image, predictions))
        if results:
            found, posed = 100 * np.mean(results, axis=0)
            print(f"{size} in a frame: of {len(results)}, {found:.0f}% found, {posed:.0f}% within 10 degrees and 5 cm")


def report_bare_photos(predictor: Predictor, dataset: Dataset, overlays: Path | None) -> None:
    """A detection in a photo's ignore mask may be of a real container, so those are counted apart."""
    names = sorted(set(dataset.manifest["background"].to_pylist()))
    for with_depth in (True, False):
        ignored = []
        for name in names:
            backdrop = dataset.backdrop(name)
            image = Rgbd(backdrop.rgb, backdrop.depth_m if with_depth else None, backdrop.camera)
            predictions = predictor(image.rgb, image.depth_m, image.camera.matrix)
            ignored += [backdrop.ignore_mask[found.window.slices][found.mask].mean() > 0.5 for found in predictions]
            if overlays:
                suffix = "" if with_depth else "_no_depth"
                write_image(overlays / f"bare_{name}{suffix}.jpg", overlay(image, predictions))
        print(
            f"{len(names)} bare photos {'with' if with_depth else 'without'} depth: {len(ignored) - sum(ignored)} "
            f"detections outside their ignore masks, {sum(ignored)} inside"
        )


def main(weights: Path, workspace: Path, split: str, frames: int, overlays: Path | None) -> None:
    predictor, dataset = load_predictor(weights), open_dataset(workspace, None if split == "all" else split)
    chosen = [dataset[int(index)] for index in derive_rng("predict benchmark").permutation(len(dataset))[:frames]]
    if overlays:
        overlays.mkdir(parents=True, exist_ok=True)
    report_time(predictor, chosen)
    report_scores(predictor, chosen)
    report_crowds(predictor, chosen, overlays)
    report_bare_photos(predictor, dataset, overlays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path, help="a weights file, or a trained workspace")
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--split", choices=("train", "val", "test", "all"), default="test")
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--overlays", type=Path, help="a folder for a picture of every crowd and bare photo")
    main(**vars(parser.parse_args()))
