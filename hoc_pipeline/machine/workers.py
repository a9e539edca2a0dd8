"""Dask workers on this machine, which builds, exports and imports share: single-threaded processes on loopback."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar, cast
from unittest.mock import patch

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker
from distributed.comm import CommClosedError

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.packages import why_unavailable

Task = TypeVar("Task")
Result = TypeVar("Result")

_LEAVE_CTRL_C_TO_THE_PARENT = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_BLENDER_SCRIPTS = re.compile(r"[/\\]bpy[/\\]\d")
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


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    with (
        dask.config.set(_LOCAL_CONFIG),
        # Workers get a temporary folder of their own, as Blender leaves files behind.
        tempfile.TemporaryDirectory(prefix="hoc-workers-", ignore_cleanup_errors=True) as scratch,
        # Dask limits its workers' threads through this process's environment, which training would inherit.
        patch.dict(os.environ, OPENCV_FOR_THREADS_NUM="1"),
        # Workers inherit the import path. If this process has loaded Blender, its scripts are on it and hide `bpy`.
        patch.object(sys, "path", [entry for entry in sys.path if not _BLENDER_SCRIPTS.search(entry)]),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,  # TLS with a key of this run's, or any user of the machine could run code on the workers
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            preload=[_LEAVE_CTRL_C_TO_THE_PARENT],
            memory_limit=0,
            local_directory=scratch,
            env={"TMPDIR": scratch},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def results(client: Client, tasks: Mapping[Future, Task]) -> Iterator[tuple[Task, Any]]:
    """Each task with its result, as they finish. The result of one that failed is its `HocError`."""
    for future in as_completed(tasks, loop=client.loop, raise_errors=False):
        yield tasks[future], _result_of(future)
        future.release()  # or Dask would make it again if its worker died


def map_unordered(client: Client, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """`work` goes to each worker once, so it may hold a whole dataset. Raises the first failure."""
    client.register_plugin(_SharedWork(work))
    futures = {client.submit(_do_shared_work, task, pure=False): task for task in tasks}
    for _, result in results(client, futures):
        if isinstance(result, HocError):
            raise result
        yield result


class _SharedWork(WorkerPlugin):
    """Unlike scattered data, a plugin also reaches the worker that replaces a dead one."""

    name = "work"

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work = work


def _do_shared_work(task: Any) -> Any:
    try:
        return cast(_SharedWork, get_worker().plugins[_SharedWork.name]).work(task)
    except ImportError as error:
        raise HocError(why_unavailable(error)) from None


def _result_of(future: Future) -> Any:
    try:
        return future.result()
    except HocError as error:
        return error
    except (CancelledError, CommClosedError):
        return HocError("The Dask scheduler went away. Finished work is kept; run the command again.")
    except ImportError as error:
        return HocError(f"Dask could not load its task ({error}). Install hoc for the scheduler and workers.")
    except KilledWorker as error:
        return HocError(f"Workers died on {error.task} again and again. If memory ran out, use fewer workers.")
