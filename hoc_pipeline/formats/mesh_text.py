"""Rows of numbers as the lines of an ASCII mesh file."""

import numpy as np


def lines_of(line: str, rows: np.ndarray) -> str:
    """Each of the (N, k) rows through a `%` format with k fields, several times as fast as `np.savetxt`."""
    return f"{line}\n" * len(rows) % tuple(rows.ravel().tolist())
