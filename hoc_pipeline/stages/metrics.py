"""Every score in one file."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from hoc_pipeline.evaluation.headline import headline
from hoc_pipeline.evaluation.real.discovery import CCM
from hoc_pipeline.evaluation.scores_folder import all_metrics
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Stage, Summary
from hoc_pipeline.stages.ccm import ccm
from hoc_pipeline.stages.evaluation import evaluation
from hoc_pipeline.stages.real import real
from hoc_pipeline.stages.tracking import tracking
from hoc_pipeline.storage.files import write_json
from hoc_pipeline.storage.workspace import Workspace


def real_scores(workspace: Workspace, outputs: Iterable[tuple[str, str]]) -> dict[str, Path]:
    """By set, the folders of those of the (stage, name) outputs that hold a real set's scores."""
    return {name or CCM: workspace.path(stage, name) for stage, name in outputs if stage in (real.name, ccm.name)}


def headline_of(workspace: Workspace, outputs: Collection[tuple[str, str]]) -> dict[str, Any]:
    """From the (stage, name) outputs that hold the scores."""
    clips = workspace.path(tracking.name) if (tracking.name, "") in outputs else None
    return headline(workspace.path(evaluation.name), real_scores(workspace, outputs), clips)


def needed_real_scores(job: Job) -> dict[str, Path]:
    return real_scores(job.workspace, ((stage, name) for stage, names in job.needed.items() for name in names))


def needed_tracking_scores(job: Job) -> Path | None:
    return job.path(tracking) if job.names(tracking) else None


def make_metrics(job: Job) -> Summary:
    scores = all_metrics(job.path(evaluation), needed_real_scores(job), needed_tracking_scores(job))
    write_json(job.out / "metrics.json", scores)
    return {}


metrics = Stage(
    name="metrics",
    asset="metric_tables",
    description="They are written to metrics.json, with each real set's and the clips'.",
    group="scores",
    target="evaluate",
    needs=[real, ccm, tracking, evaluation],
    make=make_metrics,
    seconds=0.1,
    metrics="metrics.json",
)
