"""The plan: every output that a workspace should hold, worked out from the stages' declarations without making any."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.stage import Found, Source, Stage
from hoc_pipeline.settings.params import Params, affects_outputs, fingerprinted, flattened, read_params
from hoc_pipeline.stages.graph import STAGES, TARGETS
from hoc_pipeline.storage.files import visible_entries
from hoc_pipeline.storage.stamps import Stamp, digest, read_stamp
from hoc_pipeline.storage.workspace import Workspace, is_table

T = TypeVar("T")
Key = tuple[str, str]  # (stage, name)
PARAM, FILE, READER = "param:", "file:", "reader:"  # what a label in `inputs` starts with


@dataclass(frozen=True, eq=False)
class Unit:
    """One output, and all that decides it."""

    stage: Stage
    name: str
    output: Path
    values: dict[str, Any]  # of the params that it reads, by dotted key
    found: dict[Source, Found]
    by_source: dict[str, dict[str, str]]  # `inputs`, by the source asset that they come from
    needs: dict[str, list["Unit"]]  # by stage
    after: list["Unit"]
    problems: tuple[str, ...]  # why it cannot be made
    work: int

    @property
    def key(self) -> Key:
        return self.stage.name, self.name

    @property
    def background(self) -> str | None:
        return self.name.split("/")[0] if self.stage.per.partitioned else None

    @cached_property
    def inputs(self) -> dict[str, str]:
        """Params and contents; never a path or a time."""
        return dict(sorted(item for labels in self.by_source.values() for item in labels.items()))

    @cached_property
    def upstream(self) -> list["Unit"]:
        return [*(need for needs in self.needs.values() for need in needs), *self.after]

    def used(self, stamps: Mapping["Unit", Stamp]) -> dict[str, str]:
        return used_content({stage: [stamps[need] for need in needs] for stage, needs in self.needs.items()})


@dataclass(frozen=True, eq=False)
class Plan:
    inventory: Inventory
    units: dict[Key, Unit]  # in an order in which they can be made
    rereads: bool = True  # whether files that an earlier release read are to be read again, to see if they differ

    @property
    def workspace(self) -> Workspace:
        return self.inventory.workspace

    @property
    def params(self) -> Params:
        return self.inventory.params

    @property
    def makes_dataset(self) -> bool:
        """False if it takes the stored dataset as it is."""
        return self.inventory.stored_splits is None

    @cached_property
    def _by_asset(self) -> dict[tuple[str, str | None], list[Unit]]:
        index: dict[tuple[str, str | None], list[Unit]] = {}
        for unit in self.units.values():
            for background in {None, unit.background}:
                index.setdefault((unit.stage.asset, background), []).append(unit)
        return index

    @property
    def backgrounds(self) -> list[str]:
        """Those that are made here."""
        return [unit.name for unit in self.of_asset("backgrounds")]

    def of_asset(self, asset: str, background: str | None = None) -> list[Unit]:
        return self._by_asset.get((asset, background), [])

    def named(self, targets: Iterable[str]) -> list[Unit]:
        """The units of these names from `TARGETS`."""
        stages = {stage for target in targets for stage in TARGETS[target]}
        return [unit for unit in self.units.values() if unit.stage in stages]

    def for_target(self, target: str | None) -> list[Unit]:
        """All that a name from `TARGETS` takes; with None, everything."""
        return self.with_upstream(self.named([target])) if target else list(self.units.values())

    def with_upstream(self, units: Iterable[Unit]) -> list[Unit]:
        found, waiting = set(), list(units)
        while waiting:
            if (unit := waiting.pop()) not in found:
                found.add(unit)
                waiting += unit.upstream
        return [unit for unit in self.units.values() if unit in found]

    def with_downstream(self, units: Iterable[Unit]) -> set[Unit]:
        found = set(units)
        for unit in self.units.values():
            if any(need in found for needs in unit.needs.values() for need in needs):
                found.add(unit)
        return found


def plan_workspace(workspace: Workspace, params: Params | None = None) -> Plan:
    if absent := absent_inputs(workspace):
        raise HocError(
            f"{absent}: not there, and a build would drop all that was made from it. Bring it back, or use `hoc train` "
            "and `hoc evaluate`, which do not need it. If you meant to empty it, make the folder again."
        )
    return _plan_stages(Inventory(workspace, params or read_params(workspace)), list(STAGES.values()), {})


def plan_from_stored_dataset(workspace: Workspace) -> Plan:
    """Training and scoring alone, with the fingerprints that the whole plan gives. `inputs/` need not be there."""
    from hoc_pipeline.dataset.reader import dataset_stamp

    stamp, stored = dataset_stamp(workspace), [STAGES["splits"], STAGES["clip_index"]]
    inventory, stages, units = Inventory(workspace, read_params(workspace), stamp), list[Stage](), {}
    for stage in STAGES.values():
        if stage.target != "dataset" and set(stage.needs) <= {*stored, *stages}:
            stages.append(stage)
    for stage in (stage for stage in stored if stage.per.names(inventory)):
        path = workspace.path(stage.name)
        problems = () if read_stamp(path) else (f"{path}: not built yet. Run `hoc build dataset`, or `dvc pull`.",)
        units[stage.name, ""] = Unit(stage, "", path, {}, {}, {}, {}, [], problems, 1)
    return _plan_stages(inventory, stages, units)


def absent_inputs(workspace: Workspace) -> Path | None:
    """An unmounted drive, or inputs that were not pulled, must not read as "every input was removed"."""
    for stage in ("backgrounds", "objects"):
        folder, stamps = workspace.inputs / stage, map(read_stamp, visible_entries(workspace.data / stage))
        from_files = (label.startswith(FILE) for stamp in stamps if stamp for label in stamp.inputs)
        if not folder.exists() and (folder.is_symlink() or workspace.inputs.is_symlink() or any(from_files)):
            return folder
    return None


def fingerprint_of(key: Key, inputs: Mapping[str, str], used: Mapping[str, str]) -> str:
    return digest([*key, inputs, used])


def used_content(needs: Mapping[str, Sequence[Stamp]]) -> dict[str, str]:
    """One checksum for each stage."""
    contents = {stage: sorted(stamp.content for stamp in stamps) for stage, stamps in needs.items()}
    return {stage: found[0] if len(found) == 1 else digest(found) for stage, found in contents.items()}


def outputs_needed(stage: Stage, name: str, need: Stage, by_name: Mapping[str, T]) -> list[T]:
    """Those of `need`'s outputs that one output of `stage` reads."""
    parts = dict(zip(stage.per.parts, name.split("/"), strict=False))
    if need.per.parts and set(need.per.parts) <= parts.keys():
        wanted = "/".join(parts[part] for part in need.per.parts)
        return [by_name[wanted]] if wanted in by_name else []
    return list(by_name.values())


