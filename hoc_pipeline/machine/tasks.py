"""Work on many frames, in this process or on local workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.machine.cores import usable_cores

Task = TypeVar("Task")
Result = TypeVar("Result")

_FRAMES_PER_WORKER = 250  # a worker costs about as much to start as 100 frames do to write


def worker_count(asked: int | None, frames: int) -> int:
    """What was asked for; otherwise one for each core that this process may use, if there is work enough."""
    if asked is not None and asked < 1:
        raise HocError(f"The number of workers is {asked}. Give 1 or more, or leave it out to use every core.")
    return asked or max(1, min(usable_cores(), frames // _FRAMES_PER_WORKER))


@contextmanager
def running(work: Callable[[Task], Result], tasks: Sequence[Task], workers: int) -> Iterator[Iterator[Result]]:
    """Gives the results as they finish. No worker outlives the block."""
    if min(workers, len(tasks)) <= 1:
        yield map(work, tasks)
        return

    from hoc_pipeline.machine.workers import local_client, map_unordered

    with local_client(min(workers, len(tasks))) as client:
        yield map_unordered(client, work, tasks)
