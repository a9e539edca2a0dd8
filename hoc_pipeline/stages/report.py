"""The HTML report."""

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Found, Source, Stage, Summary
from hoc_pipeline.settings.params import Params, affects_outputs, flattened
from hoc_pipeline.stages.ccm import ccm
from hoc_pipeline.stages.evaluation import evaluation
from hoc_pipeline.stages.grasp_quality import grasp_quality
from hoc_pipeline.stages.lights import lights
from hoc_pipeline.stages.model import model
from hoc_pipeline.stages.objects import objects
from hoc_pipeline.stages.predictions import predictions
from hoc_pipeline.stages.splits import splits
from hoc_pipeline.storage.stamps import digest


def _find_params(inventory: Inventory, name: str) -> Found:
    values = {key: value for key, value in flattened(inventory.params).items() if affects_outputs(key)}
    return Found(values, facts={"params.yaml": digest(values)})


ALL_PARAMS = Source(
    "params/all",
    "Every param that affects an output, for the data card.",
    _find_params,
    paths=(),
    params=list(Params.model_fields),
)


def make_report(job: Job) -> Summary:
    from hoc_pipeline.report.page import write_report

    write_report(job.workspace, job.out)
    return {}


report = Stage(
    name="report",
    asset="report",
    description="One offline HTML page: gallery, distributions, checks, curves, scores, failures and the data card.",
    group="scores",
    target="evaluate",
    needs=[objects, grasp_quality, lights, splits, model, predictions, ccm, evaluation],
    reads=[ALL_PARAMS],
    make=make_report,
    version=2,
    seconds=8,
    page="index.html",
)
