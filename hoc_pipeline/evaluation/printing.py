"""The metric table: its columns, and its look as text. Imports nothing heavy."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

Protocol = Literal["exact", "choc"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)

# Rows are the categories and "mean". A value is AP in percent, or None for a category with no ground truth.
Table = dict[str, dict[str, float | None]]
Interval = tuple[float, float]
Intervals = dict[str, dict[str, Interval | None]]  # of a table's cells

HEADLINE = ("sensor", "exact", "umeyama")  # depth input, protocol, solver
HEADLINE_WITHOUT_DEPTH = ("none", "exact", "epnp_a")

IOU_COLUMNS = {"iou25": 0.25, "iou50": 0.5, "iou75": 0.75}
POSE_COLUMNS = {f"{deg}deg{cm}cm": (deg, cm) for deg, cm in ((5, 2), (5, 5), (10, 5), (10, 10), (15, 10))}
COLUMNS = (*IOU_COLUMNS, *POSE_COLUMNS)
FOUND_CM = 5  # a container is found by a prediction of its category whose centre is nearer than this
CENTRE_COLUMN = f"{FOUND_CM}cm"
GOOD_POSE_DEG = 15

OutcomeKind = Literal["right", "missed", "wrong_category", "bad_pose", "false"]
FAILURE_LABELS = {"missed": "missed", "wrong_category": "wrong category", "bad_pose": "bad pose", "false": "false"}

SOLVER_LABELS = {"umeyama": "Umeyama", "epnp_a": "EPnP-A", "epnp_g": "EPnP-G (oracle scale)", "epnp_u": "EPnP-U"}
DEPTH_LABELS = {"sensor": "sensor depth", "exact": "exact depth", "none": "no depth"}
PROTOCOL_LABELS = {"exact": "exact protocol", "choc": "choc protocol (only for comparing with published tables)"}

TRACKING_METHODS = {"tracker": "tracker", "single_frames": "single frames"}
TRACKING_COLUMNS = {  # each one's key and decimals
    "recall": ("recall", 1),
    "10deg5cm": ("10deg5cm", 1),
    "error cm": ("translation_cm", 2),
    "error deg": ("rotation_deg", 1),
    "jitter mm": ("jitter_mm", 2),
    "jitter deg": ("jitter_deg", 2),
    "switches": ("identity_switches", 0),
    "flips": ("flips", 0),
    "false a frame": ("false_per_frame", 2),
}


def tracking_cells(scores: Mapping[str, Any]) -> dict[str, list[str]]:
    """Rows of `TRACKING_COLUMNS` by their labels, from what metrics.json holds under `tracking`."""
    rows = {label: scores[method] for method, label in TRACKING_METHODS.items()}
    rows |= {f"{label}, in the hand": row["held"] for label, row in rows.items()}
    columns = TRACKING_COLUMNS.values()
    return {label: [figure(row.get(key), decimals) for key, decimals in columns] for label, row in rows.items()}


def table_title(depth: str, protocol: str, solver: str) -> str:
    """What `metrics[depth][protocol][solver]` is, in words."""
    return f"AP in percent: {DEPTH_LABELS[depth]}, {SOLVER_LABELS[solver]}, {PROTOCOL_LABELS[protocol]}"


def format_table(table: Table, intervals: Intervals | None = None) -> str:
    """With `intervals`, the mean's is a last row."""
    return aligned(_cells(table, intervals))


def markdown_table(table: Table, intervals: Intervals | None = None) -> str:
    header, *rows = ([re.sub(r"([^\w .%-])", r"\\\1", cell) for cell in row] for row in _cells(table, intervals))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, and the others to the right."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))])
        for name, *cells in rows
    )


def figure(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def span(interval: Interval | None, decimals: int = 0) -> str:
    return "-" if interval is None else "-".join(figure(end, decimals) for end in interval)


def _cells(table: Table, intervals: Intervals | None) -> list[list[str]]:
    rows = [["", *table["mean"]], *([name, *map(figure, row.values())] for name, row in table.items())]
    if intervals and any(intervals["mean"].values()):
        rows.append(["95%", *map(span, intervals["mean"].values())])
    return rows
