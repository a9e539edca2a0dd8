"""The finder's levels and tiles, and sharing a network's examples among threads."""

from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.crop_net.inference.frame import InputFrame
from hoc_pipeline.models.crop_net.inference.networks import in_batches, on_threads
from hoc_pipeline.models.crop_net.inference.proposals import CELL_PX, SIDE_MULTIPLE_PX, UNIT_RADIUS_PX, propose
from hoc_pipeline.models.crop_net.inference.settings import settings_for

SETTINGS = settings_for({"crop_backbone": True})
SHARES = st.floats(0.06, 0.94)


def disc_finder(tiles):
    """Marks what shows of a white disc as if it were whole, as a network may at the edge of a tile."""
    found = []
    for tile in tiles:
        assert tile["rgb"].shape[:2] == tile["depth_m"].shape
        assert not np.any(np.array(tile["depth_m"].shape) % SIDE_MULTIPLE_PX)
        cells = np.indices(tile["depth_m"].shape)[::-1, ::CELL_PX, ::CELL_PX]
        heat, circle = np.full(cells.shape[1:], -9.0), np.zeros((3, *cells.shape[1:]))
        if area_px := tile["rgb"][..., 0].sum() / 255:
            moments, radius_px = cv2.moments(tile["rgb"][..., 0].astype(float)), np.sqrt(area_px / np.pi)
            offsets = np.array([moments["m10"], moments["m01"]])[:, None, None] / moments["m00"] - cells
            heat, circle[:2], circle[2] = (
                3 - np.hypot(*offsets) / 4,
                offsets / radius_px,
                np.log(radius_px / UNIT_RADIUS_PX),
            )
        found.append({"heat": heat, "circle": circle, "category": circle})
    return found


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from([(640, 480), (480, 640), (1280, 720), (300, 300), (160, 120)]), SHARES, SHARES)
@pytest.mark.parametrize("on_the_cut", [False, True])
def test_a_container_is_proposed_once_and_in_its_place_wherever_the_tiles_meet(on_the_cut, size, across, down):
    width, height = size
    camera = Camera(max(size), max(size), (width - 1) / 2, (height - 1) / 2, width, height)
    shares = 0.33 + 0.14 * np.array([across, down]) if on_the_cut else np.array([across, down])
    centre, radius_px = np.rint(shares * size).astype(int), round(0.05 * min(size))
    rgb = cv2.circle(np.zeros((height, width, 3), np.uint8), centre.tolist(), radius_px, (255, 255, 255), -1)
    (found,) = propose(disc_finder, InputFrame.of(rgb, None, camera, SETTINGS))
    np.testing.assert_allclose(camera.project(found.direction), centre, atol=0.05 * radius_px)
    assert found.angular_radius / found.direction[2] * camera.fx == pytest.approx(radius_px, rel=0.06)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 2), max_size=9), st.integers(1, 4))
def test_each_example_gets_its_own_outputs_on_any_number_of_threads(sides, threads):
    examples = [{"rgb": np.full((side, side), number)} for number, side in enumerate(sides)]
    network = partial(in_batches, lambda batch: {"mean": batch["rgb"].mean(axis=(1, 2))})
    assert [outputs["mean"] for outputs in on_threads(network, threads, examples)] == list(range(len(sides)))
