import numpy as np
import pytest

from hoc_pipeline.rendering.motion_blur import motion_blurred


def square(streak_px):
    layer, streaks = np.zeros((60, 80, 4), np.float32), np.zeros((60, 80, 2), np.float32)
    layer[20:40, 30:50], streaks[20:40, 30:50] = 1, streak_px
    return layer, streaks


def test_what_stands_still_is_untouched():
    layer, streaks = square((0, 0))
    assert np.array_equal(motion_blurred(layer, streaks), layer)


@pytest.mark.parametrize("length_px", [4, 10])
def test_a_streak_is_as_long_as_the_motion_centred_on_the_label_and_keeps_its_light(length_px):
    layer, streaks = square((length_px, 0))
    alpha = motion_blurred(layer, streaks)[..., 3]
    assert alpha.sum() == pytest.approx(400, rel=0.01)
    assert np.flatnonzero(alpha.any(axis=1)).tolist() == list(range(20, 40))
    ramps = np.clip((np.minimum(np.arange(80) - 29.5, 49.5 - np.arange(80))) / length_px + 0.5, 0, 1)
    assert alpha[30] == pytest.approx(ramps, abs=0.04)


def test_a_body_behind_a_mover_stays_sharp_and_solid():
    layer, streaks = square((10, 0))
    behind = layer[..., 3] == 0
    layer[behind] = np.where(np.indices(behind.shape)[1][behind, None] % 2, (0.5, 0, 0, 1), (0, 0, 0, 1))
    blurred = motion_blurred(layer, streaks)
    assert blurred[..., 3] == pytest.approx(1)
    assert blurred[:18] == pytest.approx(layer[:18]) and blurred[:, :22] == pytest.approx(layer[:, :22])
