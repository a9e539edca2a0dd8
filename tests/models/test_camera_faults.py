import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hoc_pipeline.models.crop_net.examples.color_faults import photographed
from hoc_pipeline.models.crop_net.examples.depth_faults import measured

SEEDS = st.integers(0, 2**32 - 1)
NEAR_M, FAR_M = 0.8, 1.5


def square_before_a_wall():
    depth_m = np.full((96, 96), FAR_M, np.float32)
    depth_m[20:76, 20:76] = NEAR_M
    return depth_m


@settings(max_examples=150, derandomize=True, deadline=None)
@given(SEEDS, st.booleans(), st.sampled_from([0.5, 1]))
def test_a_depth_camera_loses_or_blurs_readings_but_invents_no_distance(seed, is_exact, scale):
    true_m = square_before_a_wall()
    true_m[:, 14:20] = 0
    before = true_m.copy()
    depth_m = measured(true_m, is_exact, scale, np.random.default_rng(seed))
    assert np.array_equal(true_m, before)
    assert depth_m.dtype == np.float32
    assert np.all((depth_m == 0) | (depth_m > 0.97 * NEAR_M) & (depth_m < 1.03 * FAR_M))
    middle_m = depth_m[42:54, 42:54]
    assert np.all(np.abs(middle_m[middle_m > 0] - NEAR_M) < 0.02)


def test_depth_comes_both_dense_and_with_holes_and_both_sharp_and_blurred():
    draws = [measured(square_before_a_wall(), True, 1, np.random.default_rng(seed)) for seed in range(60)]
    holes = [(depth_m == 0).any() for depth_m in draws]
    blurred = [((depth_m > 0.9) & (depth_m < 1.4)).any() for depth_m in draws]
    assert 0.2 < np.mean(holes) < 0.8
    assert 0.2 < np.mean(blurred) < 0.8


@settings(max_examples=100, derandomize=True, deadline=None)
@given(SEEDS)
def test_a_colour_camera_moves_nothing(seed):
    rgb = np.full((96, 96, 3), 30, np.uint8)
    rgb[30:42, 50:62] = 200
    grey = photographed(rgb, np.full_like(rgb, 128), 1, np.random.default_rng(seed)).mean(axis=2)
    assert np.abs(np.argwhere(grey > grey.max() / 2).mean(axis=0) - (35.5, 55.5)).max() < 1
