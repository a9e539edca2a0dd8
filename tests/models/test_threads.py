import cv2
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from hoc_pipeline.machine.threads import small_arrays_on_one_thread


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
