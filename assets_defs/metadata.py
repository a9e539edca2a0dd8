"""What the UI shows of a materialization: a picture, counts, notes and timings."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from hoc_pipeline.evaluation.printing import HEADLINE, markdown_table, table_title
from hoc_pipeline.pictures.images import encode_image
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.running.builder import Builder
from hoc_pipeline.running.previews import preview
from hoc_pipeline.storage.files import read_json
from hoc_pipeline.storage.stamps import Stamp
from hoc_pipeline.storage.workspace import Workspace


def asset_metadata(builder: Builder, asset: str, units: Sequence[Unit]) -> dict[str, Any]:
    workspace, stamps = builder.plan.workspace, {unit: builder.stamp(unit) for unit in units}
    metadata: dict[str, Any] = {}
    readable = stamps and not any(stamp.failed_expectations for stamp in stamps.values())
    if readable and (picture := preview(workspace, asset, units)) is not None:
        jpeg = base64.b64encode(encode_image(picture, ".jpg")).decode()
        metadata["preview"] = dg.MetadataValue.md(f"![preview](data:image/jpeg;base64,{jpeg})")
    if asset == "metric_tables":
        metadata |= _scores(workspace)
    if len(units) == 1:
        metadata["path"] = dg.MetadataValue.path(units[0].output(workspace))
    made = [builder.seconds[unit.key] for unit in units if unit.key in builder.seconds]
    return (
        metadata | _facts(stamps) | {"outputs": len(units), "made_now": len(made), "seconds": round(sum(made, 0.0), 2)}
    )


def _scores(workspace: Workspace) -> dict[str, Any]:
    """The headline table, and its means as numbers, which the UI plots over time."""
    depth, protocol, solver = HEADLINE
    table = read_json(workspace.path("evaluation") / "metrics.json")[depth][protocol][solver]
    means = {f"mean_{column}": float(value) for column, value in table["mean"].items() if value is not None}
    return {"table": dg.MetadataValue.md(f"{table_title(*HEADLINE)}\n\n{markdown_table(table)}"), **means}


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
