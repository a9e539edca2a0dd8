"""The one planner: every unit that a workspace should hold, worked out without making any."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from hoc_pipeline.dataset.assignment import Assignment
from hoc_pipeline.planning.dataset_units import dataset_units
from hoc_pipeline.planning.model_units import model_units, report_unit
from hoc_pipeline.planning.stages import STAGES, TARGETS
from hoc_pipeline.planning.units import Key, Unit
from hoc_pipeline.settings.params import Params, read_params
from hoc_pipeline.storage.workspace import Workspace

_ORDER = {name: index for index, name in enumerate(STAGES)}


@dataclass(frozen=True, eq=False)
class Plan:
    workspace: Workspace
    params: Params
    units: dict[Key, Unit]
    assignment: Assignment | None = None  # what splits.yaml should hold; None if the plan takes the dataset as it is
    notes: tuple[str, ...] = ()

    @cached_property
    def _by_asset(self) -> dict[tuple[str, str | None], list[Unit]]:
        index: dict[tuple[str, str | None], list[Unit]] = {}
        for unit in self.units.values():
            for background in {None, unit.background}:
                index.setdefault((unit.stage.asset, background), []).append(unit)
        return index

    @property
    def backgrounds(self) -> list[str]:
        return [unit.name for unit in self.of_asset("backgrounds")]

    def of_asset(self, asset: str, background: str | None = None) -> list[Unit]:
        return self._by_asset.get((asset, background), [])

    def for_target(self, target: str | None) -> list[Unit]:
        """All that a name from `TARGETS` takes; with None, everything."""
        if target is None:
            return self.with_upstream(self.units.values())
        return self.with_upstream(unit for asset in TARGETS[target] for unit in self.of_asset(asset))

    def with_upstream(self, units: Iterable[Unit], through_gates: bool = True) -> list[Unit]:
        """The units and all that they depend on, in an order in which they can be made."""
        found: dict[Key, Unit] = {}
        waiting = [unit.key for unit in units]
        while waiting:
            if (key := waiting.pop()) not in found:
                found[key] = self.units[key]
                waiting += [*found[key].needs, *(found[key].gates if through_gates else ())]
        return sorted(found.values(), key=lambda unit: (_ORDER[unit.stage.name], unit.name))


def plan_workspace(workspace: Workspace) -> Plan:
    params = read_params(workspace)
    dataset = dataset_units(workspace, params)
    splits = dataset.units[-1]
    learning = model_units(workspace, params, splits, dataset.test_frames)
    units = [*dataset.units, *learning, report_unit(params, learning)]
    return Plan(workspace, params, {unit.key: unit for unit in units}, dataset.assignment, dataset.notes)


def plan_from_stored_dataset(workspace: Workspace) -> Plan:
    """Training and scoring alone, with the fingerprints that the whole plan gives. `inputs/` need not be there."""
    from hoc_pipeline.dataset.reader import dataset_stamp

    params, stamp = read_params(workspace), dataset_stamp(workspace)
    splits = Unit(STAGES["splits"], "", stamp.inputs, stamp.fingerprint)
    units = [splits, *model_units(workspace, params, splits, stamp.summary["test"])]
    return Plan(workspace, params, {unit.key: unit for unit in units})
