"""What to show of an asset that has been built: a few facts, a picture and a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.dataset.manifest import BackdropFiles, gather_manifest
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.drawing import CATEGORY_COLORS, contact_sheet, draw_pose
from hoc_pipeline.evaluation.printing import HEADLINE, markdown_table, table_title
from hoc_pipeline.files import read_json
from hoc_pipeline.images import read_image
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.sampling.store import load_scenes
from hoc_pipeline.seeds import derive_rng
from hoc_pipeline.stamps import Stamp
from hoc_pipeline.workspace import PREVIEW, Workspace

T = TypeVar("T")
_SHOWN = 12
_PICTURES = {"evaluation": "overlays.jpg"}


@dataclass(frozen=True)
class Overview:
    facts: dict[str, Any]
    picture: np.ndarray | None
    table: str | None  # Markdown, with no text of the user's in it


def overview(workspace: Workspace, asset: str, stamps: Mapping[Unit, Stamp]) -> Overview:
    units = list(stamps)
    facts, table = _facts(stamps), None
    if asset == "sampled_poses":
        picture = _poses_picture(workspace, units)
    elif asset == "render_shards":
        picture = _frames_picture(workspace, [unit for unit in units if stamps[unit].summary["frames"]])
    else:
        picture = _stored_pictures(workspace, units)
    if asset == "metric_tables":
        depth, protocol, solver = HEADLINE
        scores = read_json(workspace.path("evaluation") / "metrics.json")[depth][protocol][solver]
        table = f"{table_title(*HEADLINE)}\n\n{markdown_table(scores)}"
        facts |= {f"mean_{column}": value for column, value in scores["mean"].items() if value is not None}
    if len(units) == 1:
        facts["path"] = str(units[0].output(workspace))
    return Overview(facts, picture, table)


def _facts(stamps: Mapping[Unit, Stamp]) -> dict[str, Any]:
    """A lone output's summary as it is; for many, their whole numbers and flags added up."""
    facts: dict[str, Any] = {}
    totals: Counter[str] = Counter()
    for unit, stamp in stamps.items():
        if len(stamps) == 1 or not unit.name:
            facts |= {key: value for key, value in stamp.summary.items() if key not in ("expectations", "notes")}
        else:
            totals.update({key: int(value) for key, value in stamp.summary.items() if isinstance(value, int)})
    notes = [f"{unit.name}: {note}" for unit, stamp in stamps.items() for note in stamp.summary.get("notes", ())]
    return facts | dict(totals) | ({"notes": notes} if notes else {})


def _stored_pictures(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray | None:
    paths = [unit.output(workspace) / _PICTURES.get(unit.stage.name, PREVIEW) for unit in units]
    paths = [path for path in paths if path.is_file()]
    if len(paths) <= 1:
        return read_image(paths[0]) if paths else None
    height, width = read_image(paths[0]).shape[:2]
    columns = max(1, round(6 * height / width))
    cell = 960 // columns, round(960 / columns * height / width)
    return contact_sheet([read_image(path) for path in _spread(paths, 6 * columns)], columns, cell)


def _poses_picture(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray:
    background = load_background(workspace.path("backgrounds", str(units[0].background)))
    rgb = background.rgb.copy()
    for index, unit in enumerate(_spread(units, _SHOWN)):
        about = read_json(workspace.path("objects", unit.name.split("/")[1]) / "object.json")
        if scenes := load_scenes(unit.output(workspace)):
            pose = scenes[index * len(scenes) // _SHOWN].camera_from_object
            draw_pose(rgb, background.camera, pose, np.array(about["size"]), CATEGORY_COLORS[about["category"]])
    return rgb


def _frames_picture(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray | None:
    if not units:
        return None
    name = str(units[0].background)
    photo = workspace.path("backgrounds", name).relative_to(workspace.root).as_posix()
    shards = [unit.output(workspace) for unit in _spread(units, _SHOWN)]
    manifest = gather_manifest(workspace.root, shards, {name: BackdropFiles(photo, None)})
    frames = Dataset(workspace, manifest.with_splits(pa.nulls(len(manifest.table), pa.string())))
    chosen = np.sort(derive_rng(name).permutation(len(frames))[:_SHOWN])
    return contact_sheet([frames[index].rgb for index in chosen], 4, (240, 180))


def _spread(items: Sequence[T], count: int) -> list[T]:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]
