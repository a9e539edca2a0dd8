"""Reading what scoring wrote, for the test split or a real set. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hoc_pipeline.evaluation.printing import Intervals, Table, table_title
from hoc_pipeline.storage.files import read_json, require_format

FORMAT = 2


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


def all_metrics(evaluation: Path, real: Mapping[str, Path]) -> dict[str, Any]:
    """A workspace's metrics.json, from the folders of the test split's scores and of each real set's."""
    sets = {name: read_scores(folder) for name, folder in real.items()}
    return read_scores(evaluation).metrics | {"real": {name: s.detections | s.metrics for name, s in sets.items()}}
