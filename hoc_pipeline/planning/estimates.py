"""How long work will take, from how long it last took in this workspace."""

from collections.abc import Mapping
from contextlib import suppress

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.machine.cores import usable_cores
from hoc_pipeline.planning.kept import KeptWork
from hoc_pipeline.planning.plan import Plan, Unit
from hoc_pipeline.planning.staleness import Verdict
from hoc_pipeline.settings.params import Params
from hoc_pipeline.storage.files import read_json, write_json
from hoc_pipeline.storage.workspace import Workspace

_START_UP_SECONDS = 10  # importing Dagster and starting the workers


class Timings:
    """Seconds for one piece of work, by stage."""

    def __init__(self, workspace: Workspace) -> None:
        self._path, self._kept = workspace.state / "timings.json", KeptWork(workspace)
        self._rates: dict[str, float] = {}
        self._totals: dict[str, tuple[float, int]] = {}
        with suppress(HocError):
            self._rates = read_json(self._path)

    def seconds(self, plan: Plan, unit: Unit, verdict: Verdict) -> float:
        """The unit's share of the wall-clock time. Kept work takes none."""
        if verdict.stamp is not None:
            return 0
        scratch = verdict.fingerprint and self._kept.scratch(unit, verdict.fingerprint)
        left = unit.work - (unit.stage.work_done(scratch) if scratch else 0)
        workers = local_workers(plan.params) if unit.stage.on_workers else 1
        return self._rates.get(unit.stage.name, unit.stage.seconds) * left / workers

    def total_seconds(self, plan: Plan, stale: Mapping[Unit, Verdict]) -> float:
        return sum(self.seconds(plan, *each) for each in stale.items()) + _START_UP_SECONDS if stale else 0

    def record(self, unit: Unit, seconds: float, work: int) -> None:
        total_seconds, total_work = self._totals.get(unit.stage.name, (0, 0))
        self._totals[unit.stage.name] = total_seconds + seconds, total_work + max(work, 1)

    def save(self) -> None:
        if self._totals:
            with suppress(OSError):  # a full disk has its own error, which this must not hide
                write_json(self._path, self._rates | {stage: s / work for stage, (s, work) in self._totals.items()})


def local_workers(params: Params) -> int:
    return params.cluster.workers or usable_cores()


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
