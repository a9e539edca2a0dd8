"""How long scoring and the solvers take, and what perfect NOCS scores.

python -m benchmarks.scoring [WORKSPACE]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.evaluation.ignore import IgnoreRegions
from hoc_pipeline.evaluation.printing import PROTOCOLS, Protocol, format_table
from hoc_pipeline.evaluation.records import MAX_RECORDS_PER_FRAME, PoseRecord, truths_of, write_records
from hoc_pipeline.evaluation.scoring import score_files, score_records
from hoc_pipeline.models.detection import Detection
from hoc_pipeline.models.solvers import Solver, solve

PAPER_TEST_FRAMES = 17_280
MAX_OCCLUSION = 0.75
TYPICAL_DIAGONAL_M = 0.18


def true_detection(frame: Frame) -> Detection:
    """What a perfect model would give: the labels at every visible pixel of the container."""
    window = frame.foreground.window
    rows, columns = np.nonzero(frame.object_mask)
    return Detection(
        category=frame.category,
        score=1.0,
        window=window,
        mask=frame.object_mask[window.slices],
        pixels=np.column_stack([columns, rows]).astype(float),
        nocs=frame.nocs[rows, columns],
        depth_m=frame.depth[rows, columns],
        weights=np.ones(len(rows)),
        extents=frame.size / np.linalg.norm(frame.size),
        prior_diagonal_m=TYPICAL_DIAGONAL_M,
    )


def time_scoring() -> None:
    """From files to table. Every frame has five ignore regions and a near miss, which is the slow kind of pair."""
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    outline = np.rint(30 * np.column_stack([np.cos(angles), np.sin(angles)]))
    ignore = IgnoreRegions((600, 600, 320, 240), [[outline + np.array([60 + 120 * n, 400])] for n in range(5)])
    truths, predictions = [], []
    rotations = Rotation.random(PAPER_TEST_FRAMES, rng).as_matrix()
    errors = Rotation.from_rotvec(rng.normal(0, 0.07, (PAPER_TEST_FRAMES, 3))).as_matrix()
    for index, (rotation, error) in enumerate(zip(rotations, errors, strict=True)):
        centre, size = rng.normal((0, 0, 1), 0.15), rng.uniform(0.05, 0.2, 3)
        truths.append(PoseRecord(str(index), PAPER_CATEGORIES[index % 3], rotation, centre, size, ignore=ignore))
        moved, resized = centre + rng.normal(0, 0.01, 3), size * rng.uniform(0.9, 1.1, 3)
        predictions.append(
            PoseRecord(str(index), PAPER_CATEGORIES[index % 3], rotation @ error, moved, resized, rng.random())
        )
    _time_files(f"{PAPER_TEST_FRAMES} frames", truths, predictions, PROTOCOLS)


def time_crowds(hardest: bool) -> None:
    """One frame at the limit of records, all of which overlap."""
    rng = np.random.default_rng(0)

    def crowd(category: str, count: int, move_m: float, turn_rad: float) -> list[PoseRecord]:
        rotations = Rotation.from_rotvec(rng.normal(0, turn_rad, (count, 3))).as_matrix()
        size = np.array([0.1, 0.06, 0.2] if category == "box" else [0.08, 0.08, 0.12])
        sizes = size * np.exp(rng.normal(0, turn_rad / 2, (count, 3)))
        boxes = zip(rotations, rng.normal((0, 0, 1), move_m, (count, 3)), sizes, strict=True)
        return [PoseRecord("a", category, *box, rng.random()) for box in boxes]

    for category in ("box", "nonstem"):
        most = MAX_RECORDS_PER_FRAME
        copies, scattered = crowd(category, most, 0, 0), crowd(category, most, 0.01, 0.1)
        cases = {
            "copies of one record": (copies, copies),
            "moved by 1 cm": (crowd(category, most, 0.01, 0), crowd(category, most, 0.01, 0)),
            "moved, turned and resized, against themselves": (scattered, scattered),
            "those against 10 truths": (crowd(category, 10, 0.01, 0.1), scattered),
        }
        if hardest:
            cases["those against as many others"] = crowd(category, most, 0.01, 0.1), scattered
        for name, (truths, predictions) in cases.items():
            _time_files(f"{most} {category}, {name}", truths, predictions, ["exact"])


def _time_files(
    title: str, truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], protocols: Sequence[Protocol]
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "truth.jsonl"), Path(folder, "predictions.jsonl")
        write_records(files[0], truths)
        write_records(files[1], predictions)
        for protocol in protocols:
            start = time.process_time()
            score_files(*files, protocol)
            print(f"{title}, {protocol}: {time.process_time() - start:.1f} CPU s")


def score_true_nocs(workspace: Path) -> None:
    dataset = open_dataset(workspace)
    solvers: tuple[Solver, ...] = ("umeyama", "epnp_g")
    truths, predictions, seconds = [], defaultdict(list), defaultdict(list)
    for frame in dataset.subset(np.flatnonzero(dataset.manifest["occlusion"].to_numpy() <= MAX_OCCLUSION)):
        truths.append(replace(truths_of(frame)[0], ignore=None))
        detection = true_detection(frame)
        for solver in solvers:
            start = time.process_time()
            solution = solve(detection, frame.camera, solver, float(np.linalg.norm(frame.size)))
            seconds[solver].append(time.process_time() - start)
            if solution:
                predictions[solver].append(PoseRecord(frame.id, frame.category, *solution, score=1.0))
    for solver in solvers:
        print(
            f"\nTrue NOCS through {solver}, {len(truths)} frames, median {np.median(seconds[solver]) * 1e3:.1f} CPU ms"
        )
        print(format_table(score_records(truths, predictions[solver]).table))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, nargs="?", help="a built workspace, to score its true NOCS")
    parser.add_argument("--hardest", action="store_true", help="also the slowest kind of crowded frame")
    arguments = parser.parse_args()
    if arguments.workspace:
        score_true_nocs(arguments.workspace)
    time_scoring()
    time_crowds(arguments.hardest)
