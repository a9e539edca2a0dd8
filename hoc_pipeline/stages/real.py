"""Scores on each real set."""

import textwrap
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from hoc_pipeline.evaluation.closing import closing_tables
from hoc_pipeline.evaluation.real.discovery import CCM, RealSet, find_real_sets
from hoc_pipeline.evaluation.scores_folder import read_scores
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview, named_sheet, spread
from hoc_pipeline.graph.stage import Found, Grain, Source, Stage, Summary
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.stages.model import model
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace


@lru_cache(maxsize=1)
def real_sets(inventory: Inventory) -> dict[str, RealSet]:
    """By name: those under inputs/real, and CCM's videos if `evaluate.ccm` is set."""
    workspace, ccm = inventory.workspace, inventory.params.evaluate.ccm
    return {
        found.name: found for found in find_real_sets(workspace.inputs / "real", workspace.locate(ccm) if ccm else None)
    }


def find_set(inventory: Inventory, name: str) -> Found:
    """A set may have many thousands of files, so the stamp holds one checksum for each of its entries."""
    found, checksums = real_sets(inventory)[name], dict[str, dict[str, str]]()
    for path in found.files:
        inside = path.is_relative_to(found.folder)  # a linked BOP scene's models are not
        entry, *rest = path.relative_to(found.folder).parts if inside else path.parts[-2:]
        try:
            checksums.setdefault(composed(entry), {})[composed("/".join(rest))] = inventory.checksums.of(path)
        except OSError as error:
            return Found(problems=[*found.problems, f"{path}: {error.strerror}."])
    facts = {f"{name}/{entry}": digest(own) for entry, own in checksums.items()}
    outside = {path.parent for path in found.files if not path.is_relative_to(found.folder)}
    return Found(found.folder, facts=facts, problems=found.problems, paths=[found.folder, *sorted(outside)])


def _names(inventory: Inventory) -> list[str]:
    return [name for name in real_sets(inventory) if not (name == CCM and inventory.params.evaluate.ccm)]


REAL_SETS = Source("real_sets", "Frames from a camera, with their truths, under inputs/real/.", find_set)


def score_set(job: Job, folder: Path) -> Summary:
    from hoc_pipeline.evaluation.real.scoring import evaluate_set
    from hoc_pipeline.models.weights import load_detector

    return evaluate_set(load_detector(job.workspace.weights_file), folder, job.out)


def make_real(job: Job) -> Summary:
    return score_set(job, job.read(REAL_SETS))


def sets_preview(folders: dict[str, Path]) -> Preview:
    recalls = {name: read_scores(folder).detections["recall"] for name, folder in folders.items()}
    scored = [name for name, recall in recalls.items() if recall is not None]
    table = textwrap.indent(closing_tables(None, folders), "    ")  # as code, in which names stay text
    return Preview(
        f"Each set's worst frames. White: the truth. Coloured: what was found.\n\n{table}",
        named_sheet({name: read_image(folders[name] / "failures.jpg") for name in spread(scored, 4)}, 1),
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
    version=2,
    valid_since=1,
    seconds=0.1,
    work=lambda inventory, name: max(len(real_sets(inventory)[name].files), 50),  # a recording is one large file
    work_unit="file",
)
