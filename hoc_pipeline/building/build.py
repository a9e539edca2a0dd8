"""One build: which outputs it has found current, brought back, made or failed to make."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from hoc_pipeline.building.produce import Made, Task, produce, restore, task_for
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.dataset.assignment import read_assignment, write_assignment
from hoc_pipeline.machine.bars import long_bar
from hoc_pipeline.planning.estimates import Timings
from hoc_pipeline.planning.kept import KeptWork
from hoc_pipeline.planning.plan import Plan, Unit
from hoc_pipeline.planning.staleness import FORCED, Verdict, check_plan, check_unit, pending
from hoc_pipeline.planning.upgrade import stored_stamps
from hoc_pipeline.storage.files import remove, write_text
from hoc_pipeline.storage.stamps import Stamp, damaged_files, digest, require_passed, stamp_path

if TYPE_CHECKING:
    from hoc_pipeline.building.cluster import Workers


class Build:
    """Use `session.building` to get one: it holds the workspace's lock."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.kept = plan, KeptWork(plan.workspace)
        self.forced: set[Unit] = set()
        self.stamps: dict[Unit, Stamp] = {}  # of the outputs that are known to be current
        self.made: dict[Unit, float] = {}  # in so many seconds
        self.restored: set[Unit] = set()
        self.errors: dict[Unit, str] = {}
        self.set_aside: Counter[str] = Counter()  # outputs, by asset
        self.deleted = 0  # pieces of kept work that were over the budget
        self._stored = stored_stamps(plan, save=True)
        self._passed: dict[Unit, Stamp] = {}  # those of `stamps` that others may build on
        self._verdicts: dict[Unit, Verdict] = {}
        self._forced_ns = 0  # when the forcing began, by the disk's clock
        self._workers: Workers | None = None
        self._timings, self._drew_splits = Timings(plan.workspace), False
        self._unrecorded_splits = plan.makes_dataset and plan.inventory.assignment != read_assignment(
            plan.workspace.splits_file
        )

    def force(self, units: Iterable[Unit]) -> None:
        """They and whatever follows from them will be made again from nothing.

        If the last build was forcing the same and did not finish, what it has written since it began counts.
        """
        if wanted := self.plan.with_downstream(units):
            self._forced_ns = self.kept.note_force(digest(sorted(unit.key for unit in wanted)))
            self.forced = {unit for unit in wanted if self._predates_force(stamp_path(unit.output))}

    @property
    def verdicts(self) -> dict[Unit, Verdict]:
        """What `hoc status` would say now, without reading the stamps again."""
        self._verdicts = self._verdicts or check_plan(self.plan, self._stored | self.stamps)
        return self._verdicts

    def pending(self, target: str | None = None) -> dict[Unit, Verdict]:
        return pending(self.plan, target, self.verdicts | dict.fromkeys(self.forced, FORCED))

    def to_make(self, units: Iterable[Unit]) -> list[Unit]:
        """Those that are stale, and that no failure holds up. Their upstream must have been through `make`."""
        stale: dict[Unit, None] = {}
        for unit in units:
            if unit in self.stamps or unit in self.errors:
                continue
            verdict = self._check(unit)
            if verdict.stamp and not verdict.reason:
                self._accept(unit, verdict.stamp)
            elif all(other in self._passed or other in stale for other in unit.upstream):
                stale[unit] = None
        return list(stale)

    def make(self, units: Iterable[Unit]) -> Iterator[Unit]:
        """Yields each of `to_make` as it ends, well or badly. One failure stops only what depends on it."""
        for stage, group in groupby(units, lambda unit: unit.stage):
            tasks = {}
            for unit in self.to_make(group):
                self.record_splits()
                if unit.problems:
                    self.errors[unit] = "\n".join(unit.problems)
                elif not self._restore(unit):
                    tasks[unit] = task_for(self.plan, self.kept, unit, self._passed)
                    continue
                yield unit
            for unit in self.forced & tasks.keys():
                if self._predates_force(tasks[unit].job.scratch):
                    remove(tasks[unit].job.scratch)
            left = {unit: unit.work - stage.work_done(task.job.scratch) for unit, task in tasks.items()}
            if stage.target != "dataset":
                self._stop_workers()  # training wants the cores and the memory
            with long_bar(stage.asset, stage.work_unit, 0, sum(left.values()), stage.on_workers and bool(tasks)) as bar:
                for unit, result in self._produce(tasks):
                    self._record(unit, tasks[unit], result, left[unit])
                    bar.update(left[unit] if isinstance(result, Made) else 0)
                    yield unit

    def ensure(self, units: Iterable[Unit]) -> None:
        """Makes them and their upstream current without Dagster, or raises an error that names every failure."""
        closure = self.plan.with_upstream(units)
        for _ in self.make(closure):
            pass
        self.require(closure)

    def restore_kept(self) -> None:
        """Brings back all that it can, and makes nothing."""
        for unit in self.plan.units.values():
            if self.to_make([unit]) and not unit.problems:
                self._restore(unit)

    def require(self, units: Collection[Unit]) -> None:
        problems = Problems()
        for unit in self.plan.with_upstream(units):
            problems.add(self.errors.get(unit, ""))
        problems.raise_if_any()

    def notes(self) -> list[str]:
        """What the stages that ran have to tell the user."""
        noted = [
            f"{unit.name}: {note}" if unit.name else note
            for unit in self.made
            for note in self.stamps[unit].summary.get("notes", ())
        ]
        drawn = [f"{self.plan.workspace.splits_file} was written with a new draw."] if self._drew_splits else []
        return [*drawn, *self.plan.inventory.notes, *noted]

    def close(self) -> None:
        self._stop_workers()
        self._timings.save()

    def _check(self, unit: Unit) -> Verdict:
        return (
            FORCED
            if unit in self.forced
            else check_unit(self.plan, self.kept, unit, self._stored.get(unit), self._passed)
        )

    def _predates_force(self, path: Path) -> bool:
        return not path.exists() or path.stat().st_mtime_ns <= self._forced_ns

    def _accept(self, unit: Unit, stamp: Stamp) -> None:
        self.stamps[unit] = stamp
        try:
            require_passed(unit.output, stamp)
            self._passed[unit] = stamp
        except HocError as error:
            self.errors[unit] = str(error)

    def _restore(self, unit: Unit) -> bool:
        verdict = self._check(unit)
        if not verdict.kept or not verdict.stamp or damaged_files(verdict.kept, verdict.stamp.files, by_content=True):
            return False
        restore(self.plan.workspace, unit.output, verdict.kept, verdict.stamp)
        self.restored.add(unit)
        self._replaced(unit, verdict.stamp)
        return True

    def _replaced(self, unit: Unit, stamp: Stamp) -> None:
        self._verdicts = {}
        if unit in self._stored:
            self.set_aside[unit.stage.asset] += 1
        self._accept(unit, stamp)

    def _produce(self, tasks: Mapping[Unit, Task]) -> Iterator[tuple[Unit, Made | HocError]]:
        if any(unit.stage.on_workers for unit in tasks):
            from hoc_pipeline.building.cluster import Workers

            self._workers = self._workers or Workers(self.plan.workspace, self.plan.params)
            yield from self._workers.produce(tasks)
            return
        for unit, task in tasks.items():
            try:
                yield unit, produce(task)
            except HocError as error:
                yield unit, error

    def _record(self, unit: Unit, task: Task, result: Made | HocError, work: int) -> None:
        failure = self.kept.failure(task.stamp.fingerprint)
        if isinstance(result, HocError):
            self.errors[unit] = str(result)
            with suppress(OSError):  # a full disk has its own error, which this must not hide
                write_text(failure, str(result))
            return
        remove(failure)
        self.made[unit] = result.seconds
        self._timings.record(unit, result.seconds, work)
        self._replaced(unit, result.stamp)

    def record_splits(self) -> None:
        """Not before work begins, so that a build which is refused changes nothing."""
        if self._unrecorded_splits:
            self._unrecorded_splits, self._drew_splits = False, True
            write_assignment(self.plan.inventory.assignment, self.plan.workspace.splits_file)

    def _stop_workers(self) -> None:
        if self._workers is not None:
            self._workers.close()
            self._workers = None
