from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.hands.approaches import Approach
from hoc_pipeline.hands.distance_field import DistanceField
from hoc_pipeline.hands.objective import Objective
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.hands.preshapes import preshape
from hoc_pipeline.hands.rig import BALL_RADIUS_M, bone_poses, load_arms
from hoc_pipeline.hands.skeleton import BONES, HIGHEST_RAD, HINGES, LOWEST_RAD
from hoc_pipeline.hands.solid import Solid


def test_the_arms_are_closed_adult_and_of_several_sizes():
    lengths_m = [np.linalg.norm(arm.joints[12]) for arm in load_arms()]
    assert lengths_m == sorted(lengths_m) and 0.16 < lengths_m[0] < 0.175 and 0.2 < lengths_m[-1] < 0.215
    for arm in load_arms():
        mesh = trimesh.Trimesh(arm.vertices, arm.faces, process=False)
        assert mesh.is_volume
        at_elbow = (arm.vertices[mesh.face_adjacency_edges, 1] < arm.vertices[-1, 1] + 0.06).all(axis=1)
        assert np.degrees(mesh.face_adjacency_angles[at_elbow]).max() < 35


@given(st.integers(0, 2**32))
def test_no_pose_changes_a_bones_length(seed):
    rng = np.random.default_rng(seed)
    arm = load_arms()[2]
    pose = pose_matrix(Rotation.random(rng=rng).as_matrix(), rng.normal(size=3))
    joints = PosedArm(2, bone_poses(arm, pose, rng.uniform(LOWEST_RAD, HIGHEST_RAD))).joints
    posed, rest = (np.linalg.norm(np.diff(j[1:].reshape(5, 4, 3), axis=1), axis=-1) for j in (joints, arm.joints))
    np.testing.assert_allclose(posed, rest, atol=1e-6)


def test_the_field_matches_a_boxs_exact_distance():
    half = np.array([0.05, 0.023, 0.071])
    box = trimesh.creation.box(2 * half)
    points = np.random.default_rng(0).uniform(-1, 1, (20000, 3)) * (half + 0.04)
    beyond = np.abs(points) - half
    exact = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
    errors = np.abs(DistanceField(Solid(np.float32(box.vertices), box.faces))(points)[0] - exact)
    assert errors[np.abs(exact - BALL_RADIUS_M) < 0.001].max() < 0.0005
    assert errors.max() < 0.006


def test_a_cup_is_filled_even_with_a_hole_in_its_wall():
    tube = trimesh.creation.annulus(0.038, 0.04, 0.1, sections=48)
    keep = np.abs(np.arctan2(tube.triangles_center[:, 1], tube.triangles_center[:, 0])) > 0.25
    solid = Solid(np.float32(tube.vertices), tube.faces[keep])
    points = np.array([[0, 0, 0.0], [0.01, 0, 0.02], [0.039, 0.039, 0], [0, 0, 0.06]])
    assert solid.encloses(points).tolist() == [True, True, False, False]
    assert (DistanceField(solid)(points)[0] < 0).tolist() == [True, True, False, False]


@pytest.mark.parametrize("style", ["side", "end", "pinch", "handle", "rim"])
def test_the_analytic_jacobian_matches_finite_differences(style):
    def wall(points):
        return 0.02 - points[:, 1], np.tile([0, -1.0, 0], (len(points), 1))

    arm, centre = load_arms()[1], np.array([0.01, 0, 0.02])
    # The analytic form is exact for points on one bone. Where bones share a point, it moves the blend.
    arm = replace(arm, ball_weights=np.eye(len(BONES))[arm.ball_weights.argmax(axis=1)])
    approach = Approach(style, centre, np.array([1.0, 0, 0]), np.array([0, -1.0, 0]), 0.05, False, style == "end", 5)
    if style in ("handle", "rim"):
        approach = replace(approach, targets=centre + np.array([(0, 0.03, 0), (0, -0.03, 0.01), (0, -0.03, -0.01)]))
    pose, angles = preshape(arm, approach)
    objective = Objective(arm, approach, wall, angles + 0.1)

    def residuals(step):
        turn = Rotation.from_rotvec(step[:3]).as_matrix()
        moved = pose_matrix(turn, centre - turn @ centre + step[3:6]) @ pose
        return objective(moved, angles + step[6:], 0.1)[0]

    analytic = objective(pose, angles, 0.1)[1].T
    numeric = np.array([(residuals(step) - residuals(-step)) / 2e-8 for step in 1e-8 * np.eye(6 + len(HINGES))])
    errors = np.linalg.norm(analytic - numeric, axis=1) / np.linalg.norm(numeric, axis=1)
    assert errors.max() < 1e-4
