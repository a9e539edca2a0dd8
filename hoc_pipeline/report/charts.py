"""Small SVG charts in the page's style. No user's text goes into them."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.pictures.drawing import category_color
from hoc_pipeline.report.pictures import data_uri

_BINS = 24
_LEGEND_SHARE = 0.21
_INK, _MUTED, _RULE, _LIMIT = "#1c2430", "#5d6879", "#e3e6eb", "#b3261e"
_IN_THE_DARK = {_INK: "#e6eaf0", _MUTED: "#a3aebf", _RULE: "#2e3746", _LIMIT: "#ff8a80"}
_STYLE: dict[Any, Any] = {
    "svg.hashsalt": "hoc",  # otherwise the ids are random
    "svg.fonttype": "none",
    "font.family": "sans-serif",
    "font.size": 9,
    "text.color": _INK,
    "axes.edgecolor": _RULE,
    "axes.labelcolor": _MUTED,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": _RULE,
    "legend.frameon": False,
    "legend.fontsize": 8,
    **{f"axes.spines.{side}": False for side in ("left", "top", "right")},
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", _MUTED), ("major.size", 0))},
}


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    uri: str


def histogram(title: str, unit: str, values: np.ndarray, categories: np.ndarray, limit: float | None = None) -> Chart:
    """(N,) values, stacked by their (N,) categories. NaN is "does not apply"; one value at least must apply."""
    known = values[np.isfinite(values)]
    edges = np.histogram_bin_edges(known if limit is None else np.append(known, limit), _BINS)
    if limit is None and np.all(known == known.round()) and np.ptp(known) < _BINS:  # counts: a bar for each
        edges = np.arange(known.min() - 0.5, known.max() + 1)

    def draw(axes: Axes) -> None:
        below = np.zeros(len(edges) - 1)
        for category in ordered_categories(np.unique(categories).tolist()):
            above = below + np.histogram(values[categories == category], edges)[0]
            axes.stairs(
                above, edges, baseline=below, fill=True, color=np.divide(category_color(category), 255).tolist()
            )
            below = above
        if limit is not None:
            axes.axvline(limit, color=_LIMIT, linestyle="--", linewidth=1)
        axes.set_xlabel(unit)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))

    low, median, high = np.percentile(known, (0, 50, 100))
    return Chart(title, f"median {median:.3g}, from {low:.3g} to {high:.3g}", _svg(draw, 3.4, 2.0))


def line_chart(title: str, note: str, steps: np.ndarray, series: Mapping[str, np.ndarray], log: bool) -> Chart:
    def draw(axes: Axes) -> None:
        for index, (name, values) in enumerate(series.items()):
            color, width = (_INK, 2) if index == 0 else (matplotlib.colormaps["tab20"]((index - 1) % 20), 1.2)
            marker = "o" if len(steps) < _BINS else None
            axes.plot(steps, values, label=name, color=color, linewidth=width, marker=marker, markersize=3)
        if log:
            axes.set_yscale("log", nonpositive="mask")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
        if len(series) > 1:
            left, bottom, width, height = axes.get_position().bounds
            axes.set_position((left, bottom, width - _LEGEND_SHARE, height))
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.48), labelspacing=0.25, handlelength=1.2)
        axes.tick_params(which="minor", length=0)
        axes.set_xlabel("step")

    return Chart(title, note, _svg(draw, 5.6, 3.0))


def _svg(draw: Callable[[Axes], None], width_in: float, height_in: float) -> str:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((width_in, height_in))
        left, bottom = 0.5 / width_in, 0.42 / height_in
        axes = figure.add_axes((left, bottom, 0.96 - left, 0.96 - bottom))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        draw(axes)
        content = io.BytesIO()
        figure.savefig(content, format="svg", transparent=True, metadata={"Date": None, "Creator": None})
    # A picture cannot see the page's colours, so it carries its own for the dark theme.
    dark = "".join(
        f'[style*="{paint}: {light}"]{{{paint}:{color}!important}}'
        for light, color in _IN_THE_DARK.items()
        for paint in ("fill", "stroke")
    )
    svg = content.getvalue().decode().replace("</style>", f"@media (prefers-color-scheme:dark){{{dark}}}</style>", 1)
    return data_uri(svg.encode(), "svg+xml")
