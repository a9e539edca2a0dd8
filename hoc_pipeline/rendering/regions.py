"""The few rectangles that are cheapest to render. An arm lies across its own rectangle and leaves most of it empty."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.camera import Window

_CELL_PX = 6


@dataclass(frozen=True)
class Costs:
    """In microseconds, as measured on one core. Only their ratios matter."""

    call: float
    pixel: float
    empty_sample: float = 0.0
    hit_sample: float = 0.0


TRACING = Costs(call=8000, pixel=0.4, empty_sample=0.35, hit_sample=2.2)
DENOISING = Costs(call=9000, pixel=3)  # a call pays for the margin around its rectangle too


@dataclass(frozen=True)
class Region:
    window: Window
    samples: int


def plan_regions(samples: np.ndarray, costs: Costs = TRACING) -> list[Region]:
    """Disjoint rectangles that give each pixel at least its (h, w) number of samples. Pixels with 0 may be left out."""
    height, width = samples.shape
    padded = np.pad(samples, ((0, -height % _CELL_PX), (0, -width % _CELL_PX)))
    for _ in range(2):
        padded = np.maximum.reduce([padded[offset::_CELL_PX] for offset in range(_CELL_PX)]).T
    return [
        Region(
            Window(left * _CELL_PX, top * _CELL_PX, min(right * _CELL_PX, width), min(bottom * _CELL_PX, height)), count
        )
        for (top, left, bottom, right), count in _divide(padded, np.zeros(2, int), costs)
    ]


def _divide(cells: np.ndarray, corner: np.ndarray, costs: Costs) -> list[tuple[list[int], int]]:
    """((top, left, bottom, right), samples) of each rectangle: cuts in two wherever that is cheaper, and again."""
    rows, columns = np.nonzero(cells)
    if not rows.size:
        return []
    cells = cells[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    corner = corner + np.array([rows.min(), columns.min()])
    best_us, best = _leading_costs_us(cells, costs)[-1], None
    for axis, lines in enumerate((cells, cells.T)):
        costs_us = _leading_costs_us(lines, costs)[:-1] + _leading_costs_us(lines[::-1], costs)[-2::-1]
        if costs_us.size and costs_us.min() < best_us:
            best_us, best = costs_us.min(), (axis, int(costs_us.argmin()) + 1)
    if best is None:
        return [([*corner.tolist(), *(corner + cells.shape).tolist()], int(cells.max()))]
    axis, cut = best
    first, second = np.split(cells, [cut], axis=axis)
    return _divide(first, corner, costs) + _divide(second, corner + cut * np.eye(2, dtype=int)[axis], costs)


def _leading_costs_us(cells: np.ndarray, costs: Costs) -> np.ndarray:
    """For each n, the cost of one tight rectangle around the first n rows. The first row is never empty."""
    needed = cells > 0
    occupied, width = needed.any(axis=1), cells.shape[1]
    left = np.minimum.accumulate(np.where(occupied, needed.argmax(axis=1), width))
    right = np.maximum.accumulate(np.where(occupied, width - needed[:, ::-1].argmax(axis=1), 0))
    bottom = np.maximum.accumulate(occupied * np.arange(1, len(cells) + 1))
    area_px = bottom * (right - left) * _CELL_PX**2
    hit_px = needed.sum(axis=1).cumsum() * _CELL_PX**2
    sample_us = hit_px * costs.hit_sample + (area_px - hit_px) * costs.empty_sample
    return costs.call + area_px * costs.pixel + np.maximum.accumulate(cells.max(axis=1)) * sample_us
