"""Scores on CCM's real videos: the real set that a param names, as it is too large to copy under inputs/."""

from hoc_pipeline.evaluation.real.discovery import CCM
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Grain, Source, Stage, Summary
from hoc_pipeline.stages.model import model
from hoc_pipeline.stages.real import score_set, sets_preview
from hoc_pipeline.stages.real_sets import find_set

CCM_VIDEOS = Source(
    "ccm_videos",
    "The folder that `evaluate.ccm` names.",
    lambda inventory, name: find_set(inventory, CCM),
    paths=(),
    params=["evaluate"],
)


def make_ccm(job: Job) -> Summary:
    return score_set(job, job.read(CCM_VIDEOS))


ccm = Stage(
    name="ccm",
    asset="ccm_metrics",
    description="The scores of a real set on CCM's videos, if `evaluate.ccm` names their folder.",
    group="scores",
    target="evaluate",
    per=Grain((), lambda inventory: [""] if inventory.params.evaluate.ccm else ()),
    needs=[model],
    reads=[CCM_VIDEOS],
    make=make_ccm,
    preview=lambda workspace, names: sets_preview({CCM: workspace.path("ccm")}),
    version=4,
    seconds=600,
)
