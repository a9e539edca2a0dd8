"""Dask workers: one single-threaded process per core here, or those of a scheduler elsewhere.

With a GPU in `render.device`, only as many of the local ones render as there are usable GPUs.
"""

import atexit
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import cache

from distributed import Client, get_worker

from hoc_pipeline.building.produce import Made, Task, produce
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.machine.workers import local_client, results
from hoc_pipeline.planning.estimates import local_workers
from hoc_pipeline.planning.plan import Unit
from hoc_pipeline.rendering.gpus import usable_devices
from hoc_pipeline.settings.params import Params
from hoc_pipeline.storage.workspace import Workspace

_CONNECT_SECONDS = 15


class Workers:
    def __init__(self, workspace: Workspace, params: Params) -> None:
        self._workspace, self._params = workspace, params
        self._stack = ExitStack()
        self._client = self._stack.enter_context(self._connect())

    def produce(self, tasks: Mapping[Unit, Task]) -> Iterator[tuple[Unit, Made | HocError]]:
        """Each result as it comes. Earlier tasks go first, so that backgrounds finish one by one."""
        units, renderers = {}, self._gpu_workers() if any("render" in unit.stage.params for unit in tasks) else None
        for place, (unit, task) in enumerate(tasks.items()):
            key = f"{task.stage}-{task.stamp.fingerprint}-{self._client.id}"
            allowed = renderers if "render" in unit.stage.params else None
            units[self._client.submit(_produce, task, key=key, priority=-place, workers=allowed)] = unit
        return results(self._client, units)

    def close(self) -> None:
        self._stack.close()

    def _gpu_workers(self) -> list[int] | None:
        """The names of one local worker for each usable GPU. None if any worker may render."""
        device, cluster = self._params.render.device, self._params.cluster
        if device == "cpu" or cluster.scheduler or cluster.workers:
            return None
        return list(range(min(len(usable_devices(device)), local_workers(self._params))))

    def _connect(self) -> AbstractContextManager[Client]:
        if not (address := self._params.cluster.scheduler):
            return local_client(local_workers(self._params))
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise HocError(f"{self._workspace.params_file}: cluster.scheduler: {error}.") from None
        if not client.nthreads():
            print(f"Waiting for workers to join {address}.", file=sys.stderr, flush=True)
        return client


@cache
def _skip_teardown() -> None:
    """Blender, loaded by a task's thread, crashes when the main thread unloads it, and may dump a core."""
    atexit.register(os._exit, 0)


def _produce(task: Task) -> Made:
    worker, workspace = get_worker(), task.job.workspace
    _skip_teardown()
    if worker.state.nthreads != 1:
        raise HocError(f"Dask worker {worker.name} has several threads, but Blender allows one. Use `--nthreads 1`.")
    if not workspace.params_file.exists():
        raise HocError(f"Dask worker {worker.name} cannot see {workspace.root}. Share it under the same path.")
    # Workers that are started together are named 0, 1, ... or NAME-0, NAME-1, ...: that number picks the GPU.
    number = re.search(r"(?:^|-)(\d+)$", str(worker.name))
    return produce(task, int(number[1]) if number else 0)
