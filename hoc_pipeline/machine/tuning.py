"""Settings of the C libraries under PyTorch that make training on a CPU quicker."""

import ctypes
import os
import platform

_SPINS_BEFORE_SLEEP = 10_000  # a fifth of a millisecond, which outlasts Python's time between two layers
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def tune_process_for_training() -> None:
    """Call it before PyTorch is imported.

    OpenMP's idle threads spin for milliseconds, so two trainings on the same cores would nearly stall. And glibc hands
    each large tensor's memory back to the kernel, which then spends a tenth of every step clearing pages for the next.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", str(_SPINS_BEFORE_SLEEP))
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
