"""Inverse functions whose last bit does not depend on where an array lies in memory, for columns of larger arrays.

With AVX-512, NumPy 1.26 takes a column to overlap a result that happens to be allocated just after it. It then falls
back on a routine that rounds otherwise, and one seed no longer gives the same bytes. A copy is never taken so.
"""

import numpy as np


def arctan2(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.arctan2(np.array(y), np.array(x))


def arcsin(sine: np.ndarray) -> np.ndarray:
    return np.arcsin(np.array(sine))
