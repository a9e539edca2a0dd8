"""Where a model runs, at what precision, and beside which other processes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from hoc_pipeline.machine.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

# The other processes wait while the first one downloads a backbone or validates.
_PATIENCE = timedelta(hours=2)
_MAX_FRAME_THREADS = 4  # more would wait for the interpreter
_MAX_GPU_WORKERS = 16
MAX_CPU_WORKERS = 4  # they outpace a step on any number of threads, and their batches fit a container's shared memory


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """The quickest type for convolutions. Where bfloat16 is emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = fast_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


@dataclass(frozen=True)
class Cores:
    """How a training process divides its cores."""

    workers: int  # processes that make batches
    threads: int  # for the step


def divided_cores(batch_share: float, device: torch.device) -> Cores:
    """`batch_share` is the part of a step's work on a CPU that makes its batch."""
    cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if device.type == "cuda":
        return Cores(min(_MAX_GPU_WORKERS, max(0, cores - 1)), torch.get_num_threads())
    cores = max(1, min(cores, torch.get_num_threads()))
    workers = min(MAX_CPU_WORKERS, int(cores * batch_share))
    return Cores(workers, cores - workers)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def map_on_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """In order, a few at a time. One frame's layers are too small for PyTorch's own threads to gain much."""
    threads = min(_MAX_FRAME_THREADS, torch.get_num_threads())
    with torch_threads(torch.get_num_threads() // threads), ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def to_device(batch: Any, device: torch.device) -> Any:
    """Moves the tensors in nested dicts and lists."""
    if isinstance(batch, dict):
        return {name: to_device(value, device) for name, value in batch.items()}
    if isinstance(batch, list | tuple):
        return [to_device(value, device) for value in batch]
    return batch.to(device, non_blocking=True) if isinstance(batch, torch.Tensor) else batch


@dataclass(frozen=True)
class Team:
    """This process's place among those that torchrun started."""

    rank: int
    size: int

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gathered(self, value: Any) -> list[Any]:
        """Every process's `value`, by rank. It also makes them wait for each other."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values


@contextmanager
def joined_team(device: torch.device) -> Iterator[Team]:
    """Joins torchrun's process group, unless this process is alone or its caller has joined already."""
    joins = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if joins:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Team(dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else Team(0, 1)
    finally:
        if joins:
            dist.destroy_process_group()
