"""One progress bar at a time for the work on Dask workers."""

import threading

from tqdm import tqdm

from hoc_pipeline.machine.bars import long_bar
from hoc_pipeline.planning.units import Unit

_PHASES = {"poses": ("Sampling poses", "frame"), "renders": ("Rendering", "frame")}
_OTHER = ("Preparing objects, grasps and backgrounds", "step")


class Progress:
    """Phases overlap, so it shows the furthest one that is under way. Dask's threads report to it."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], list[int]] = {}
        self._bar: tqdm | None = None
        self._shown: tuple[str, str] | None = None
        self._lock = threading.Lock()

    def expect(self, unit: Unit) -> None:
        self._add(unit, 0, unit.work)

    def finish(self, unit: Unit, made: bool) -> None:
        self._add(unit, *((unit.work, 0) if made else (0, -unit.work)))

    def close(self) -> None:
        with self._lock:
            self._counts.clear()
            self._show(None)

    def _add(self, unit: Unit, done: int, expected: int) -> None:
        with self._lock:
            counts = self._counts.setdefault(_PHASES.get(unit.stage.name, _OTHER), [0, 0])
            counts[0] += done
            counts[1] += expected
            if self._bar is not None and self._shown is not None:
                finished, self._bar.total = self._counts[self._shown]
                self._bar.update(finished - self._bar.n)
            if expected <= 0:
                self._show(next((phase for phase, (n, total) in reversed(self._counts.items()) if 0 < n < total), None))

    def _show(self, phase: tuple[str, str] | None) -> None:
        if phase == self._shown:
            return
        if self._bar is not None:
            self._bar.close()
        self._bar, self._shown = None, phase
        if phase is not None:
            finished, total = self._counts[phase]
            self._bar = long_bar(*phase, finished, total)
