import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.geometry.camera import Camera, Window

focals, centres, sides = st.floats(20, 900), st.floats(-10, 60), st.integers(8, 48)
cameras = st.builds(Camera, focals, focals, centres, centres, sides, sides)
POINTS = np.random.default_rng(0).uniform((-1, -1, 0.3), (1, 1, 3), (20, 3))


@given(cameras)
def test_projection_agrees_with_opencv(camera):
    expected = cv2.projectPoints(POINTS, np.zeros(3), np.zeros(3), camera.matrix, None)[0][:, 0]
    np.testing.assert_allclose(camera.project(POINTS), expected, atol=1e-8)
    assert Camera.from_matrix(camera.matrix, camera.width, camera.height) == camera


@given(cameras)
def test_backprojected_depth_is_z_and_lands_on_whole_pixels(camera):
    depth_m = np.random.default_rng(0).uniform(0.2, 5, camera.shape).astype(np.float32)
    points = camera.backproject(depth_m)
    np.testing.assert_array_equal(points[..., 2], depth_m)
    pixels = np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)))
    np.testing.assert_allclose(camera.project(points), pixels, atol=1e-4)


@given(cameras, st.integers(2, 4), st.integers(2, 4))
def test_a_resized_cameras_rays_are_the_means_of_those_they_replace(camera, across, down):
    fine = camera.resized(camera.width * across, camera.height * down).rays()
    means = fine.reshape(camera.height, down, camera.width, across, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(means, camera.rays(), atol=1e-5)


@given(cameras, st.integers(0, 7), st.integers(0, 7))
def test_a_cropped_camera_has_the_windows_rays(camera, left, top):
    window = Window(left, top, 8, camera.height)
    assert camera.cropped(window).shape == window.shape
    np.testing.assert_allclose(camera.cropped(window).rays(), camera.rays()[window.slices], atol=1e-6)
