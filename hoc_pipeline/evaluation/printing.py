"""The metric table: its columns, and its look as text. Imports nothing heavy."""

from typing import Literal, get_args

Protocol = Literal["exact", "choc"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)

# Rows are the categories and "mean". A value is AP in percent, or None for a category with no ground truth.
Table = dict[str, dict[str, float | None]]

HEADLINE = ("sensor", "exact", "umeyama")  # depth input, protocol, solver

IOU_COLUMNS = {"iou25": 0.25, "iou50": 0.5, "iou75": 0.75}
POSE_COLUMNS = {f"{deg}deg{cm}cm": (deg, cm) for deg, cm in ((5, 2), (5, 5), (10, 5), (10, 10), (15, 10))}
COLUMNS = (*IOU_COLUMNS, *POSE_COLUMNS)

SOLVER_LABELS = {"umeyama": "Umeyama", "epnp_a": "EPnP-A", "epnp_g": "EPnP-G (oracle scale)", "epnp_u": "EPnP-U"}
DEPTH_LABELS = {"sensor": "sensor depth", "exact": "exact depth", "none": "no depth"}
PROTOCOL_LABELS = {"exact": "exact protocol", "choc": "choc protocol (only for comparing with published tables)"}


def table_title(depth: str, protocol: str, solver: str) -> str:
    """What `metrics[depth][protocol][solver]` is, in words."""
    return f"AP in percent: {DEPTH_LABELS[depth]}, {SOLVER_LABELS[solver]}, {PROTOCOL_LABELS[protocol]}"


def format_table(table: Table) -> str:
    rows = _cells(table)
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))])
        for name, *cells in rows
    )


def markdown_table(table: Table) -> str:
    header, *rows = _cells(table)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---", *["---:"] * len(COLUMNS)], *rows))


def _cells(table: Table) -> list[list[str]]:
    rows = [[name, *("-" if row[c] is None else f"{row[c]:.1f}" for c in COLUMNS)] for name, row in table.items()]
    return [["", *COLUMNS], *rows]
