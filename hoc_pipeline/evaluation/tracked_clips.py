"""Running a detector through clips, as a tracker and frame by frame, and scoring both."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hoc_pipeline.dataset.clips import Clip
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.evaluation.clip_failures import write_clip_failures
from hoc_pipeline.evaluation.predict_folder import record_of
from hoc_pipeline.evaluation.predictions import TRUTH_FILE
from hoc_pipeline.evaluation.printing import TRACKING_METHODS
from hoc_pipeline.evaluation.records import PoseRecord, shows_enough, truths_of, write_records
from hoc_pipeline.evaluation.scores_folder import TRACKING_FILE, TRACKING_FORMAT
from hoc_pipeline.evaluation.tracking import Moment, tracking_scores, with_nearest_tracks
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.inference import Predictor
from hoc_pipeline.storage.files import write_json


def evaluate_clips(detector: Detector, clips: Sequence[Clip], out: Path) -> dict[str, Any]:
    """With sensor depth, at the default confidence. Writes the truth, each method's predictions and the scores."""
    runs = {clip.name: _run(detector, clip) for clip in tqdm(clips, "Tracking", unit="clip", leave=False, disable=None)}
    moments = {method: [run[method] for run in runs.values()] for method in TRACKING_METHODS}
    write_records(out / TRUTH_FILE, (it for clip in moments["tracker"] for moment in clip for it in moment.truths))
    for method, own in moments.items():
        write_records(out / f"{method}.jsonl", (it for clip in own for moment in clip for it in moment.predictions))
    write_clip_failures(clips, moments["tracker"], out)
    counts = {"clips": len(clips), "frames": sum(map(len, clips))}
    by_clip = {
        clip.name: {"frames": len(clip), "gap": clip.gap}
        | {method: tracking_scores([own]) for method, own in runs[clip.name].items()}
        for clip in clips
    }
    scores = counts | {method: tracking_scores(own) for method, own in moments.items()}
    write_json(out / TRACKING_FILE, {"format": TRACKING_FORMAT, "scores": scores, "by_clip": by_clip})
    return counts


def clip_truths(frame: Frame) -> list[PoseRecord]:
    """A container's track is its place in the frame, from 1. Here even the main one need not be found while hidden."""
    return [
        replace(truth, track=1 + container.index, required=shows_enough(container))
        for truth, container in zip(truths_of(frame), frame.containers, strict=True)
    ]


def _run(detector: Detector, clip: Clip) -> dict[str, list[Moment]]:
    predictor = Predictor(detector, depth_is_registered=True)
    tracker, truths, tracked, single = predictor.tracker(), [], [], []
    for frame, time_s in zip(clip, clip.times_s.tolist(), strict=True):
        images = frame.rgb, frame.sensor_depth, frame.intrinsics
        truths.append(clip_truths(frame))
        tracked.append([record_of(frame.id, found) for found in tracker(*images, time_s)])
        single.append([record_of(frame.id, found) for found in predictor(*images)])
    return {
        "tracker": list(map(Moment, truths, tracked)),
        "single_frames": list(map(Moment, truths, with_nearest_tracks(single))),
    }
