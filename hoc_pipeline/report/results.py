"""What the checks, the training and the evaluation left on disk."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.evaluation.overlays import FAILURES_SHOWN
from hoc_pipeline.evaluation.printing import HEADLINE, Table, table_title
from hoc_pipeline.report.charts import Chart, line_chart
from hoc_pipeline.report.pictures import file_uri
from hoc_pipeline.storage.files import read_json, read_text
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import Workspace

_MAX_GROUPS = 60


@dataclass(frozen=True)
class Training:
    summary: dict[str, Any]
    charts: list[Chart]


@dataclass(frozen=True)
class Evaluation:
    headline: Table
    headline_title: str
    metrics: dict[str, dict[str, dict[str, Table]]]
    frames: int
    synthetic_frames: int
    passed_over: int
    breakdowns: dict[str, list[dict[str, Any]]]
    groups_left_out: int
    worst: list[dict[str, Any]]
    pictures: dict[str, str]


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
        note = "percent of frames posed within the bounds"
        charts.append(line_chart("Validation score", note, steps[new], {"val_score": scores[new]}, log=False))
    return Training(stamp.summary, charts)


def read_evaluation(folder: Path) -> Evaluation | None:
    """From a folder that `evaluation.tables.write_results` filled."""
    if read_stamp(folder) is None:
        return None
    metrics, summary, breakdowns = (read_json(folder / f"{name}.json") for name in ("metrics", "summary", "breakdowns"))
    depth, protocol, solver = HEADLINE
    return Evaluation(
        headline=metrics[depth][protocol][solver],
        headline_title=table_title(*HEADLINE),
        metrics=metrics,
        frames=summary["frames"],
        synthetic_frames=summary["synthetic_frames"],
        passed_over=summary["passed_over"][depth][solver],
        breakdowns={factor: groups[:_MAX_GROUPS] for factor, groups in breakdowns.items()},
        groups_left_out=sum(len(groups[_MAX_GROUPS:]) for groups in breakdowns.values()),
        worst=read_json(folder / "frame_errors.json")[:FAILURES_SHOWN],
        pictures={Path(name).stem: file_uri(folder / name) for name in ("curves.png", "overlays.jpg", "failures.jpg")},
    )
