import threading

import cv2
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models import devices


def threads():
    (numpys,) = (pool["num_threads"] for pool in threadpool_info() if "numpy.libs" in pool["filepath"])
    return numpys, cv2.getNumThreads(), torch.get_num_threads()


def test_the_callers_threads_come_back_even_after_an_error():
    with threadpool_limits(2, "blas"):
        before = threads()
        with pytest.raises(KeyError), small_arrays_on_one_thread():
            assert threads() == (1, 1, before[2])
            raise KeyError
        assert threads() == before
        assert before[0] == 2


@pytest.mark.parametrize(
    ("cores", "batch_share", "expected"), [(1, 0.5, (0, 1)), (2, 0.5, (1, 1)), (2, 0.2, (0, 2)), (32, 0.5, (4, 28))]
)
def test_workers_and_the_step_never_take_more_than_the_cores(cores, batch_share, expected, monkeypatch):
    monkeypatch.setattr(devices, "usable_cores", lambda: cores)
    with devices.torch_threads(32):
        assert devices.divided_cores(batch_share, torch.device("cpu")) == devices.Cores(*expected)


def test_frames_are_worked_on_together_and_come_back_in_order_without_reading_far_ahead():
    read, both_at_work = [], threading.Barrier(2, timeout=60)

    def work(item):
        both_at_work.wait()
        return item, torch.get_num_threads()

    with devices.torch_threads(2):
        results = devices.map_on_threads(work, (read.append(item) or item for item in range(10)))
        assert next(results) == (0, 1)
        assert len(read) == 3
        assert list(results) == [(item, 1) for item in range(1, 10)]
        assert torch.get_num_threads() == 2
