"""The few figures by which builds are compared. Imports nothing heavy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hoc_pipeline.evaluation.printing import GOOD_POSE_DEG
from hoc_pipeline.evaluation.scores_folder import read_scores, read_tracking

_RATES = ("recall", "false_per_frame", f"within_{GOOD_POSE_DEG}deg")
_AP_COLUMNS = ("iou50", "5deg5cm", "15deg10cm")
_TRACKER = ("10deg5cm", "jitter_mm", "identity_switches")


def headline(evaluation: Path, real: Mapping[str, Path], tracking: Path | None) -> dict[str, Any]:
    """A workspace's headline.json, from the folders of the test split's scores, each real set's and the clips'."""
    test = read_scores(evaluation)
    figures = {
        "test": _picked(test.detections, _RATES) | _picked(test.headline["mean"], _AP_COLUMNS),
        "real": {name: _picked(read_scores(folder).detections, _RATES) for name, folder in real.items()},
    }
    if tracking:
        figures["tracking"] = _picked(read_tracking(tracking)["scores"]["tracker"], _TRACKER)
    return figures


def _picked(scores: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, float]:
    return {key: round(scores[key], 2) for key in keys if scores[key] is not None}
