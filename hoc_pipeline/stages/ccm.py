"""Scores on CCM's real videos."""

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Found, Grain, Source, Stage, Summary
from hoc_pipeline.stages.model import model
from hoc_pipeline.storage.stamps import digest


def _find_ccm(inventory: Inventory, name: str) -> Found:
    folder = inventory.workspace.locate(str(inventory.params.evaluate.ccm))
    if not folder.exists():
        return Found(problems=[f"{inventory.workspace.params_file}: evaluate.ccm: {folder} is not there."])
    paths = sorted([*folder.glob("*.json"), *folder.glob("annotations/*/*")])
    labels = {path.relative_to(folder).as_posix(): inventory.checksums.of(path) for path in paths}
    return Found(folder, facts={"CCM's annotations": digest(labels)}, paths=[folder])


CCM = Source("ccm_videos", "The folder that `evaluate.ccm` names.", _find_ccm, paths=(), params=["evaluate"])


def make_ccm(job: Job) -> Summary:
    from hoc_pipeline.evaluation.ccm import evaluate_ccm
    from hoc_pipeline.models.weights import load_detector

    return evaluate_ccm(load_detector(job.workspace.weights_file), job.read(CCM), job.out)


ccm = Stage(
    name="ccm",
    asset="ccm_metrics",
    description="Average precision on CCM's real videos, if `evaluate.ccm` names their folder.",
    group="scores",
    target="evaluate",
    per=Grain((), lambda inventory: [""] if inventory.params.evaluate.ccm else ()),
    needs=[model],
    reads=[CCM],
    make=make_ccm,
    version=2,
    seconds=600,
)
