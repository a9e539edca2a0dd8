import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.models.crop_net.inference.support import points_around, stood_on_plane

CAMERA = Camera(300, 310, 150, 125, 320, 240)
SIZE = np.array([0.07, 0.09, 0.12])
NO_MASK = Window(0, 0, 0, 0), np.zeros((0, 0), bool)
seeded = settings(max_examples=30, derandomize=True, deadline=None)


def table(rng, height_m=SIZE[2] / 2):
    """Its normal, the centre of a container that high above it, and noisy depth of which a fifth is clutter."""
    slope, roll = rng.uniform(0.5, 1.4), rng.uniform(0, 2 * np.pi)
    up = np.array([np.cos(slope) * np.cos(roll), np.cos(slope) * np.sin(roll), -np.sin(slope)])
    centre = np.array([*rng.uniform(-0.1, 0.1, 2), rng.uniform(0.6, 1.1)])
    depth_m = (centre @ up - height_m) / np.minimum(CAMERA.rays() @ up, -1e-3) + rng.normal(0, 0.001, CAMERA.shape)
    return up, centre, depth_m - rng.uniform(0, 0.1, CAMERA.shape) * (rng.random(CAMERA.shape) < 0.2)


def leaning(up, degrees, rng):
    return Rotation.from_rotvec(normalized(np.cross(up, rng.normal(size=3))) * degrees, degrees=True).as_matrix()


def stood(rotation, centre, depth_m, scale=1.0, has_faces=False):
    points = points_around(centre * scale, np.linalg.norm(SIZE) * scale, *NO_MASK, depth_m, CAMERA)
    return stood_on_plane(rotation, centre * scale, SIZE * scale, has_faces, points)


@seeded
@given(st.integers(0, 2**32 - 1), st.sampled_from([1, -1]), st.sampled_from([0.97, 1.03]))
def test_either_end_is_put_flat_on_the_table_and_the_distance_is_mended(seed, top, scale):
    rng = np.random.default_rng(seed)
    up, centre, depth_m = table(rng)
    rotation, farther = stood(leaning(up, 12, rng) @ frame_with_z(top * up), centre, depth_m, scale)
    assert rotation[:, 2] @ up * top > np.cos(np.radians(1))
    assert rotation @ rotation.T == pytest.approx(np.eye(3))
    assert abs(scale * farther - 1) < 0.75 * abs(scale - 1)


@seeded
@given(st.integers(0, 2**32 - 1))
def test_only_a_box_may_rest_on_its_side(seed):
    rng = np.random.default_rng(seed)
    up, centre, depth_m = table(rng, SIZE[0] / 2)
    lying = leaning(up, 8, rng) @ frame_with_z(up)[:, [2, 0, 1]]
    assert stood(lying, centre, depth_m, has_faces=True)[0][:, 0] @ up > np.cos(np.radians(1))
    assert np.array_equal(stood(lying, centre, depth_m)[0], lying)


@seeded
@given(st.integers(0, 2**32 - 1), st.sampled_from([(5, 0.13), (35, SIZE[2] / 2)]))
def test_one_that_is_raised_or_well_tilted_is_left_alone(seed, case):
    rng, (lean_deg, height_m) = np.random.default_rng(seed), case
    up, centre, depth_m = table(rng, height_m)
    given_rotation = leaning(up, lean_deg, rng) @ frame_with_z(up)
    rotation, farther = stood(given_rotation, centre, depth_m)
    assert np.array_equal(rotation, given_rotation)
    assert farther == 1


def test_holes_and_the_container_itself_are_no_table():
    up, centre, depth_m = table(np.random.default_rng(0))
    everything = Window(0, 0, CAMERA.width, CAMERA.height), np.ones(CAMERA.shape, bool)
    assert not len(points_around(centre, 0.2, *everything, depth_m, CAMERA))
    assert stood(frame_with_z(up), centre, 0 * depth_m)[1] == 1
