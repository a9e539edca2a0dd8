"""The report: one HTML page that needs nothing else, not even a network."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hoc_pipeline.core.vocabulary import CATEGORIES, SPLITS
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.evaluation import printing
from hoc_pipeline.pictures.drawing import CATEGORY_COLORS
from hoc_pipeline.report import ingredients, results
from hoc_pipeline.report.data_card import data_card
from hoc_pipeline.report.distributions import distribution_charts, frame_counts
from hoc_pipeline.report.gallery import FILTERS, IGNORE_COLOR, gallery
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.storage.files import write_text
from hoc_pipeline.storage.workspace import Workspace


def write_report(workspace: Workspace, out: Path) -> None:
    """Writes `out/index.html`. The dataset must be built; the model and its scores are shown if they are there."""
    params, dataset = read_params(workspace), open_dataset(workspace)
    manifest, rendered = dataset.manifest, params.source == "rendered"
    grasps = ingredients.read_grasp_quality(workspace) if rendered else []
    shots = gallery(dataset, params.seed)
    by_split = frame_counts(manifest, "split")

    templates = Environment(
        loader=PackageLoader("hoc_pipeline.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["thousands"] = "{:,}".format
    templates.globals |= {"printing": printing, "categories": CATEGORIES}
    page = templates.get_template("page.html").render(
        params=params,
        rendered=rendered,
        totals={"frames": len(manifest), **{f"{c}s": len(manifest[c].unique()) for c in ("object", "background")}},
        synthetic_frames=manifest["synthetic"].to_pylist().count(True),
        colors=CATEGORY_COLORS | {"ignored": IGNORE_COLOR},
        shots=shots,
        filters={name: sorted({shot.tags[name] for shot in shots}) for name in FILTERS},
        counts={"Split": {s: by_split[s] for s in SPLITS if s in by_split}, "Grasp": frame_counts(manifest, "grasp")},
        distributions=distribution_charts(manifest),
        backgrounds=ingredients.background_cards(dataset, rendered),
        objects=ingredients.object_cards(dataset, grasps, rendered),
        grasps=grasps,
        grasp_charts=ingredients.grasp_charts(dataset, grasps),
        expectations=results.expectation_results(workspace, rendered),
        training=results.read_training(workspace),
        evaluation=results.read_evaluation(workspace.path("evaluation")),
        ccm=results.read_evaluation(workspace.path("ccm")) if params.evaluate.ccm else None,
        card=data_card(workspace, params),
    )
    write_text(out / "index.html", page)
