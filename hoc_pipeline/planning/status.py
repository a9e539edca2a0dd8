"""`hoc status`: what is stale, why, and how long it will take."""

from collections import Counter
from typing import Any

from hoc_pipeline.planning.estimates import Timings, in_words
from hoc_pipeline.planning.kept import KeptWork
from hoc_pipeline.planning.plan import Plan
from hoc_pipeline.planning.staleness import orphans, pending
from hoc_pipeline.storage.files import read_text

_REASONS_SHOWN = 5
_NAMES_SHOWN = 3


def status(plan: Plan) -> dict[str, Any]:
    """As JSON data."""
    stale, timings, kept = pending(plan), Timings(plan.workspace), KeptWork(plan.workspace)
    failures = (kept.failure(verdict.fingerprint) for verdict in stale.values() if verdict.fingerprint)
    problems = [problem for unit in stale for problem in unit.problems]
    problems += [f"The last build failed here: {read_text(path)}" for path in failures if path.exists()]
    problems += [
        f"{unit.stage.asset} {v.reason}" for unit, v in stale.items() if v.stamp and v.stamp.failed_expectations
    ]
    return {
        "up_to_date": not stale,
        "generation": plan.params.generation,
        "seconds": round(timings.total_seconds(plan, stale)),
        "frames_to_render": sum(unit.work for unit, v in stale.items() if unit.stage.name == "renders" and not v.stamp),
        "outputs": dict(Counter(unit.stage.asset for unit in plan.units.values())),
        "stale": [
            {
                "asset": unit.stage.asset,
                "name": unit.name,
                "reason": verdict.reason,
                "kept": verdict.kept is not None,
                "seconds": round(timings.seconds(plan, unit, verdict), 2),
            }
            for unit, verdict in stale.items()
        ],
        "problems": list(dict.fromkeys(problems)),
        "to_remove": [path.relative_to(plan.workspace.root).as_posix() for _, path in orphans(plan)],
        "notes": plan.inventory.notes,
    }


def status_text(report: dict[str, Any]) -> str:
    lines = []
    for asset, total in report["outputs"].items():
        stale = [entry for entry in report["stale"] if entry["asset"] == asset]
        if not stale:
            lines.append(f"{asset:<16} up to date")
            continue
        count = f"{len(stale):,} of {total:,} stale" if total > 1 else "stale"
        kept = sum(entry["kept"] for entry in stale)
        cost = f"about {in_words(sum(entry['seconds'] for entry in stale))}" + (f", {kept:,} kept" if kept else "")
        lines.append(f"{asset:<16} {count}, {'kept from before' if kept == len(stale) else cost}")
        lines += _reasons(stale)
    if report["to_remove"]:
        lines.append(f"To be set aside, as the plan no longer has them: {_some(report['to_remove'])}")
    lines += [f"Note: {note}" for note in report["notes"]]
    if report["problems"]:
        return "\n".join(lines)
    if report["up_to_date"]:
        return "\n".join([*lines, "Nothing is stale."])
    frames = f", with {report['frames_to_render']:,} frames to render" if report["frames_to_render"] else ""
    return "\n".join([*lines, f"`hoc build` will take about {in_words(report['seconds'])}{frames}."])


def _reasons(stale: list[dict[str, Any]]) -> list[str]:
    names: dict[str, list[str]] = {}
    for entry in stale:
        names.setdefault(entry["reason"], []).extend([entry["name"]] if entry["name"] else [])
    lines = [f"    {reason}" + (f" ({_some(these)})" if these else "") for reason, these in names.items()]
    more = len(lines) - _REASONS_SHOWN
    return lines[:_REASONS_SHOWN] + ([f"    {more} more reasons: see `hoc status --json`"] if more > 0 else [])


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
