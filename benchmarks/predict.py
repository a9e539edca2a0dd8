"""A trained model's time per frame, its scores, how well it tells hands, and its false detections.

python -m benchmarks.predict WEIGHTS WORKSPACE [--split test] [--frames 200] [--exported DIR] [--overlays DIR]

WORKSPACE need not be the one that trained WEIGHTS. Its frames give the timing, the scores and the hands, and its
photos, with nothing rendered into them, the false detections. DIR is from `hoc export predictor` with the same weights.
"""

import argparse
import sys
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.rgbd import Rgbd
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.evaluation.predict_folder import overlay, record_of
from hoc_pipeline.evaluation.printing import HEADLINE, format_table, table_title
from hoc_pipeline.evaluation.records import truths_of
from hoc_pipeline.evaluation.scoring import score_records
from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.geometry.symmetry import NO_SYMMETRY
from hoc_pipeline.models.export import PACKAGE
from hoc_pipeline.models.predictor import Prediction, Predictor, load_predictor
from hoc_pipeline.pictures.images import write_image

WARM_UP_FRAMES = 3
FOUND_IOU = 0.5  # of the predicted mask and the visible container

Answers = list[list[Prediction]]  # for each frame


def timed_answers(name: str, predictor: Predictor, frames: list[Frame]) -> Answers:
    answers, seconds = [], []
    for frame in frames[:WARM_UP_FRAMES] + frames:
        inputs = frame.rgb, frame.sensor_depth, frame.intrinsics
        wall, cpu = time.perf_counter(), time.process_time()
        answers.append(predictor(*inputs))
        seconds.append((time.perf_counter() - wall, time.process_time() - cpu))
    answers, milliseconds = answers[-len(frames) :], 1000 * np.array(seconds[-len(frames) :])
    counts = np.array([len(predictions) for predictions in answers])
    for count in np.unique(counts):
        wall_ms, cpu_ms = np.median(milliseconds[counts == count], axis=0)
        print(f"{name}, {np.sum(counts == count)} frames with {count} found: {wall_ms:.0f} ms, {cpu_ms:.0f} ms of CPU")
    return answers


def report_agreement(answers: Answers, exported: Answers) -> None:
    alike = [both for both in zip(answers, exported, strict=True) if len(both[0]) == len(both[1])]
    poses, others = np.array([[a.pose, b.pose] for both in alike for a, b in zip(*both, strict=True)]).swapaxes(0, 1)
    turns_deg = rotation_error_deg(poses[:, :3, :3], others[:, :3, :3], np.full(len(poses), NO_SYMMETRY))
    shifts_mm = 1000 * np.linalg.norm(poses[:, :3, 3] - others[:, :3, 3], axis=1)
    print(
        f"The exported predictor finds as many in {len(alike)} of {len(answers)} frames. Its {len(poses)} poses there "
        f"differ by at most {shifts_mm.max():.2f} mm and {turns_deg.max():.2f} degrees"
    )


def report_scores(predictor: Predictor, frames: list[Frame]) -> None:
    every = replace(predictor, min_confidence=0)
    predictions = [
        record_of(frame.id, found)
        for frame in frames
        for found in every(frame.rgb, frame.sensor_depth, frame.intrinsics)
    ]
    score = score_records([truth for frame in frames for truth in truths_of(frame)], predictions)
    print(table_title(*HEADLINE), format_table(score.table), *score.notes, sep="\n")


def is_mask_of(found: Prediction, container: FrameContainer) -> bool:
    shared = container.mask[found.window.slices][found.mask].sum()
    return shared / (found.mask.sum() + container.visible_px - shared) >= FOUND_IOU


def report_hands(frames: list[Frame], answers: Answers) -> None:
    matches = [
        (frame, container, found)
        for frame, predictions in zip(frames, answers, strict=True)
        for container in frame.containers
        for found in predictions
        if found.hand_mask is not None and is_mask_of(found, container)
    ]
    for held in (True, False):
        if right := [found.held == held for _, container, found in matches if (container.grasp is not None) == held]:
            print(f"{len(right)} found that are {'' if held else 'not '}held: {np.mean(right):.0%} are called so")
    covered = on_hands = 0
    for _, container, found in matches:
        hand = container.hand_mask[container.window.slices]
        covered += np.count_nonzero(hand & found.hand_mask[container.window.slices])  # type: ignore[index]
        on_hands += np.count_nonzero(hand)
    if on_hands:
        print(f"hand_mask covers {covered / on_hands:.0%} of the holding hands' pixels within their containers' boxes")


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


def main(weights: Path, workspace: Path, split: str, frames: int, exported: Path | None, overlays: Path | None) -> None:
    predictor = load_predictor(weights, depth_is_registered=True)
    dataset = open_dataset(workspace, None if split == "all" else split)
    chosen = [dataset[int(index)] for index in derive_rng("predict benchmark").permutation(len(dataset))[:frames]]
    answers = timed_answers("PyTorch", predictor, chosen)
    if exported:
        sys.path.insert(0, str(exported))
        theirs = import_module(PACKAGE).load_predictor(depth_is_registered=True)
        report_agreement(answers, timed_answers("Exported", theirs, chosen))
    if overlays:
        overlays.mkdir(parents=True, exist_ok=True)
        for number, (frame, predictions) in enumerate(zip(chosen, answers, strict=True)):
            write_image(overlays / f"{number:03}.jpg", overlay(Rgbd(frame.rgb, None, frame.camera), predictions))
    report_scores(predictor, chosen)
    report_hands(chosen, answers)
    report_bare_photos(predictor, dataset, overlays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path, help="a weights file, or a trained workspace")
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--split", choices=("train", "val", "test", "all"), default="test")
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--exported", type=Path, help="an exported predictor to time and compare")
    parser.add_argument("--overlays", type=Path, help="a folder for a picture of every frame and bare photo")
    main(**vars(parser.parse_args()))
