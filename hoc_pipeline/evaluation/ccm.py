"""Scoring a detector on CCM's real videos, with the sensor's depth and with none."""

from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.evaluation.breakdowns import grouped
from hoc_pipeline.evaluation.ccm_folder import find_ccm_frames
from hoc_pipeline.evaluation.predictions import Trial, predict_trials
from hoc_pipeline.evaluation.tables import write_results
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.detection import Detector


def evaluate_ccm(detector: Detector, folder: Path, out: Path) -> dict[str, Any]:
    """Writes into `out` what `write_tables` does, with the predictions in `out/predictions`.

    Gives the counts that `predict_split` does, and the tables under "metrics".
    """
    frames = {frame.truth.frame: frame for frame in find_ccm_frames(folder)}
    trials = (
        Trial(name, frame.read_rgb(), {"sensor": frame.read_depth_m(), "none": None}, frame.camera, [frame.truth])
        for name, frame in frames.items()
    )
    summary = predict_trials(detector, trials, len(frames), out / "predictions")

    def images(frame_id: str) -> tuple[np.ndarray, Camera]:
        return frames[frame_id].read_rgb(), frames[frame_id].camera

    groups = {
        "view": grouped(list(frames), [frame.view for frame in frames.values()]),
        "container": grouped(list(frames), [f"{frame.container:02d}" for frame in frames.values()]),
    }
    return {**summary, "metrics": write_results(out / "predictions", groups, images, 0, out)}
