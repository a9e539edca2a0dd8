import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.backgrounds.background import depth_from_stored
from hoc_pipeline.dataset.codec import decode_foreground, encode_foreground
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.rendering.foreground import LABEL_DEPTH_UNIT_M, Foreground


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 0.3, 1]), st.integers(0, 2**32))
def test_labels_lose_nothing(height, width, share, seed):
    rng = np.random.default_rng(seed)
    painted, amodal, hand, sensed = rng.random((4, height, width)) < share
    object_m, hand_m = (rng.integers(1, 2**22, (2, height, width)) * LABEL_DEPTH_UNIT_M).astype(np.float32)
    photo_m, sensor_m = depth_from_stored(rng.integers(0, 65535, (2, 50, 50)).astype(np.uint16))
    window = Window(3, 5, 3 + width, 5 + height)
    foreground = Foreground(
        window=window,
        rgb=rng.integers(0, 256, (height, width, 3), np.uint8),
        painted=painted,
        shade=rng.integers(0, 256, (9, 7), np.uint8),
        object_mask=amodal & ~hand,
        hand_mask=hand,
        object_depth_m=object_m * amodal,
        hand_depth_m=hand_m * hand,
        sensor_depth_m=np.where(sensed, sensor_m[window.slices], photo_m[window.slices]),
        skin_tone=0.25,
    )
    decoded = decode_foreground(encode_foreground(foreground, photo_m, lossless_rgb=True), photo_m, 0.25)
    np.testing.assert_equal(vars(decoded) | {"rgb": None}, vars(foreground) | {"rgb": None})
    np.testing.assert_equal(decoded.rgb[painted], foreground.rgb[painted])
