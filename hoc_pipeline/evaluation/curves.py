"""Mean AP as one threshold varies: the paper's Figure 3."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hoc_pipeline.evaluation.matching import Comparison
from hoc_pipeline.evaluation.precision import DECIMALS, ap_percent
from hoc_pipeline.evaluation.printing import DEPTH_LABELS, SOLVER_LABELS
from hoc_pipeline.storage.files import write_text

Run = tuple[str, str, str]  # depth input, protocol, solver
Curves = dict[str, list[float]]  # by the name of the threshold

THRESHOLDS = {"iou": np.arange(2, 101, 2.0), "rotation": np.arange(0, 61, 1.0), "translation": np.arange(0, 15.1, 0.25)}
_AXIS_LABELS = {"iou": "3D IoU, %", "rotation": "Rotation error, degrees", "translation": "Translation error, cm"}
_LINES = {
    "umeyama": ("#0072b2", "-"),
    "epnp_a": ("#d55e00", "-."),
    "epnp_g": ("#009e73", ":"),
    "epnp_u": ("#cc79a7", "--"),
}


def curves_of(comparison: Comparison) -> Curves:
    """The rotation curve sets no limit on translation, and the translation curve none on rotation."""
    matches = {
        "iou": comparison.match_by_iou(THRESHOLDS["iou"] / 100),
        "rotation": comparison.match_by_pose([(degrees, np.inf) for degrees in THRESHOLDS["rotation"]]),
        "translation": comparison.match_by_pose([(np.inf, cm) for cm in THRESHOLDS["translation"]]),
    }
    return {
        name: ap_percent(comparison, found)["mean"][:, 0].round(DECIMALS).tolist() for name, found in matches.items()
    }


def write_curves(curves: Mapping[Run, Curves], out: Path) -> None:
    """One CSV for each threshold, with a column for each run, and a picture of the `exact` protocol's."""
    # Vega, which draws `dvc plots`, reads a dot in a column's name as nesting.
    header = ",".join(["threshold", *("_".join(run) for run in curves)])
    for name, thresholds in THRESHOLDS.items():
        rows = np.column_stack([thresholds, *(run_curves[name] for run_curves in curves.values())])
        lines = [header, *(",".join(f"{value:g}" for value in row) for row in rows)]
        write_text(out / f"curve_{name}.csv", "\n".join(lines) + "\n")
    _plot(curves).savefig(out / "curves.png", metadata={"Software": None})


def _plot(curves: Mapping[Run, Curves]) -> Figure:
    depths = list(dict.fromkeys(depth for depth, _, _ in curves))
    height_in = 2.3 * len(depths) + 1
    figure = Figure(figsize=(10, height_in), dpi=100)
    grid = figure.subplots(len(depths), len(THRESHOLDS), sharex="col", sharey=True, squeeze=False)
    figure.subplots_adjust(0.08, 0.55 / height_in, 0.98, 1 - 0.5 / height_in, wspace=0.1, hspace=0.12)
    for (depth, protocol, solver), run_curves in curves.items():
        if protocol == "exact":
            color, dashes = _LINES[solver]
            for axes, name in zip(grid[depths.index(depth)], THRESHOLDS, strict=True):
                axes.plot(
                    THRESHOLDS[name], run_curves[name], color=color, linestyle=dashes, label=SOLVER_LABELS[solver]
                )
    for row, depth in zip(grid, depths, strict=True):
        row[0].set(ylabel=f"mAP, %, {DEPTH_LABELS[depth]}", ylim=(0, 102))
        for axes in row:
            axes.grid(alpha=0.3)
    for axes, name in zip(grid[-1], THRESHOLDS, strict=True):
        axes.set(xlabel=_AXIS_LABELS[name], xlim=(0, THRESHOLDS[name][-1]))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="upper center", ncols=len(_LINES), frameon=False)
    return figure
