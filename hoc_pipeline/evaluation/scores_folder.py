"""Reading what scoring wrote, for the test split or a real set. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hoc_pipeline.evaluation.printing import Intervals, Table, table_title
from hoc_pipeline.storage.files import read_json, require_format

FORMAT = 2
TRACKING_FORMAT, TRACKING_FILE = 1, "tracking.json"


@dataclass(frozen=True)
class Scores:
    """Each field but the folder is the JSON file of that name."""

    folder: Path
    summary: dict[str, Any]
    metrics: dict[str, dict[str, dict[str, Table]]]
    intervals: dict[str, dict[str, dict[str, Intervals | None]]]
    detections: dict[str, Any]

    @property
    def headline(self) -> Table:
        depth, protocol, solver = self.summary["headline"]
        return self.metrics[depth][protocol][solver]

    @property
    def headline_intervals(self) -> Intervals | None:
        depth, protocol, solver = self.summary["headline"]
        return self.intervals[depth][protocol][solver]

    @property
    def headline_title(self) -> str:
        return table_title(*self.summary["headline"])


def read_scores(folder: Path) -> Scores:
    summary, metrics = read_json(folder / "summary.json"), read_json(folder / "metrics.json")
    require_format(folder / "summary.json", summary.get("format"), FORMAT)
    return Scores(
        folder, summary, metrics, *(read_json(folder / f"{name}.json") for name in ("intervals", "detections"))
    )


def read_tracking(folder: Path) -> dict[str, Any]:
    """`scores` over all the clips, and `by_clip`."""
    tracking: dict[str, Any] = read_json(folder / TRACKING_FILE)
    require_format(folder / TRACKING_FILE, tracking.get("format"), TRACKING_FORMAT)
    return tracking


def all_metrics(evaluation: Path, real: Mapping[str, Path], tracking: Path | None = None) -> dict[str, Any]:
    """A workspace's metrics.json, from the folders of the test split's scores, each real set's and the clips'."""
    sets = {name: read_scores(folder) for name, folder in real.items()}
    metrics = read_scores(evaluation).metrics | {"real": {name: s.detections | s.metrics for name, s in sets.items()}}
    return metrics | ({"tracking": read_tracking(tracking)["scores"]} if tracking else {})
