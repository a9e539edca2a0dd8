"""The metric tables."""

from collections.abc import Sequence

from hoc_pipeline.evaluation.printing import markdown_table
from hoc_pipeline.evaluation.scores_folder import read_scores
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview
from hoc_pipeline.graph.stage import Stage, Summary
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.stages.predictions import predictions
from hoc_pipeline.stages.splits import frames_of, splits
from hoc_pipeline.storage.workspace import Workspace


def make_evaluation(job: Job) -> Summary:
    from hoc_pipeline.evaluation.tables import write_tables

    frames = frames_of(job, "test")
    write_tables(job.path(predictions), frames, job.out)
    return {
        "test_frames": len(frames),
        "on_synthetic_backgrounds": frames.manifest["synthetic"].to_pylist().count(True),
    }


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    scores = read_scores(workspace.path("evaluation"))
    means = {f"mean_{column}": float(value) for column, value in scores.headline["mean"].items() if value is not None}
    table = markdown_table(scores.headline, scores.headline_intervals)
    legend = f"White: the truth. Coloured: what was found.\n\n{scores.headline_title}\n\n{table}"
    return Preview(legend, read_image(scores.folder / "overlays.jpg"), means)


evaluation = Stage(
    name="evaluation",
    asset="metric_tables",
    description="Scores per category on the unseen test objects.",
    group="scores",
    target="evaluate",
    needs=[splits, predictions],
    make=make_evaluation,
    preview=_preview,
    version=3,
    valid_since=2,
    seconds=5,
)
