"""What Dagster's UI shows of an asset: a picture whose cells are named, its legend, and figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.pictures.drawing import contact_sheet
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.storage.workspace import PREVIEW, Workspace

if TYPE_CHECKING:
    from hoc_pipeline.dataset.reader import Dataset

T = TypeVar("T")
SHOWN = 12
_WIDTH_PX = 960
_CAPTION_PX = 18


@dataclass(frozen=True)
class Preview:
    legend: str  # Markdown
    picture: np.ndarray | None = None  # (H, W, 3) uint8
    figures: Mapping[str, float] = field(default_factory=dict)  # which the UI plots over time


def named_sheet(pictures: Mapping[str, np.ndarray], columns: int = 4) -> np.ndarray | None:
    """A grid, with each picture's name under it."""
    from matplotlib.font_manager import findfont
    from PIL import Image, ImageDraw, ImageFont

    if not pictures:
        return None
    columns, font = min(columns, len(pictures)), ImageFont.truetype(findfont("DejaVu Sans"), 11)
    first = next(iter(pictures.values()))
    width = min(_WIDTH_PX // columns, max(first.shape[1], 240))
    height = round(width * first.shape[0] / first.shape[1])
    cells = []
    for name, rgb in pictures.items():
        caption = Image.new("RGB", (width, _CAPTION_PX), (32, 32, 32))
        ImageDraw.Draw(caption).text((3, 2), name, font=font)
        cells.append(np.concatenate([contact_sheet([rgb], 1, (width, height)), np.asarray(caption)]))
    return contact_sheet(cells, columns, (width, height + _CAPTION_PX))


def stored_preview(stage: str, legend: str, columns: int = 4) -> Callable[[Workspace, Sequence[str]], Preview]:
    """For a stage that calls `job.write_preview`."""

    def preview(workspace: Workspace, names: Sequence[str]) -> Preview:
        paths = {name: workspace.path(stage, name) / PREVIEW for name in evenly_spaced(names, 6 * columns)}
        return Preview(legend, named_sheet({name: read_image(path) for name, path in paths.items()}, columns))

    return preview


def some_frames(frames: "Dataset", count: int = SHOWN) -> dict[str, np.ndarray]:
    """Pictures by frame id."""
    chosen = (frames[index] for index in np.sort(derive_rng("preview").permutation(len(frames))[:count]))
    return {frame.id: frame.rgb for frame in chosen}


def evenly_spaced(items: Sequence[T], count: int = SHOWN) -> list[T]:
    return [
        items[index] for index in np.unique(np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int))
    ]
