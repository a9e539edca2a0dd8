"""What the checks, the training and the evaluation left on disk."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.evaluation.printing import FAILURE_LABELS, GOOD_POSE_DEG
from hoc_pipeline.evaluation.scores_folder import Scores, read_scores
from hoc_pipeline.report.charts import Chart, line_chart
from hoc_pipeline.report.pictures import png_uri, preview_uri
from hoc_pipeline.storage.files import read_json, read_text
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import Workspace

# They bound the page's size, however large the workspace is.
_MAX_GROUPS = 60
_MAX_FAILURES = 3000
_EXAMPLE_PX, _SHEET_PX = 260, 1300


@dataclass(frozen=True)
class Training:
    summary: dict[str, Any]
    charts: list[Chart]


@dataclass(frozen=True)
class Failures:
    counts: dict[str, list[dict[str, Any]]]  # each factor's groups
    listed: list[dict[str, Any]]
    examples: list[dict[str, Any]]  # failures, each with its picture as `uri`


@dataclass(frozen=True)
class Evaluation:
    """The scores on the test split or on one real set."""

    anchor: str
    title: str
    scores: Scores
    breakdowns: dict[str, list[dict[str, Any]]]
    groups_left_out: int
    failures: Failures
    pictures: dict[str, str | None]

    @property
    def counts(self) -> dict[str, Any]:
        return self.scores.detections

    @property
    def failure_kinds(self) -> list[str]:
        """Those that the set's truths can show."""
        measures = {"false": "false_per_frame", "bad_pose": f"within_{GOOD_POSE_DEG}deg"}
        return [kind for kind in FAILURE_LABELS if self.counts[measures.get(kind, kind)] is not None]

    @property
    def predicted_categories(self) -> tuple[str, ...]:
        return ordered_categories(self.scores.summary["model_categories"] or self.counts["by_category"])


def expectation_results(workspace: Workspace, rendered: bool) -> dict[str, list[dict[str, Any]]]:
    """By what they are about."""
    stages = {"Frames": "manifest", "Splits": "splits"} | ({"Grasps": "grasp_quality"} if rendered else {})
    stamps = {title: read_stamp(workspace.path(stage)) for title, stage in stages.items()}
    return {title: stamp.summary["expectations"] for title, stamp in stamps.items() if stamp}


def read_training(workspace: Workspace) -> Training | None:
    folder = workspace.path("model")
    if (stamp := read_stamp(folder)) is None:
        return None
    rows = list(csv.DictReader(read_text(folder / "curves.csv").splitlines()))
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    steps, scores = columns.pop("step"), columns.pop("val_score")
    charts = [line_chart("Loss", "the total, and its terms", steps, columns, log=True)]
    if stamp.summary.get("val_score") is not None:
        new = np.diff(scores, prepend=0) != 0  # the other rows repeat the latest score
        note = "percent of validation containers posed within the bounds"
        charts.append(line_chart("Validation score", note, steps[new], {"val_score": scores[new]}, log=False))
    return Training(stamp.summary, charts)


def read_test_scores(workspace: Workspace) -> Evaluation | None:
    folder = workspace.path("evaluation")
    return read_evaluation("test", "the test split", folder) if read_stamp(folder) else None


def read_evaluation(anchor: str, title: str, folder: Path) -> Evaluation:
    """From a folder that `evaluation.tables.write_results` filled."""
    breakdowns = read_json(folder / "breakdowns.json")
    has_truths, curves = bool(breakdowns), folder / "curves.png"
    return Evaluation(
        anchor,
        title,
        read_scores(folder),
        breakdowns={factor: groups[:_MAX_GROUPS] for factor, groups in breakdowns.items()},
        groups_left_out=sum(len(groups[_MAX_GROUPS:]) for groups in breakdowns.values()),
        failures=read_failures(folder),
        pictures={
            "curves": png_uri(curves) if curves.is_file() else None,
            "overlays": preview_uri(folder / "overlays.jpg", _SHEET_PX) if has_truths else None,
        },
    )


def read_clip_failures(folder: Path) -> Failures | None:
    """None for clips that version 0.2.0 scored."""
    return read_failures(folder) if (folder / "failures.json").is_file() else None


def read_failures(folder: Path) -> Failures:
    stored = read_json(folder / "failures.json")
    examples = sorted((failure for failure in stored["failures"] if failure["example"]), key=lambda f: f["example"])
    return Failures(
        counts={factor: groups[:_MAX_GROUPS] for factor, groups in stored["counts"].items()},
        listed=[{key: f[key] for key in ("kind", "frame", "groups")} for f in stored["failures"][:_MAX_FAILURES]],
        examples=[f | {"uri": preview_uri(folder / "examples" / f["example"], _EXAMPLE_PX)} for f in examples],
    )
