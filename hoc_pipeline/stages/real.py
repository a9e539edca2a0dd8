"""Scores on each real set."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from hoc_pipeline.evaluation.closing import closing_tables
from hoc_pipeline.evaluation.real.discovery import CCM
from hoc_pipeline.evaluation.scores_folder import read_scores
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview, evenly_spaced, named_sheet
from hoc_pipeline.graph.stage import Grain, Stage, Summary
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.stages.model import model
from hoc_pipeline.stages.real_sets import REAL_SETS, real_sets, scored_sets
from hoc_pipeline.storage.workspace import Workspace


def _names(inventory: Inventory) -> list[str]:
    return [found.name for found in scored_sets(inventory) if not (found.name == CCM and inventory.params.evaluate.ccm)]


def score_set(job: Job, folder: Path) -> Summary:
    from hoc_pipeline.evaluation.real.scoring import evaluate_set
    from hoc_pipeline.models.weights import load_detector

    detector = load_detector(job.workspace.weights_file)
    return evaluate_set(detector, folder, job.out, detector.trained_pictures)


def make_real(job: Job) -> Summary:
    return score_set(job, job.read(REAL_SETS))


def sets_preview(folders: dict[str, Path]) -> Preview:
    recalls = {name: read_scores(folder).detections["recall"] for name, folder in folders.items()}
    scored = [name for name, recall in recalls.items() if recall is not None]
    table = textwrap.indent(closing_tables(None, folders), "    ")  # as code, in which names stay text
    return Preview(
        f"Each set's worst frames. White: the truth. Coloured: what was found.\n\n{table}",
        named_sheet({name: read_image(folders[name] / "failures.jpg") for name in evenly_spaced(scored, 4)}, 1),
        {f"recall_{name}": float(recalls[name]) for name in scored},
    )


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    return sets_preview({name: workspace.path("real", name) for name in names})


real = Stage(
    name="real",
    asset="real_metrics",
    description="Recall, wrong categories, false detections and average precision on each set under inputs/real/.",
    group="scores",
    target="evaluate",
    per=Grain(("set",), _names),
    needs=[model],
    reads=[REAL_SETS],
    make=make_real,
    preview=_preview,
    version=3,
    seconds=0.1,
    work=lambda inventory, name: max(len(real_sets(inventory)[name].files), 50),  # a recording is one large file
    work_unit="file",
)
