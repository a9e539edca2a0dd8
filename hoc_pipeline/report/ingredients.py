"""What the frames were made from: backgrounds with their surfaces and lights, and objects with their grasps."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from hoc_pipeline.backgrounds.light_rig import LightRig, load_light_rig
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.hands import limits
from hoc_pipeline.report.charts import Chart, histogram
from hoc_pipeline.report.pictures import photo_uri, preview_uri
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.tables import reading
from hoc_pipeline.storage.workspace import PREVIEW, Workspace

# They bound the page's size, however large the workspace is.
MAX_BACKGROUNDS = 48
MAX_OBJECTS = 96
_BACKGROUND_PX, _OBJECT_PX, _GRASP_STRIP_PX = 560, 200, 1100


@dataclass(frozen=True)
class BackgroundCard:
    name: str
    frames: int
    synthetic: bool
    pictures: dict[str, str]  # by caption
    surface: dict[str, Any] | None  # the stage's summary
    rig: LightRig | None


@dataclass(frozen=True)
class ObjectCard:
    name: str
    frames: int
    labels: dict[str, Any]  # one of its manifest rows
    picture: str | None
    grasp_strip: str | None
    grasps: list[dict[str, Any]]
    notes: list[str]


def background_cards(dataset: Dataset, rendered: bool) -> list[BackgroundCard]:
    workspace, cards = dataset.workspace, []
    for name, frames, row in _first_names(dataset, "background", MAX_BACKGROUNDS):
        if rendered:
            stages = {"Surface": "surfaces", "Lights": "lights"}
            found = {key: preview_uri(workspace.path(s, name) / PREVIEW, _BACKGROUND_PX) for key, s in stages.items()}
            pictures = {caption: uri for caption, uri in found.items() if uri}
            surface, rig = _summary(workspace, "surfaces", name), load_light_rig(workspace.path("lights", name))
        else:
            pictures, surface, rig = {"Photo": photo_uri(dataset.backdrop(name).rgb, _BACKGROUND_PX)}, None, None
        cards.append(BackgroundCard(name, frames, row["synthetic"], pictures, surface, rig))
    return cards


def object_cards(dataset: Dataset, grasps: list[dict[str, Any]], rendered: bool) -> list[ObjectCard]:
    workspace, cards = dataset.workspace, []
    for name, frames, row in _first_names(dataset, "object", MAX_OBJECTS):
        if not rendered:
            cards.append(ObjectCard(name, frames, row, None, None, [], []))
            continue
        picture = preview_uri(workspace.path("objects", name) / PREVIEW, _OBJECT_PX)
        strip = preview_uri(workspace.path("grasps", name) / PREVIEW, _GRASP_STRIP_PX)
        notes = [note for stage in ("objects", "grasps") for note in _summary(workspace, stage, name).get("notes", ())]
        its_grasps = [grasp for grasp in grasps if grasp["object"] == name]
        cards.append(ObjectCard(name, frames, row, picture, strip, its_grasps, notes))
    return cards


def read_grasp_quality(workspace: Workspace) -> list[dict[str, Any]]:
    path = workspace.path("grasp_quality")
    with reading(path):
        return pq.ParquetFile(path).read().to_pylist()


def grasp_charts(dataset: Dataset, grasps: list[dict[str, Any]]) -> list[Chart]:
    category_of = dict(zip(*(dataset.manifest[column].to_pylist() for column in ("object", "category")), strict=True))
    grasps = [grasp for grasp in grasps if grasp["object"] in category_of]
    categories = np.array([category_of[grasp["object"]] for grasp in grasps])
    measures = {
        "penetration_mm": ("Penetration", "mm; the dashed line is the most allowed", limits.MAX_PENETRATION_MM),
        "thumb_gap_mm": ("Thumb's gap", "mm; the dashed line is the most allowed", limits.CONTACT_MM),
        "opposition_deg": ("Thumb's opposition", "degrees; the dashed line is the least", limits.MIN_OPPOSITION_DEG),
    }
    return [
        histogram(title, unit, values, categories, limit)
        for key, (title, unit, limit) in measures.items()
        if np.isfinite(values := np.array([grasp[key] for grasp in grasps], float)).any()
    ]


def _first_names(dataset: Dataset, column: str, limit: int) -> list[tuple[str, int, dict[str, Any]]]:
    """The first names in a column, each with its number of frames and one of its rows."""
    names = dataset.manifest[column].to_pylist()
    counts, a_row = Counter(names), {name: row for row, name in enumerate(names)}
    return [
        (name, counts[name], dataset.manifest.slice(a_row[name], 1).to_pylist()[0]) for name in sorted(counts)[:limit]
    ]


def _summary(workspace: Workspace, stage: str, name: str) -> dict[str, Any]:
    stamp = read_stamp(workspace.path(stage, name))
    return stamp.summary if stamp else {}
