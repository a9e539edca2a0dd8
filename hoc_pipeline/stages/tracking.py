"""The tracker's scores on the clips, beside those of single frames."""

import textwrap
from collections.abc import Sequence

from hoc_pipeline.evaluation.closing import closing_tables
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview
from hoc_pipeline.graph.stage import Stage, Summary
from hoc_pipeline.stages.clip_index import WITH_CLIPS, clip_index
from hoc_pipeline.stages.clips import planned_clip_frames
from hoc_pipeline.stages.model import model
from hoc_pipeline.storage.workspace import Workspace


def make_tracking(job: Job) -> Summary:
    from hoc_pipeline.dataset.clips import open_clips
    from hoc_pipeline.evaluation.tracked_clips import evaluate_clips
    from hoc_pipeline.models.weights import load_detector

    return evaluate_clips(load_detector(job.workspace.weights_file), open_clips(job.workspace), job.out)


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    return Preview(textwrap.indent(closing_tables(None, {}, workspace.path("tracking")), "    "))


tracking = Stage(
    name="tracking",
    asset="tracking_metrics",
    description="Pose accuracy, identity switches and jitter on the clips, for the tracker and for single frames.",
    group="scores",
    target="evaluate",
    per=WITH_CLIPS,
    needs=[clip_index, model],
    make=make_tracking,
    preview=_preview,
    version=3,
    seconds=0.2,
    work=planned_clip_frames,
    work_unit="frame",
)
