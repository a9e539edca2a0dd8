import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.pose import (
    box_corners,
    frame_with_z,
    invert_pose,
    nocs_from_object,
    normalized,
    object_from_nocs,
    pose_matrix,
    rotation_about,
    transform_points,
)
from hoc_pipeline.geometry.symmetry import default_symmetry_deg, symmetry_angles_rad

vectors = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)
sizes = st.tuples(*[st.floats(0.01, 0.5)] * 3).map(np.array)
poses = st.builds(lambda turn, shift: pose_matrix(Rotation.from_rotvec(turn).as_matrix(), shift), vectors, vectors)


@given(poses, poses, vectors)
def test_poses_invert_and_compose_as_matrices_do_in_batches(a, b, point):
    both = np.stack([a, b])
    np.testing.assert_allclose(invert_pose(both), np.linalg.inv(both), atol=1e-12)
    np.testing.assert_allclose(transform_points(both, point[None])[:, 0], (both @ [*point, 1])[:, :3], atol=1e-12)


@given(st.integers(0, 2), st.floats(-7, 7))
def test_turns_are_right_handed(axis, angle):
    expected = Rotation.from_rotvec(np.eye(3)[axis] * angle).as_matrix()
    np.testing.assert_allclose(rotation_about(axis, angle), expected, atol=1e-12)


@given(vectors.filter(lambda vector: np.linalg.norm(vector) > 1e-3))
def test_frame_with_z_is_a_rotation_along_the_axis(axis):
    frame = frame_with_z(axis)
    np.testing.assert_allclose(frame.T @ frame, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(frame[:, 2] * np.linalg.norm(axis), axis, atol=1e-12)
    assert np.linalg.det(frame) == pytest.approx(1)


def test_a_zero_vector_stays_zero():
    np.testing.assert_array_equal(normalized(np.array([[0, 0, 0], [0, -2.0, 0]])), [[0, 0, 0], [0, -1, 0]])


@given(sizes)
def test_nocs_puts_the_boxs_corners_on_a_sphere_of_diameter_one(size):
    corners = box_corners(size)
    nocs = nocs_from_object(corners, size)
    np.testing.assert_allclose(np.linalg.norm(nocs - 0.5, axis=1), 0.5)
    np.testing.assert_allclose(object_from_nocs(nocs, size), corners, atol=1e-12)
    np.testing.assert_allclose(corners[0b100], size * (0.5, -0.5, -0.5))


@pytest.mark.parametrize(
    ("category", "size", "expected"),
    [("box", (10, 8.9, 20), 180), ("box", (10, 9.1, 20), 90), ("nonstem", (10, 5, 5), 0), ("stem", (5, 5, 9), 0)],
)
def test_default_symmetry(category, size, expected):
    assert default_symmetry_deg(category, np.array(size) / 100) == expected


@pytest.mark.parametrize(("symmetry_deg", "turns"), [(0, [0, 120, 240]), (90, [0, 90, 180, 270]), (360, [0])])
def test_symmetry_angles(symmetry_deg, turns):
    np.testing.assert_allclose(np.degrees(symmetry_angles_rad(symmetry_deg, 3)), turns)


@given(st.lists(st.integers(3, 9), min_size=1, max_size=4))
def test_merging_parts_keeps_every_triangle(vertex_counts):
    rng = np.random.default_rng(0)
    parts = [
        Part(rng.random((n, 3), np.float32), rng.integers(n, size=(4, 3)), np.zeros((n, 3))) for n in vertex_counts
    ]
    vertices, faces = merged_triangles(parts)
    np.testing.assert_array_equal(vertices[faces], np.concatenate([part.vertices[part.faces] for part in parts]))
