"""Comparing a plan with what is on disk."""

from collections.abc import Collection
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import Plan
from hoc_pipeline.planning.units import Unit, what_changed
from hoc_pipeline.storage.stamps import damaged_files, read_stamp, stamp_path
from hoc_pipeline.storage.workspace import NAMED_STAGES, Workspace


def why_stale(workspace: Workspace, unit: Unit) -> str | None:
    """None if the unit's output is there and current."""
    if unit.problems:
        return " ".join(unit.problems)
    output = unit.output(workspace)
    stamp = read_stamp(output)
    if stamp is None:
        return "unfinished or damaged" if output.exists() else "not built yet"
    if stamp.fingerprint != unit.fingerprint:
        return what_changed(stamp, unit)
    if damaged := damaged_files(output, stamp.files):
        return f"{damaged[0].name} is missing or damaged"
    return None


def why_pending(workspace: Workspace, unit: Unit) -> str | None:
    """As `why_stale`, but a current output that failed its expectations is not done either."""
    if (reason := why_stale(workspace, unit)) or not unit.stage.checked:
        return reason
    stamp = read_stamp(unit.output(workspace))
    failed = [result["expectation"] for result in stamp.failed_expectations] if stamp else []
    return f"failed the expectation that {'; and that '.join(failed)}" if failed else None


def pending(plan: Plan, target: str | None = None) -> dict[Unit, str]:
    """What a build of `target` has to see to, in order, each with its reason."""
    return {unit: reason for unit in plan.for_target(target) if (reason := why_pending(plan.workspace, unit))}


def require_feasible(units: Collection[Unit]) -> None:
    """Refuses at once a build that is bound to fail near its end. A bad photo or mesh leaves other work worth doing."""
    if any(unit.problems and not unit.stage.on_workers for unit in units):
        raise HocError("\n".join(problem for unit in units for problem in unit.problems))


def orphans(plan: Plan) -> list[Path]:
    """Outputs whose inputs are gone. Rendered data is left alone while the workspace uses imported frames."""
    workspace = plan.workspace
    if plan.params.source == "imported":
        return []
    outputs = [unit.output(workspace) for unit in plan.units.values() if unit.stage.name in NAMED_STAGES]
    folders = {workspace.data / stage for stage in NAMED_STAGES} | {output.parent for output in outputs}
    wanted = {str(path).casefold(): path for path in (*folders, *outputs, *map(stamp_path, outputs))}

    def is_wanted(entry: Path) -> bool:
        # Where the disk ignores letter case, a renamed photo's new outputs lie under its old spelling.
        match = wanted.get(str(entry).casefold())
        return match is not None and (match == entry or (match.exists() and match.samefile(entry)))

    return sorted(entry for folder in folders if folder.is_dir() for entry in folder.iterdir() if not is_wanted(entry))
