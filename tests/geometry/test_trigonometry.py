import numpy as np
import pytest

from hoc_pipeline.geometry.trigonometry import arcsin, arctan2


@pytest.mark.parametrize("rows", [3, 8, 21, 50, 200])
def test_a_column_gives_the_same_bits_wherever_it_lies(rows):
    values = np.random.default_rng(0).uniform(-1, 1, (rows, 3))
    y, x = values[:, 2].copy(), values[:, 1].copy()
    expected, kept = [np.arctan2(y, x), np.arcsin(y)], []
    for _ in range(300):  # nothing is freed, so many a result is allocated right after its input
        one, other = values.copy(), values.copy()
        kept.append((one, other, sines := arcsin(other[:, 2]), turns := arctan2(one[:, 2], one[:, 1])))
        assert np.array_equal([turns, sines], expected)
