"""`hoc evaluate --weights`: any weights on a workspace's test split, real sets and clips. Nothing is written there."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.clips import Clip
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.evaluation.closing import closing_tables
from hoc_pipeline.evaluation.predictions import predict_split
from hoc_pipeline.evaluation.real.discovery import RealSet
from hoc_pipeline.evaluation.real.scoring import evaluate_set
from hoc_pipeline.evaluation.tables import write_tables
from hoc_pipeline.evaluation.tracked_clips import evaluate_clips
from hoc_pipeline.models.weights import load_detector


def score_weights(
    weights: Path, test_split: Dataset | None, real_sets: Sequence[RealSet], clips: Sequence[Clip] = ()
) -> str:
    """The tables that a build closes with."""
    if problems := [problem for real_set in real_sets for problem in real_set.problems]:
        raise HocError("\n".join(problems))
    if not test_split and not real_sets:
        raise HocError("There is nothing to score on. Run `hoc build dataset`, or put a set in inputs/real/.")
    detector = load_detector(weights)
    with tempfile.TemporaryDirectory(prefix="hoc-") as scratch:
        evaluation, real = Path(scratch, "evaluation"), {s.name: Path(scratch, "real", s.name) for s in real_sets}
        for real_set in real_sets:
            evaluate_set(detector, real_set.folder, real[real_set.name], detector.trained_pictures)
        if test_split:
            predict_split(detector, test_split, Path(scratch, "predictions"))
            write_tables(Path(scratch, "predictions"), test_split, evaluation)
        if clips:
            evaluate_clips(detector, clips, Path(scratch))
        return closing_tables(evaluation if test_split else None, real, Path(scratch) if clips else None)
