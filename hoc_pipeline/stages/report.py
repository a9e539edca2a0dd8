"""The HTML report."""

from hoc_pipeline.evaluation.headline import headline
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Found, Source, Stage, Summary
from hoc_pipeline.report.credits import credit_files
from hoc_pipeline.settings.params import Params, affects_outputs, fingerprinted, flattened
from hoc_pipeline.stages.ccm import ccm
from hoc_pipeline.stages.evaluation import evaluation
from hoc_pipeline.stages.grasp_quality import grasp_quality
from hoc_pipeline.stages.lights import lights
from hoc_pipeline.stages.metrics import metrics, needed_real_scores, needed_tracking_scores
from hoc_pipeline.stages.model import model
from hoc_pipeline.stages.objects import objects
from hoc_pipeline.stages.real import real
from hoc_pipeline.stages.splits import splits
from hoc_pipeline.stages.tracking import tracking
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace

_PAGE = "index.html"


def _find_params(inventory: Inventory, name: str) -> Found:
    values = {key: value for key, value in flattened(inventory.params).items() if affects_outputs(key)}
    return Found(values, facts={"params.yaml": digest(fingerprinted(values))})


ALL_PARAMS = Source(
    "params/all",
    "Every param that affects an output, for the data card.",
    _find_params,
    paths=(),
    params=list(Params.model_fields),
)


def _find_credits(inventory: Inventory, name: str) -> Found:
    files = credit_files(inventory.workspace.inputs)
    return Found(files, files)


CREDITS = Source("credits", "The credits and licence files beside your inputs, for the data card.", _find_credits)


def make_report(job: Job) -> Summary:
    from hoc_pipeline.report.baselines import ScoredBuild, previous_build, write_history
    from hoc_pipeline.report.page import Sources, write_report

    params, real_sets, clips = job.read(ALL_PARAMS), needed_real_scores(job), needed_tracking_scores(job)
    current = ScoredBuild(headline(job.path(evaluation), real_sets, clips), params)
    # Read outside the fingerprint: in it, every report would be stale as soon as it was made. No stage reads a report.
    previous = previous_build(Workspace(job.workspace.root).path(report.name), current.headline)
    write_report(Sources(job.workspace, params, real_sets, job.read(CREDITS), clips, previous), job.out / _PAGE)
    write_history(job.out, current, previous)
    return {}


report = Stage(
    name="report",
    asset="report",
    description="One offline HTML page: how good the model is and where it fails, the frames, and the data card.",
    group="scores",
    target="evaluate",
    needs=[objects, grasp_quality, lights, splits, model, real, ccm, tracking, evaluation, metrics],
    reads=[ALL_PARAMS, CREDITS],
    make=make_report,
    version=4,
    valid_since=2,
    seconds=8,
    page=_PAGE,
)
