"""What this process has to work with."""

import os


def usable_cores() -> int:
    """Fewer than the machine has, where `taskset` or a batch system says so."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
