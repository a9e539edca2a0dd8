"""Scoring a detector on a real set, with the sensor's depth and with none."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.breakdowns import record_conditions
from hoc_pipeline.evaluation.predictions import Trial, predict_trials
from hoc_pipeline.evaluation.real.labelled import LabelledShots
from hoc_pipeline.evaluation.real.opening import has_truth, open_set
from hoc_pipeline.evaluation.real.settings import read_settings
from hoc_pipeline.evaluation.tables import ScoredFrames, write_results
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.real_frames import picture_digest


def evaluate_set(detector: Detector, folder: Path, out: Path, trained_pictures: Collection[str] = ()) -> dict[str, Any]:
    """Writes into `out` what `write_tables` does, with the predictions in `out/predictions`. Gives frame counts.

    A set that holds any of the detector's `trained_pictures` is not scored at all: its other frames may be much alike.
    """
    settings = read_settings(folder)
    labelled = open_set(folder, settings)
    if labelled.count == 0:
        raise HocError(f"{folder}: no annotated frame has its pictures. docs/real_sets.md says where they belong.")
    notes = [] if has_truth(folder) else ["it has no truth.jsonl, so its frames were predicted and not scored."]
    if not notes and (frame := _first_trained_on(labelled, trained_pictures)):
        notes = [f"not scored, as these weights, or those they started from, were trained on its frame {frame}."]
        labelled = replace(labelled, truths=[])
    is_scored = not notes
    unseen = dict.fromkeys(truth.frame for truth in labelled.truths)
    counts = predict_trials(detector, _trials(labelled, unseen), labelled.count, out / "predictions")

    if unseen:
        notes.append(f"annotated frames left out for lack of a picture: {len(unseen)}, such as {next(iter(unseen))}.")

    def pictures(names: Collection[str]) -> Iterator[tuple[str, np.ndarray, Camera]]:
        for shot in itertools.islice((shot for shot in labelled.shots() if shot.name in names), len(names)):
            frame = shot.read()
            yield shot.name, frame.rgb, frame.camera

    frames = ScoredFrames(
        partial(record_conditions, folders=labelled.folders),
        pictures,
        {"synthetic_frames": 0, "notes": notes},
        complete=settings.complete and is_scored,
        centres=True,
        independent=not labelled.is_video,
    )
    write_results(out / "predictions", frames, out)
    return {"frames": counts["frames"], "frames_without_pictures": len(unseen)}


def _first_trained_on(labelled: LabelledShots, trained_pictures: Collection[str]) -> str | None:
    shots = labelled.shots() if trained_pictures else ()
    return next((shot.name for shot in shots if picture_digest(shot.load().rgb) in trained_pictures), None)


def _trials(labelled: LabelledShots, unseen: dict[str, None]) -> Iterator[Trial]:
    """Takes each frame out of `unseen`."""
    for shot in labelled.shots():
        frame = shot.read()
        unseen.pop(shot.name, None)
        depths_m = {"none": None} if frame.depth_m is None else {"sensor": frame.depth_m, "none": None}
        yield Trial(shot.name, frame.rgb, depths_m, frame.camera, labelled.truths_in(shot.name))
