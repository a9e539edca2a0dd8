"""How long work will take, from how long it last took in this workspace."""

from collections.abc import Iterable
from contextlib import suppress

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.machine.cores import usable_cores
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.settings.params import Params
from hoc_pipeline.storage.files import read_json, write_json
from hoc_pipeline.storage.workspace import Workspace

_START_UP_SECONDS = 10  # importing Dagster and starting the workers


class Timings:
    """Seconds for one piece of work, by stage."""

    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.state / "timings.json"
        self._rates: dict[str, float] = {}
        self._totals: dict[str, tuple[float, int]] = {}
        with suppress(HocError):
            self._rates = read_json(self._path)

    def seconds(self, unit: Unit, params: Params) -> float:
        """The unit's share of the wall-clock time."""
        workers = local_workers(params) if unit.stage.on_workers else 1
        return self._rates.get(unit.stage.name, unit.stage.seconds) * unit.work / workers

    def total_seconds(self, units: Iterable[Unit], params: Params) -> float:
        total = sum(self.seconds(unit, params) for unit in units)
        return total + _START_UP_SECONDS if total else 0

    def record(self, unit: Unit, seconds: float) -> None:
        total_seconds, total_work = self._totals.get(unit.stage.name, (0, 0))
        self._totals[unit.stage.name] = total_seconds + seconds, total_work + max(unit.work, 1)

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
