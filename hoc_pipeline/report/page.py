"""The report: one HTML page that needs nothing else, not even a network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined

from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.evaluation import printing
from hoc_pipeline.evaluation.scores_folder import read_tracking
from hoc_pipeline.pictures.drawing import category_color
from hoc_pipeline.report import distributions, ingredients, results
from hoc_pipeline.report.advice import advice
from hoc_pipeline.report.baselines import ScoredBuild, standard_headline
from hoc_pipeline.report.data_card import data_card
from hoc_pipeline.report.gallery import FILTERS, MASK_COLORS, gallery
from hoc_pipeline.storage.files import write_text
from hoc_pipeline.storage.workspace import Workspace


@dataclass(frozen=True)
class Sources:
    """All that the page is made from."""

    workspace: Workspace  # for the outputs of stages alone
    params: Mapping[str, Any]  # by dotted key
    real_scores: Mapping[str, Path] = field(default_factory=dict)  # folders, by the set's name
    credits: Mapping[str, Path] = field(default_factory=dict)  # files, by the name to show
    tracking_scores: Path | None = None  # a folder, if there are clips
    previous: ScoredBuild | None = None
    with_model: bool = True


def write_report(sources: Sources, page: Path) -> None:
    workspace, params, dataset = sources.workspace, sources.params, open_dataset(sources.workspace)
    manifest, containers, rendered = dataset.manifest, dataset.containers, params["source"] == "rendered"
    in_view = containers.filter(pc.field("visible_px") > 0)
    grasps = ingredients.read_grasp_quality(workspace) if rendered else []
    shots = gallery(dataset, params["seed"])
    by_split = distributions.container_counts(in_view, "split", dataset.categories)
    synthetic_frames = manifest["synthetic"].to_pylist().count(True)
    training = results.read_training(workspace) if sources.with_model else None
    test = results.read_test_scores(workspace) if sources.with_model else None
    real = [
        results.read_evaluation(f"real-{number}", name, folder)
        for number, (name, folder) in enumerate(sorted(sources.real_scores.items()))
    ]

    html = (
        _templates(dataset.categories)
        .get_template("page.html")
        .render(
            params=params,
            rendered=rendered,
            totals={
                "frames": len(manifest),
                "containers": len(in_view),
                **{f"{column}s": len(manifest[column].unique()) for column in ("object", "background")},
            },
            companion_objects=len(containers["object"].unique()) - len(manifest["object"].unique()),
            synthetic_frames=synthetic_frames,
            advice=advice(test, real, training, len(manifest) - synthetic_frames, bool(params["train.start_from"])),
            shots=shots,
            filters={name: sorted({shot.tags[name] for shot in shots}) for name in FILTERS},
            counts={
                "Split": {split: by_split[split] for split in SPLITS if split in by_split},
                "Grasp": distributions.container_counts(in_view, "grasp", dataset.categories),
            },
            distributions=distributions.container_charts(in_view) + distributions.frame_charts(manifest),
            backgrounds=ingredients.background_cards(dataset, rendered),
            objects=ingredients.object_cards(dataset, grasps, rendered),
            grasps=grasps,
            grasp_charts=ingredients.grasp_charts(dataset, grasps),
            expectations=results.expectation_results(workspace, rendered),
            training=training,
            test=test,
            real=real,
            tracking=sources.tracking_scores and read_tracking(sources.tracking_scores),
            clip_failures=sources.tracking_scores and results.read_clip_failures(sources.tracking_scores),
            previous=sources.previous,
            standard=standard_headline(),
            card=data_card(workspace, params, sources.credits, sources.with_model),
        )
    )
    write_text(page, html)


def _templates(categories: tuple[str, ...]) -> Environment:
    templates = Environment(
        loader=PackageLoader("hoc_pipeline.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["thousands"] = "{:,}".format
    templates.filters["color"] = lambda name: "rgb({} {} {})".format(*MASK_COLORS.get(name) or category_color(name))
    templates.globals |= {"printing": printing, "categories": categories, "mask_names": list(MASK_COLORS)}
    return templates
