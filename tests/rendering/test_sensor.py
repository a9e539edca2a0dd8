import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sensor import Capture
from hoc_pipeline.backgrounds.background import depth_from_stored
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.rendering.sensor import SENSOR_MARGIN_PX, sense

CAMERA = Camera(600, 590, 80, 60, 160, 120)
SQUARE = np.zeros(CAMERA.shape, bool)
SQUARE[30:90, 60:120] = True
NO_GLASS = np.zeros_like(SQUARE)


def draws(depth_m, behind_m, glass=NO_GLASS, count=20):
    depth_m, behind_m = (np.broadcast_to(z, CAMERA.shape).astype(np.float32) for z in (depth_m, behind_m))
    return np.stack([sense(depth_m, behind_m, glass, CAMERA, np.random.default_rng(seed)) for seed in range(count)])


@given(
    st.integers(1, 70), st.integers(1, 70), st.floats(20, 4000), st.floats(0.05, 80), st.booleans(), st.integers(0, 99)
)
def test_any_window_gives_whole_millimetres_and_leaves_distant_pixels_alone(height, width, focal, z, glass, seed):
    rng, camera = np.random.default_rng(seed), Camera(focal, focal, 0, 0, width, height)
    behind_m = depth_from_stored(rng.integers(0, 4, (height, width)).astype(np.uint16) * np.uint16(1001))
    depth_m = np.zeros((height, width), np.float32)
    depth_m[:5, -5:] = z
    sensed_m = sense(depth_m, behind_m, (depth_m > 0) & glass, camera, rng)
    assert sensed_m.dtype == np.float32 and sensed_m.min() >= 0
    assert np.array_equal(depth_from_stored(np.rint(sensed_m * 1000).astype(np.uint16)), sensed_m)
    far = np.ones((height, width), bool)
    far[: 5 + SENSOR_MARGIN_PX, -5 - SENSOR_MARGIN_PX :] = False
    assert np.array_equal(sensed_m[far], behind_m[far])


def test_noise_is_unbiased_and_grows_with_the_square_of_range():
    near, far = (sensed[sensed > 0] - z for z in (1, 2) for sensed in [draws(z, 0)])
    assert abs(near.mean()) < 0.0003
    assert far.std() / near.std() == pytest.approx(4, rel=0.05)


def test_the_stereo_shadow_falls_to_the_left_and_only_at_a_step():
    holes = draws(SQUARE * 0.8, 2.0) == 0
    assert holes[:, 40:80, 45:50].mean() > 0.95
    assert holes[:, 40:80, 130:135].mean() == 0
    assert holes[:, 25:29, 70:110].mean() > 0.9
    assert holes[:, 40:80, 70:110].mean() < 0.03
    assert (draws(SQUARE * 0.8, 0.801) == 0)[:, ~SQUARE].mean() < 0.001


def test_glass_is_mostly_missing_and_else_reads_between_itself_and_what_is_behind():
    inner = draws(SQUARE * 0.8, 1.0, SQUARE, count=60)[:, 36:84, 66:114]
    read = inner[inner > 0]
    assert 0.65 < (inner == 0).mean() < 0.85
    assert read.min() > 0.78 and read.max() < 1.001
    assert (read > 0.995).mean() > 0.15


def test_glass_before_a_hole_invents_no_depth():
    sensed = draws(SQUARE * 0.8, 0, SQUARE)
    assert np.abs(sensed[sensed > 0] - 0.8).max() < 0.03


def test_the_same_seed_gives_the_same_depth():
    first, second = (draws(SQUARE * 0.8, 1.0, SQUARE, count=2) for _ in range(2))
    assert np.array_equal(first, second) and not np.array_equal(*first)


def test_the_model_stays_calibrated_to_a_real_d435(shared_data):
    capture = Capture(shared_data / "photos" / "cleargrasp_cups")
    real, simulated = capture.real(), [capture.simulated(draw) for draw in range(8)]
    for name in ("table noise at 0.55 to 0.7 m, mm", "holes 0 to 4 px outside them, %", "holes in clear cups, %"):
        assert np.mean([draw[name] for draw in simulated]) == pytest.approx(real[name], rel=0.2)
