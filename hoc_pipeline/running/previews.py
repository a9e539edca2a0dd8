"""One picture for each asset that has been built."""

import csv
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.dataset.manifest import BackdropFiles, Manifest, gather_manifest, read_manifest
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.pictures.drawing import CATEGORY_COLORS, contact_sheet, draw_pose
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.sampling.store import load_scenes
from hoc_pipeline.storage.files import read_json
from hoc_pipeline.storage.workspace import PREVIEW, Workspace

T = TypeVar("T")
_SHOWN = 12
_COLUMNS = 4
_CELL = (240, 180)


def preview(workspace: Workspace, asset: str, units: Sequence[Unit]) -> np.ndarray | None:
    """RGB, or None if there is nothing to show."""
    return _DRAWN.get(asset, _stored)(workspace, units)


def _stored(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray | None:
    """The pictures that the stage left in its outputs."""
    paths = [unit.output(workspace) / name for unit in units for name in (PREVIEW, "overlays.jpg")]
    paths = [path for path in paths if path.is_file()]
    if len(paths) <= 1:
        return read_image(paths[0]) if paths else None
    height, width = read_image(paths[0]).shape[:2]
    columns = max(1, round(6 * height / width))
    cell = 960 // columns, round(960 / columns * height / width)
    return contact_sheet([read_image(path) for path in _spread(paths, 6 * columns)], columns, cell)


def _poses(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray:
    background = load_background(workspace.path("backgrounds", str(units[0].background)))
    rgb = background.rgb.copy()
    for index, unit in enumerate(_spread(units, _SHOWN)):
        about = read_json(workspace.path("objects", unit.name.split("/")[1]) / "object.json")
        if scenes := load_scenes(unit.output(workspace)):
            pose = scenes[index * len(scenes) // _SHOWN].camera_from_object
            draw_pose(rgb, background.camera, pose, np.array(about["size"]), CATEGORY_COLORS[about["category"]])
    return rgb


def _shards(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray:
    name = str(units[0].background)
    photo = workspace.path("backgrounds", name).relative_to(workspace.root).as_posix()
    shards = [unit.output(workspace) for unit in _spread(units, _SHOWN)]
    return _sheet_of(workspace, gather_manifest(workspace.root, shards, {name: BackdropFiles(photo, None)}))


def _manifest(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray:
    return _sheet_of(workspace, read_manifest(workspace.path("manifest")))


def _splits(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray:
    """A row each of train, val and test."""
    rows = [_sample(open_dataset(workspace, split), _COLUMNS) for split in SPLITS]
    return np.concatenate([contact_sheet(row, _COLUMNS, _CELL) for row in rows])


def _loss_curve(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with (workspace.path("model") / "curves.csv").open() as file:
        rows = list(csv.DictReader(file))
    canvas = FigureCanvasAgg(Figure((6, 3), layout="constrained"))
    axes = canvas.figure.add_subplot(xlabel="step", ylabel="training loss")
    axes.plot([int(row["step"]) for row in rows], [float(row["loss"]) for row in rows], marker=".")
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def _predictions(workspace: Workspace, units: Sequence[Unit]) -> np.ndarray:
    from hoc_pipeline.evaluation.overlays import close_up
    from hoc_pipeline.evaluation.records import read_predictions, truth_of

    found = read_predictions(workspace.path("predictions") / "sensor_umeyama.jsonl")
    dataset = open_dataset(workspace, "test")
    frames = [dataset[index] for index in _spread(range(len(dataset)), _SHOWN)]
    views = [close_up(f.rgb, f.camera, truth_of(f), [pose for pose in found if pose.frame == f.id]) for f in frames]
    return contact_sheet(views, 6, (160, 160))


def _sheet_of(workspace: Workspace, manifest: Manifest) -> np.ndarray:
    """For frames that have no splits yet."""
    frames = Dataset(workspace, manifest.with_splits(pa.nulls(len(manifest.table), pa.string())))
    return contact_sheet(_sample(frames, _SHOWN), _COLUMNS, _CELL)


def _sample(frames: Dataset, count: int) -> list[np.ndarray]:
    return [frames[index].rgb for index in np.sort(derive_rng("preview").permutation(len(frames))[:count])]


def _spread(items: Sequence[T], count: int) -> list[T]:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]


_DRAWN: dict[str, Callable[[Workspace, Sequence[Unit]], np.ndarray | None]] = {
    "sampled_poses": _poses,
    "render_shards": _shards,
    "manifest": _manifest,
    "splits": _splits,
    "trained_weights": _loss_curve,
    "predictions": _predictions,
}
