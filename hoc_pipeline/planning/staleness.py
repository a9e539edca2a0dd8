"""Comparing a plan with what is on disk."""

from pathlib import Path

from hoc_pipeline.planning.plan import Plan
from hoc_pipeline.planning.units import Unit, what_changed
from hoc_pipeline.stamps import damaged_files, read_stamp, stamp_path
from hoc_pipeline.workspace import NAMED_STAGES, Workspace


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


def orphans(plan: Plan) -> list[Path]:
    """Outputs whose inputs are gone. Rendered data is left alone while the workspace uses imported frames."""
    workspace = plan.workspace
    found = [] if ("ccm", "") in plan.units or not workspace.path("ccm").exists() else [workspace.path("ccm")]
    if plan.params.source == "imported":
        return found
    outputs = [unit.output(workspace) for unit in plan.units.values() if unit.stage.name in NAMED_STAGES]
    wanted = {*outputs, *(stamp_path(output) for output in outputs)}
    folders = {workspace.data / stage for stage in NAMED_STAGES} | {output.parent for output in outputs}
    entries = (entry for folder in folders if folder.is_dir() for entry in folder.iterdir())
    return found + sorted(entry for entry in entries if entry not in wanted and entry not in folders)
