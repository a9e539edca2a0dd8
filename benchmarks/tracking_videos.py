"""How well a tracker follows the one container of a real video, beside single frames.

python -m benchmarks.tracking_videos WEIGHTS SET [SET ...] [--overlays DIR]

SET is a real set (docs/real_sets.md) whose frames are a video, with one true container in each. A frame counts as right
only if the container is reported in it, so a miss costs in every share.
"""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from hoc_pipeline.evaluation.ignored_predictions import MATCH_RADIUS_CM
from hoc_pipeline.evaluation.predict_folder import overlay
from hoc_pipeline.evaluation.printing import FOUND_CM
from hoc_pipeline.evaluation.real.opening import open_set
from hoc_pipeline.evaluation.real.settings import read_settings
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.evaluation.tracking import FLIP_DEG
from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.geometry.symmetry import NO_SYMMETRY
from hoc_pipeline.models.predictor import Prediction, Predictor, load_predictor
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.recordings.videos import USUAL_FPS

COLUMNS = ("Within 5 cm", "And the right category", "`held` right", "Tracks", "Flips", "Others in a frame")

Answer = tuple[PoseRecord, list[Prediction]]  # a frame's truth, and all that was reported in it


def miss_cm(truth: PoseRecord, found: Prediction) -> float:
    return 100 * float(np.linalg.norm(found.pose[:3, 3] - truth.translation))


def figures(answers: Sequence[Answer]) -> list[str]:
    """A flip is a turn of the reported axes, with no symmetry allowed, between two sightings of the container."""
    nearest = [(truth, min(found, key=lambda it: miss_cm(truth, it))) for truth, found in answers if found]
    pairs = [(truth, found) for truth, found in nearest if miss_cm(truth, found) < MATCH_RADIUS_CM]
    placed = [(truth, found) for truth, found in pairs if miss_cm(truth, found) < FOUND_CM]
    named = sum(found.category == truth.category for truth, found in placed)
    held = sum(found.held == truth.held for truth, found in pairs)
    steps = np.reshape(list(pairwise(found.pose[:3, :3] for _, found in pairs)), (-1, 2, 3, 3))
    turns_deg = rotation_error_deg(steps[:, 0], steps[:, 1], np.full(len(steps), NO_SYMMETRY))
    return [
        *(f"{count / len(answers):.0%} ({count})" for count in (len(placed), named, held)),
        str(len({found.track for _, found in pairs} - {None}) or ""),
        str(np.count_nonzero(turns_deg > FLIP_DEG)),
        f"{(sum(len(found) for _, found in answers) - len(pairs)) / len(answers):.2f}",
    ]


def answers_of(predictor: Predictor, folder: Path, overlays: Path | None) -> dict[str, list[Answer]]:
    settings = read_settings(folder)
    labelled = open_set(folder, settings)
    truths = {truth.frame: truth for truth in labelled.truths}
    if not truths or len(truths) < len(labelled.truths):
        raise SystemExit(f"{folder}: give a set with one true container in a frame.")
    tracker, single, tracked = predictor.tracker(), [], []
    for number, shot in enumerate(labelled.shots()):
        frame = shot.read()
        images = frame.rgb, frame.depth_m, frame.camera.matrix
        found = tracker(*images, number / (settings.fps or USUAL_FPS) if shot.time_s is None else shot.time_s)
        if shot.name in truths:
            tracked.append((truths[shot.name], found))
            single.append((truths[shot.name], predictor(*images)))
        if overlays:
            (overlays / folder.name).mkdir(parents=True, exist_ok=True)
            write_image(overlays / folder.name / f"{number:05}.jpg", overlay(frame, found))
    return {"single frames": single, "tracked": tracked}


def main(weights: Path, sets: list[Path], overlays: Path | None) -> None:
    predictor = load_predictor(weights, depth_is_registered=True)
    print("| | Frames | " + " | ".join(COLUMNS) + " |\n" + "|---" * (2 + len(COLUMNS)) + "|")
    for folder in sets:
        for method, answers in answers_of(predictor, folder, overlays).items():
            print(f"| `{folder.name}`, {method} | {len(answers)} | " + " | ".join(figures(answers)) + " |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path, help="a weights file, or a trained workspace")
    parser.add_argument("sets", type=Path, nargs="+", metavar="set")
    parser.add_argument("--overlays", type=Path, help="a folder for a picture of every tracked frame")
    main(**vars(parser.parse_args()))
