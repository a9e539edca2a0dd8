import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hoc_pipeline.dataset.codec import BODY_TOLERANCE_M, GRADES, decode_foreground, encode_foreground
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.rendering.foreground import FIRST_PERSON, THING, DepthPatch, Foreground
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


def test_a_frame_that_a_body_fills_is_stored_more_coarsely_and_fits():
    rng, shape = np.random.default_rng(0), (480, 640)
    rows, columns = np.indices(shape)
    depth_m = (0.8 + 0.05 * np.sin(rows / 40) * np.cos(columns / 60)).astype(np.float32)
    rgb = (128 + 40 * np.sin(columns / 9)[..., None] + rng.normal(0, 5, (*shape, 1)) * np.ones(3)).astype(np.uint8)
    sizes, grades = [], []
    for width in (100, 640):
        body, window = columns < width, Window(0, 0, 640, 480)
        labels = {"instances": body * np.uint8(FIRST_PERSON), "holders": np.zeros(shape, np.uint8)}
        depths = {"depth_m": depth_m * body, "sensor_depth_m": depth_m * body}
        amodal = (DepthPatch.trimmed(window, np.zeros(shape, np.float32)),)
        given = Foreground(window, rgb, body, rgb[:9, :9, 0], **labels, **depths, amodal=amodal, people=1, skin_tone=0)
        row = encode_foreground(given, np.zeros(shape, np.float32))
        decoded = decode_foreground(row, np.zeros(shape, np.float32), 1, 0)
        assert np.abs(decoded.rgb.astype(int) - rgb)[body].mean() < 5
        assert np.abs(decoded.depth_m - given.depth_m).max() <= BODY_TOLERANCE_M
        sizes.append(sum(len(blob) for blob in row.values() if isinstance(blob, bytes)))
        grades.append(row["grade"])
    assert max(sizes) < 64_000 and grades[0] == 0 < grades[1]
