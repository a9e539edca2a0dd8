"""Where the tracker fails in the clips, in the files that the test split has for its own failures."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from hoc_pipeline.dataset.clips import Clip
from hoc_pipeline.evaluation.breakdowns import dataset_conditions
from hoc_pipeline.evaluation.details import write_details
from hoc_pipeline.evaluation.matching import compare
from hoc_pipeline.evaluation.outcomes import outcomes_of
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.evaluation.tracking import Moment
from hoc_pipeline.geometry.camera import Camera

_FACTORS = ("occlusion", "grasp", "transparency")  # the others hardly change within a clip


def write_clip_failures(clips: Sequence[Clip], tracked: Sequence[Sequence[Moment]], out: Path) -> None:
    """`tracked` has each clip's frames. Each frame is judged by itself, as in the test split."""
    conditions: dict[PoseRecord, dict[str, str]] = {}
    for clip, frames in zip(clips, tracked, strict=True):
        truths = [truth for frame in frames for truth in frame.truths]
        for truth, groups in dataset_conditions(clip.frames, truths).items():
            conditions[truth] = {"clip": clip.name} | {factor: groups[factor] for factor in _FACTORS}
    frames_of = {clip.name: clip.frames for clip in clips}

    def pictures(ids: Collection[str]) -> Iterator[tuple[str, np.ndarray, Camera]]:
        for frame_id in sorted(ids):
            frame = frames_of[frame_id.rpartition("/")[0]].by_id(frame_id)
            yield frame_id, frame.rgb, frame.camera

    predictions = [prediction for frames in tracked for frame in frames for prediction in frame.predictions]
    comparison = compare(list(conditions), predictions, "exact")
    write_details(comparison, comparison, outcomes_of(comparison), conditions, pictures, out)
