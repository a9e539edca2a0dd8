"""Keeping numpy's and OpenCV's threads out of the way of work on small arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController


@contextmanager
def small_arrays_on_one_thread() -> Iterator[None]:
    """PyTorch keeps its threads.

    OpenBLAS wakes all of its own to invert a 3x3 matrix, and they then spin on the cores that the network needs.
    OpenCV's gain nothing on small pictures, and a worker forked while they exist waits for them for ever.
    """
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _openblas().limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(threads)


@cache
def _openblas() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than predicting a frame."""
    return ThreadpoolController().select(internal_api="openblas")
