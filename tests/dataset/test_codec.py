import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hoc_pipeline.dataset.codec import GRADES, decode_foreground, encode_foreground
from hoc_pipeline.rendering.foreground import THING
from tests.dataset.made_frames import random_backdrop, random_foreground


@settings(max_examples=40)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 0.3, 1]), st.integers(1, 4), st.integers(0, 2**32))
def test_labels_lose_nothing_and_bodies_little(height, width, share, containers, seed):
    rng = np.random.default_rng(seed)
    backdrop = random_backdrop(rng)
    given = random_foreground(rng, backdrop, (height, width), share, containers)
    decoded = decode_foreground(encode_foreground(given, backdrop.depth_m, True), backdrop.depth_m, 2, 0.25)

    for name in ("window", "painted", "shade", "instances", "holders", "people", "skin_tone"):
        np.testing.assert_equal(getattr(decoded, name), getattr(given, name))
    np.testing.assert_equal(*([vars(patch) for patch in foreground.amodal] for foreground in (decoded, given)))
    np.testing.assert_equal(decoded.rgb[given.painted], given.rgb[given.painted])
    body = (given.instances >= THING) & (given.holders == 0)
    for name in ("depth_m", "sensor_depth_m"):
        found_m, true_m = getattr(decoded, name), getattr(given, name)
        np.testing.assert_equal(found_m[~body], true_m[~body])
        np.testing.assert_equal(found_m > 0, true_m > 0)
        assert np.abs(found_m - true_m).max() <= GRADES[0].body_step_mm / 2000 + 1e-5
