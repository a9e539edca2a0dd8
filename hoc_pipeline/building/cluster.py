"""Dask workers: one single-threaded process per core here, or those of a scheduler elsewhere.

With a GPU in `render.device`, only as many of the local ones render as there are usable GPUs.
"""

import atexit
import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, as_completed, get_worker
from distributed.comm import CommClosedError

from hoc_pipeline.building.produce import Made, Order, produce
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.estimates import local_workers
from hoc_pipeline.planning.plan import Unit
from hoc_pipeline.rendering.gpus import usable_devices
from hoc_pipeline.settings.params import Params
from hoc_pipeline.storage.workspace import Workspace

_CONNECT_SECONDS = 15
_LEAVE_CTRL_C_TO_THE_BUILD = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_BLENDERS = re.compile(r"[/\\]bpy[/\\]\d")
_LOCAL_CONFIG = {
    # These wake every few milliseconds, which takes time from rendering.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    # Blender holds the GIL for as long as it needs to, and a worker is not dead for that.
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Dask's own settings give every image-sized array fresh pages from the kernel.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 128 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
}


class Workers:
    def __init__(self, workspace: Workspace, params: Params) -> None:
        self._workspace, self._params = workspace, params
        with ExitStack() as stack:
            self._client = stack.enter_context(self._connect(stack))
            self._stack = stack.pop_all()

    def produce(self, orders: Mapping[Unit, Order]) -> Iterator[tuple[Unit, Made | HocError]]:
        """Each result as it comes. Earlier orders go first, so that backgrounds finish one by one."""
        units, renderers = {}, self._gpu_workers() if any("render" in unit.stage.params for unit in orders) else None
        for place, (unit, order) in enumerate(orders.items()):
            key = f"{order.stage}-{order.stamp.fingerprint}-{self._client.id}"
            allowed = renderers if "render" in unit.stage.params else None
            units[self._client.submit(_produce, order, key=key, priority=-place, workers=allowed)] = unit
        for future in as_completed(units, loop=self._client.loop, raise_errors=False):
            yield units[future], _result_of(future)
            future.release()  # or Dask would make it again if its worker died

    def close(self) -> None:
        self._stack.close()

    def _gpu_workers(self) -> list[int] | None:
        """The names of one local worker for each usable GPU. None if any worker may render."""
        device, cluster = self._params.render.device, self._params.cluster
        if device == "cpu" or cluster.scheduler or cluster.workers:
            return None
        return list(range(min(len(usable_devices(device)), local_workers(self._params))))

    def _connect(self, stack: ExitStack) -> Client:
        if address := self._params.cluster.scheduler:
            try:
                client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise HocError(f"{self._workspace.params_file}: cluster.scheduler: {error}.") from None
            if not client.nthreads():
                print(f"Waiting for workers to join {address}.", file=sys.stderr, flush=True)
            return client
        stack.enter_context(dask.config.set(_LOCAL_CONFIG))
        # Dask limits its workers' threads through this process's environment, which training would inherit.
        # Workers get a temporary folder of their own, as Blender leaves files behind.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="hoc-workers-", ignore_cleanup_errors=True))
        stack.enter_context(patch.dict(os.environ))
        # Workers inherit the import path. If this process has loaded Blender, its scripts are on it and hide `bpy`.
        stack.enter_context(patch.object(sys, "path", [entry for entry in sys.path if not _BLENDERS.search(entry)]))
        cluster = LocalCluster(
            n_workers=local_workers(self._params),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            preload=[_LEAVE_CTRL_C_TO_THE_BUILD],
            memory_limit=0,
            local_directory=scratch,
            env={"TMPDIR": scratch},
            silence_logs=logging.CRITICAL,
        )
        return Client(stack.enter_context(cluster), set_as_default=False)


def _result_of(future: Future) -> Made | HocError:
    try:
        return future.result()
    except HocError as error:
        return error
    except (CancelledError, CommClosedError):
        return HocError("The Dask scheduler went away. Finished work is kept; build again.")
    except ImportError as error:
        return HocError(f"Dask could not load its task ({error}). Install hoc for the scheduler and workers.")
    except KilledWorker as error:
        return HocError(f"Workers died on {error.task} again and again. If memory ran out, lower cluster.workers.")


@cache
def _skip_teardown() -> None:
    """Blender, loaded by a task's thread, crashes when the main thread unloads it, and may dump a core."""
    atexit.register(os._exit, 0)


def _produce(order: Order) -> Made:
    worker, workspace = get_worker(), order.job.workspace
    _skip_teardown()
    if worker.state.nthreads != 1:
        raise HocError(f"Dask worker {worker.name} has several threads, but Blender allows one. Use `--nthreads 1`.")
    if not workspace.params_file.exists():
        raise HocError(f"Dask worker {worker.name} cannot see {workspace.root}. Share it under the same path.")
    # Workers that are started together are named 0, 1, ... or NAME-0, NAME-1, ...: that number picks the GPU.
    number = re.search(r"(?:^|-)(\d+)$", str(worker.name))
    return produce(order, int(number[1]) if number else 0)