def outputs_on_disk(workspace: Workspace, stage: Stage) -> dict[str, Path]:
    """By name, whether or not they are planned."""
    depth, suffix = len(stage.per.parts), ".parquet" if is_table(stage.name) else ""
    paths = workspace.data.glob(f"{stage.name}{'/*' * depth}{suffix}")
    found = {"/".join(path.parts[len(path.parts) - depth :]).removesuffix(suffix): path for path in paths}
    return {name: path for name, path in sorted(found.items()) if path.is_dir() != is_table(stage.name)}


def param_values(params: Params, keys: Iterable[str]) -> dict[str, Any]:
    """The values of these dotted keys and whole sections."""
    wanted = set(keys)
    return {key: value for key, value in flattened(params).items() if {key, key.partition(".")[0]} & wanted}


def params_source(key: str) -> str:
    return f"params/{key.partition('.')[0]}"


def _plan_stages(inventory: Inventory, stages: Sequence[Stage], units: dict[Key, Unit]) -> Plan:
    by_stage = {stage: {name: unit} for (stage, name), unit in units.items()}
    for stage in stages:
        values = param_values(inventory.params, stage.params)
        by_stage[stage.name] = {
            name: _unit(inventory, stage, name, values, by_stage) for name in stage.per.names(inventory)
        }
        units |= {unit.key: unit for unit in by_stage[stage.name].values()}
    inventory.checksums.save()
    return Plan(inventory, units)


def _unit(
    inventory: Inventory, stage: Stage, name: str, values: dict[str, Any], earlier: Mapping[str, Mapping[str, Unit]]
) -> Unit:
    values = stage.narrow(inventory, name, values) if stage.narrow else values
    found = {source: source.find(inventory, name) for source in stage.reads}
    problems = [*stage.problems(inventory), *(problem for each in found.values() for problem in each.problems)]
    by_source: dict[str, dict[str, str]] = {params_source(key): {} for key in filter(affects_outputs, values)}
    for key, value in fingerprinted(values).items():
        by_source[params_source(key)][PARAM + key] = json.dumps(value)
    for source, each in found.items():
        labels = by_source[source.asset] = dict(each.facts)
        for label, path in each.files.items():
            try:
                labels[FILE + label] = inventory.checksums.of(path)
            except OSError as error:
                problems.append(f"{path}: {error.strerror}.")
        if each.files and source.version > 1:
            labels[READER + source.asset] = str(source.version)

    needs = {
        need.name: units
        for need in stage.needs
        if (units := outputs_needed(stage, name, need, earlier.get(need.name, {})))
    }
    after = [unit for other in stage.after for unit in outputs_needed(stage, name, other, earlier.get(other.name, {}))]
    output, work = inventory.workspace.path(stage.name, name), stage.work(inventory, name)
    return Unit(stage, name, output, values, found, by_source, needs, after, tuple(problems), work)
