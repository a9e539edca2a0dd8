import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.rendering.regions import plan_regions

_SIDE = st.integers(1, 300)
_PATCH = st.tuples(_SIDE, _SIDE, _SIDE, _SIDE, st.sampled_from([1, 4, 12]))


@given(_SIDE, _SIDE, st.lists(_PATCH, max_size=5))
def test_every_pixel_gets_its_samples_once(height, width, patches):
    wanted = np.zeros((height, width), np.uint8)
    for top, left, rows, columns, samples in patches:
        wanted[top % height :, left % width :][: rows // 3 + 1, : columns // 3 + 1] = samples
    given_samples, times = np.zeros((2, height, width), int)
    for region in plan_regions(wanted):
        assert given_samples[region.window.slices].shape == region.window.shape
        given_samples[region.window.slices] = region.samples
        times[region.window.slices] += 1
    assert (given_samples >= wanted).all() and times.max() <= 1


def test_a_slanting_arm_is_cut_up_and_a_box_is_not():
    rows, columns = np.indices((400, 400))
    regions = plan_regions((np.abs(rows - columns) < 40).astype(np.uint8))
    assert sum(np.prod(region.window.shape) for region in regions) < 0.5 * rows.size
    assert len(plan_regions(np.ones((400, 400), np.uint8))) == 1
