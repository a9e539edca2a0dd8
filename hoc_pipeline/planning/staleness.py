"""Comparing a plan with what is on disk."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.graph.stage import Stage
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.objects.discovery import generated_names
from hoc_pipeline.planning.kept import KeptWork
from hoc_pipeline.planning.plan import (
    FILE,
    PARAM,
    READER,
    Plan,
    Unit,
    absent_inputs,
    fingerprint_of,
    outputs_on_disk,
    plan_from_stored_dataset,
    plan_workspace,
)
from hoc_pipeline.planning.upgrade import stored_stamps
from hoc_pipeline.settings.params import flattened, read_params
from hoc_pipeline.stages.graph import STAGES, TARGETS
from hoc_pipeline.storage.stamps import Stamp, damaged_files, read_stamp
from hoc_pipeline.storage.workspace import Workspace


@dataclass(frozen=True)
class Verdict:
    reason: str | None  # why the output is stale; None if it is current
    stamp: Stamp | None = None  # of the right output, if that is in place or kept
    kept: Path | None = None  # where it is kept
    fingerprint: str | None = None  # unknown until all that it needs is


FORCED = Verdict("forced")


def check_unit(plan: Plan, kept: KeptWork, unit: Unit, stored: Stamp | None, upstream: Mapping[Unit, Stamp]) -> Verdict:
    """`upstream` has the stamps of the outputs that are known to be right, and passed their checks."""
    if unit.problems:
        return Verdict(" ".join(unit.problems))
    if unit.stage.target == "dataset" and not plan.makes_dataset:
        return Verdict(None, stored)
    missing = "unfinished or damaged" if stored is None and unit.output.exists() else "not built yet"
    if unknown := [need for needs in unit.needs.values() for need in needs if need not in upstream]:
        own = _changes(plan, stored, unit, stored.used) if stored else missing
        return Verdict(own or f"follows {unknown[-1].stage.asset}")
    used = unit.used(upstream)
    fingerprint = fingerprint_of(unit.key, unit.inputs, used)
    is_same = stored and stored.fingerprint == fingerprint and unit.stage.accepts(stored.version)
    reason = None if is_same else _changes(plan, stored, unit, used) if stored else missing
    if stored and not reason:
        if not (damaged := damaged_files(unit.output, stored.files)):
            return Verdict(None, stored, fingerprint=fingerprint)
        reason = f"{damaged[0].name} is missing or damaged"
    path, stamp = kept.find(unit, fingerprint) or (None, None)
    return Verdict(reason, stamp, path, fingerprint)


def check_plan(plan: Plan, stored: Mapping[Unit, Stamp] | None = None) -> dict[Unit, Verdict]:
    """What a build would find at each output, given that kept work comes back. `stored` are stamps already read."""
    stored, kept = stored_stamps(plan) if stored is None else stored, KeptWork(plan.workspace)
    verdicts: dict[Unit, Verdict] = {}
    right: dict[Unit, Stamp] = {}
    for unit in plan.units.values():
        verdict = check_unit(plan, kept, unit, stored.get(unit), right)
        if verdict.stamp and (failed := [result["expectation"] for result in verdict.stamp.failed_expectations]):
            verdict = replace(verdict, reason=f"failed the expectation that {'; and that '.join(failed)}")
        elif verdict.stamp:
            right[unit] = verdict.stamp
        verdicts[unit] = verdict
    return verdicts


def pending(
    plan: Plan, target: str | None = None, verdicts: Mapping[Unit, Verdict] | None = None
) -> dict[Unit, Verdict]:
    """The stale outputs that a build of `target` needs, in order."""
    verdicts = verdicts or check_plan(plan)
    return {unit: verdicts[unit] for unit in plan.for_target(target) if verdicts[unit].reason}


def require_feasible(units: Collection[Unit]) -> None:
    """Refuses at once a build that is bound to fail near its end. A bad photo or mesh leaves other work worth doing."""
    if any(unit.problems and not unit.stage.on_workers for unit in units):
        raise HocError("\n".join(problem for unit in units for problem in unit.problems))


def plan_from_current_dataset(workspace: Workspace) -> Plan:
    """For commands that take the stored dataset, which must not be stale. Without its inputs, only params can tell."""
    plan = plan_from_stored_dataset(workspace)
    only_imported = not plan.inventory.rendered and not workspace.splits_file.exists()
    if workspace.inputs.exists() and not absent_inputs(workspace) and not only_imported:
        stale = pending(replace(plan_workspace(workspace), rereads=False), "dataset")
        reasons = [f"{unit.stage.asset}: {verdict.reason}" for unit, verdict in stale.items()]
    else:
        reasons = [f"{key} changed" for key in _params_changed(workspace)]
    if reasons:
        raise HocError(
            f"{workspace.root}: the dataset is out of date ({reasons[0]}). Run `hoc build dataset`, or undo the edit."
        )
    return plan


def orphans(plan: Plan) -> list[tuple[Stage, Path]]:
    """Outputs that the plan no longer has. What has no stamp is the user's, and is not one.

    Rendered data is left alone while the workspace uses imported frames.
    """
    wanted = {str(unit.output).casefold(): unit.output for unit in plan.units.values()}

    def is_wanted(output: Path) -> bool:
        # Where the disk ignores letter case, a renamed photo's new outputs lie under its old spelling.
        match = wanted.get(str(output).casefold())
        return match is not None and (match == output or (match.exists() and match.samefile(output)))

    stages = [stage for stage in STAGES.values() if plan.inventory.rendered or stage.target != "dataset"]
    found = ((stage, output) for stage in stages for output in outputs_on_disk(plan.workspace, stage).values())
    return [(stage, output) for stage, output in found if not is_wanted(output) and read_stamp(output)]


def _params_changed(workspace: Workspace) -> list[str]:
    """The keys that differ from those that the stored dataset was made with, as far as its stamps tell."""
    params, stamps = read_params(workspace), {}
    for stage in TARGETS["dataset"]:
        outputs = outputs_on_disk(workspace, stage).items()
        stamps[stage.name] = {name: stamp for name, output in outputs if (stamp := read_stamp(output))}
    manifest = stamps["manifest"][""]
    if (params.source == "imported") != ("imported frames" in manifest.inputs):
        return ["source"]
    if params.source == "imported":
        return []
    stored = {item for by_name in stamps.values() for stamp in by_name.values() for item in stamp.inputs.items()}
    labels, now = {label for label, _ in stored}, flattened(params)
    differs = {key: PARAM + key in labels and (PARAM + key, json.dumps(now[key])) not in stored for key in now}
    starters, objects = (
        {name for name, stamp in stamps[stage].items() if not any(label.startswith(FILE) for label in stamp.inputs)}
        for stage in ("backgrounds", "objects")
    )
    built_in = [category for category in params.objects.categories if category in BUILT_IN]
    differs["generation"] = manifest.summary["generation"] != params.generation
    differs["backgrounds.starter"] = len(starters) != params.backgrounds.starter
    per_object = json.loads(manifest.inputs.get(f"{PARAM}backgrounds.per_object", "null"))
    differs["backgrounds.per_object"] = per_object != params.backgrounds.per_object
    differs["objects"] = objects != generated_names(params.objects.generated_per_category, built_in).keys()
    return [key for key, changed in differs.items() if changed]


def _changes(plan: Plan, stamp: Stamp, unit: Unit, used: Mapping[str, str]) -> str:
    """The difference between what an output was made from and what it should be made from, in words."""
    changes = [] if unit.stage.accepts(stamp.version) else ["this release of hoc makes it differently"]
    for label in sorted(stamp.inputs.keys() | unit.inputs.keys()) if stamp.inputs != unit.inputs else ():
        old, new = stamp.inputs.get(label), unit.inputs.get(label)
        if old == new:
            continue
        if label.startswith(READER):
            changes += ["this release of hoc reads its files differently"] if new and plan.rereads else []
        elif label.startswith(PARAM):
            changes.append(f"{label.removeprefix(PARAM)} changed from {old or 'unset'} to {new or 'unset'}")
        else:
            verb = "was added" if old is None else "was removed" if new is None else "changed"
            changes.append(f"{label.removeprefix(FILE)} {verb}")
    remade = (stage for stage in STAGES.values() if stamp.used.get(stage.name) != used.get(stage.name))
    changes += [f"{asset} changed" for asset in dict.fromkeys(stage.asset for stage in remade)]
    if not changes and stamp.fingerprint != fingerprint_of(unit.key, stamp.inputs, used):
        return "its stamp belongs to another output"
    return "; ".join(changes)
