"""Independent tasks over local processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.machine.cores import usable_cores

Task = TypeVar("Task")
Result = TypeVar("Result")

_FRAMES_PER_WORKER = 200  # a process costs about as much to start as 50 frames do to write
_work: Callable[[Any], Any]


def worker_count(asked: int | None, frames: int) -> int:
    """What was asked for; otherwise one for each core that this process may use, if there is work enough."""
    if asked is not None and asked < 1:
        raise HocError(f"The number of workers is {asked}. Give 1 or more, or leave it out to use every core.")
    return asked or max(1, min(usable_cores(), frames // _FRAMES_PER_WORKER))


def run_tasks(work: Callable[[Task], Result], tasks: Sequence[Task], workers: int) -> Iterator[Result]:
    """The results as they finish. `work` goes to each process once, so it may hold a whole dataset."""
    if min(workers, len(tasks)) <= 1:
        yield from map(work, tasks)
        return
    pool = ProcessPoolExecutor(min(workers, len(tasks)), multiprocessing.get_context("spawn"), _start, (work,))
    try:
        for future in as_completed([pool.submit(_run, task) for task in tasks]):
            yield future.result()
    except BrokenProcessPool:
        raise HocError("A worker process died, perhaps for lack of memory. Run the command again to resume.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    cv2.setNumThreads(1)
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent lets the tasks in hand finish
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers would otherwise wait for ever once their parent is killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(task: Any) -> Any:
    return _work(task)
