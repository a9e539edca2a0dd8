"""The stages of dvc.yaml, from the declarations. Outputs persist, so each command redoes only what is stale."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from ruamel.yaml import YAML

from hoc_pipeline.graph.stage import Stage, Target
from hoc_pipeline.planning.plan import Plan, param_values
from hoc_pipeline.settings.params import affects_outputs
from hoc_pipeline.stages.graph import TARGETS
from hoc_pipeline.storage.files import read_text, read_yaml, validated, write_text
from hoc_pipeline.storage.workspace import is_table


class _DvcFile(BaseModel):
    stages: dict[str, dict[str, Any]] | None = None


def write_dvc_stages(plan: Plan, add: bool = False) -> None:
    """Ours are those whose command ends in `build TARGET`, and `add` adds any that is missing. All else stays."""
    path = plan.workspace.root / "dvc.yaml"
    if not path.exists():
        return
    present, changes = validated(_DvcFile, read_yaml(path), path).stages or {}, {}
    for target, wanted in dvc_stages(plan).items():
        ours = [name for name, stage in present.items() if str(stage.get("cmd")).endswith(f" build {target}")]
        if ours and not wanted.items() <= present[ours[0]].items():
            changes[ours[0]] = wanted
        elif add and not ours and target not in present:
            changes[target] = {"cmd": f"hoc build {target}"} | wanted
    if not changes:
        return
    yaml, text = YAML(), io.StringIO()
    yaml.indent(sequence=4, offset=2)
    document = yaml.load(read_text(path)) or {}
    if not present:
        document["stages"] = {}
    for name, stage in changes.items():
        document["stages"].setdefault(name, {}).update(stage)
    yaml.dump(document, text)
    write_text(path, text.getvalue())


def dvc_stages(plan: Plan) -> dict[str, dict[str, Any]]:
    return {target: _dvc_stage(plan, TARGETS[target]) for target in get_args(Target)}


def _dvc_stage(plan: Plan, stages: Sequence[Stage]) -> dict[str, Any]:
    deps = {path for stage in stages for source in stage.reads for path in source.paths}
    deps |= {path for stage in stages for need in stage.needs if need not in stages for path in _outs(plan, need)}
    for unit in plan.units.values():
        for found in unit.found.values() if unit.stage in stages else ():
            paths = (path for path in (*found.files.values(), *found.paths) if path.exists())
            deps |= {_relative_path(plan, path) for path in paths if not (_in_inputs(plan, path) and "inputs" in deps)}
    outs = [{path: {"persist": True}} for stage in stages for path in _outs(plan, stage)]
    entry = {"deps": sorted(deps), "params": _params(plan, stages), "outs": outs}
    if any(stage.metrics for stage in stages):  # DVC prints every key of a metrics file, so it is given the short one
        outs.append(_tracked_by_git(plan.workspace.metrics_file))
        entry["metrics"] = [_tracked_by_git(plan.workspace.headline_file)]
    return entry


def _tracked_by_git(path: Path) -> dict[str, dict[str, bool]]:
    return {path.name: {"cache": False, "persist": True}}


def _outs(plan: Plan, stage: Stage) -> list[str]:
    if stage.per.parts or not is_table(stage.name):
        return [f"data/{stage.name}"]
    table = _relative_path(plan, plan.workspace.path(stage.name))
    return [table, f"{table}.stamp"] if stage.per.names(plan.inventory) else []


def _params(plan: Plan, stages: Sequence[Stage]) -> list[Any]:
    """DVC refuses a key that params.yaml leaves out, so then it watches the whole file."""
    watched = {key for stage in stages for key in (*stage.params, *stage.per.params)}
    watched |= {key for stage in stages for source in stage.reads for key in source.params}
    keys = list(filter(affects_outputs, param_values(plan.params, watched)))
    written = read_yaml(plan.workspace.params_file)
    for section, _, key in (key.partition(".") for key in keys):
        if section not in written or (key and key not in (written[section] or {})):
            return [{"params.yaml": None}]
    return keys


def _in_inputs(plan: Plan, path: Path) -> bool:
    return Path(os.path.normpath(path)).is_relative_to(plan.workspace.inputs)


def _relative_path(plan: Plan, path: Path) -> str:
    root = plan.workspace.root
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
