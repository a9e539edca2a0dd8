"""Brings units up to date. Dagster's assets, `hoc train` and the schedule all work through it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.planning.estimates import Timings
from hoc_pipeline.planning.plan import Plan
from hoc_pipeline.planning.staleness import why_stale
from hoc_pipeline.planning.units import Key, Unit
from hoc_pipeline.running.produce import adopt, produce
from hoc_pipeline.running.progress import Progress
from hoc_pipeline.storage.stamps import Stamp, read_stamp, require_passed
from hoc_pipeline.storage.workspace import Workspace

if TYPE_CHECKING:
    from distributed import Future

    from hoc_pipeline.running.cluster import Workers


class Builder:
    """Use `session.building` to get one: it holds the workspace's lock."""

    def __init__(self, plan: Plan, donors: Sequence[Workspace] = ()) -> None:
        """`donors` are workspaces whose outputs are taken, where they match, in place of making them."""
        self.plan, self._donors = plan, donors
        self.seconds: dict[Key, float] = {}  # of the units made in this build
        self.problems = Problems()  # for callers that carry on after a failure, and report at the end
        self._begun: set[Key] = set()
        self._errors: dict[Key, HocError] = {}
        self._futures: dict[Key, Future] = {}
        self._workers: Workers | None = None
        self._progress, self._timings = Progress(), Timings(plan.workspace)

    def start(self, units: Iterable[Unit]) -> list[Unit]:
        """Hands the workers what they can do of the units and their upstream, and does the rest here."""
        closure = self.plan.with_upstream(units)
        for unit in closure:
            if unit.key not in self._begun:
                self._begun.add(unit.key)
                try:
                    self._begin(unit)
                except HocError as error:
                    self._errors[unit.key] = error
        return closure

    def start_ungated(self, units: Iterable[Unit]) -> None:
        """Starts those of the units that go to workers and wait for no check. It returns at once."""
        self.start(unit for unit in units if unit.stage.on_workers and not unit.gates)

    def ensure(self, units: Iterable[Unit]) -> None:
        """Returns when they are current. One failure stops only what depends on it; all are reported together."""
        problems = Problems()
        for unit in self.start(units):
            with problems.collect():
                self._wait(unit)
        problems.raise_if_any()

    def stamp(self, unit: Unit) -> Stamp:
        stamp = read_stamp(unit.output(self.plan.workspace))
        if stamp is None:
            raise HocError(f"{unit.output(self.plan.workspace)}: it was removed during the build. Build again.")
        return stamp

    def failed_its_check(self, unit: Unit) -> bool:
        stamp = read_stamp(unit.output(self.plan.workspace))
        return stamp is not None and stamp.fingerprint == unit.fingerprint and bool(stamp.failed_expectations)

    def notes(self) -> list[str]:
        """What the stages that ran have to tell the user."""
        made = [self.plan.units[key] for key in self.seconds]
        noted = [f"{unit.name}: {note}" for unit in made for note in self.stamp(unit).summary.get("notes", ())]
        return [*self.plan.notes, *noted]

    def close(self) -> None:
        self._stop_workers()
        self._timings.save()

    def _begin(self, unit: Unit) -> None:
        workspace = self.plan.workspace
        if why_stale(workspace, unit) is None:
            return
        if unit.problems:
            raise HocError("\n".join(unit.problems))
        for gate in (self.plan.units[key] for key in unit.gates):
            self._wait(gate)
            require_passed(gate.output(workspace), self.stamp(gate))
        if adopt(workspace, unit, self._donors):
            return
        if unit.stage.on_workers:
            self._submit(unit)
            return
        self.ensure(self.plan.units[key] for key in unit.needs)
        if not unit.stage.checked:
            self._stop_workers()  # the dataset is done, and training wants the cores and the memory
        self._record(unit, produce(workspace, self.plan.params, unit))

    def _submit(self, unit: Unit) -> None:
        from hoc_pipeline.running.cluster import Workers

        upstream = [other.key for other in self.plan.with_upstream([unit], through_gates=False)]
        for key in upstream:
            if key in self._errors:
                raise self._errors[key]
        self._workers = self._workers or Workers(self.plan.workspace, self.plan.params)
        future = self._workers.submit(unit, [self._futures[key] for key in upstream if key in self._futures])
        self._futures[unit.key] = future
        self._progress.expect(unit)
        future.add_done_callback(lambda ended: self._progress.finish(unit, made=ended.status == "finished"))

    def _wait(self, unit: Unit) -> None:
        if unit.key in self._futures:
            from hoc_pipeline.running.cluster import result_of

            try:
                self._record(unit, result_of(self._futures[unit.key]))
            except HocError as error:
                self._errors[unit.key] = error
            del self._futures[unit.key]
        if unit.key in self._errors:
            raise self._errors[unit.key]

    def _record(self, unit: Unit, seconds: float | None) -> None:
        if seconds is not None:
            self.seconds[unit.key] = seconds
            self._timings.record(unit, seconds)

    def _stop_workers(self) -> None:
        self._futures.clear()
        if self._workers is not None:
            self._workers.close()
            self._workers = None
        self._progress.close()
