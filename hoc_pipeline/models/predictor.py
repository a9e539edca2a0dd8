"""Poses and tracks, for a robot's own program."""

from pathlib import Path

import torch

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.models.inference import Predictor
from hoc_pipeline.models.prediction import Prediction
from hoc_pipeline.models.shipped import SHIPPED, SHIPPED_WEIGHTS, names_shipped
from hoc_pipeline.models.tracking.tracker import Tracker
from hoc_pipeline.models.weights import load_detector
from hoc_pipeline.storage.workspace import Workspace

__all__ = ["Prediction", "Predictor", "Tracker", "load_predictor"]


def load_predictor(
    source: Workspace | Path | str = SHIPPED,
    device: torch.device | str | None = None,
    min_confidence: float | None = None,
    depth_is_registered: bool = False,
) -> Predictor:
    """The predictor of a trained workspace, of a weights file, or of the shipped weights.

    `min_confidence` is the least that is reported. None takes the cut that was chosen when the weights were trained.
    """
    source = SHIPPED_WEIGHTS if names_shipped(source) else source
    path = source.root if isinstance(source, Workspace) else Path(source)
    if path.is_dir():
        path = Workspace(path).weights_file
        if not path.is_file():
            raise HocError(f"{path}: no trained weights. Run `hoc build train`, or `dvc pull`.")
    return Predictor(load_detector(path, device), min_confidence, depth_is_registered)
