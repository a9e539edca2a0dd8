import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.hands.rig import load_arms
from hoc_pipeline.people.builds import builds_for, load_builds
from hoc_pipeline.people.skeleton import (
    BONES,
    HIGHEST_RAD,
    LOWEST_RAD,
    MIRROR,
    MIRROR_ANGLES,
    OPPOSITES,
    angles_of,
    bone_poses,
    rotations_of,
)


@given(st.tuples(st.floats(-2.1, 2.1), st.floats(-2.1, 2.1), st.floats(-3, 3)))
def test_angles_are_a_swing_and_then_a_twist(angles):
    a, b, c = angles
    expected = (Rotation.from_rotvec((a, b, 0)) * Rotation.from_rotvec((0, 0, c))).as_matrix()
    np.testing.assert_allclose(rotations_of(np.array(angles)), expected, atol=1e-12)
    np.testing.assert_allclose(angles_of(expected), angles, atol=1e-9)


@given(seed=st.integers(0, 2**32), build=st.sampled_from(load_builds()))
def test_a_mirrored_pose_is_within_the_limits_and_is_the_mirror_image(seed, build):
    angles = np.random.default_rng(seed).uniform(LOWEST_RAD, HIGHEST_RAD)
    image = angles[OPPOSITES] * MIRROR_ANGLES
    assert (image >= LOWEST_RAD).all() and (image <= HIGHEST_RAD).all()
    joints, mirrored = bone_poses(build.joints, np.eye(4), np.array([angles, image]))[..., :3, 3]
    np.testing.assert_allclose(mirrored[OPPOSITES] * MIRROR, joints, atol=0.001)


def test_elbows_bend_forwards_and_knees_backwards():
    joints, angles = load_builds()[0].joints, np.zeros((len(BONES), 3))
    np.testing.assert_allclose(bone_poses(joints, np.eye(4), angles)[:, :3, 3], joints, atol=1e-12)
    elbow, knee = BONES["right_forearm"], BONES["right_shin"]
    angles[elbow, 0], angles[knee, 0] = HIGHEST_RAD[elbow, 0], LOWEST_RAD[knee, 0]
    moved = bone_poses(joints, np.eye(4), angles)[:, :3, 3] - joints
    assert moved[BONES["right_hand"], 1] > 0.1 and moved[BONES["right_foot"], 1] < -0.2


def test_every_arm_has_builds_of_several_ages_and_girths():
    for arm in range(len(load_arms())):
        builds = [load_builds()[index] for index in builds_for(arm)]
        assert np.ptp([build.age_years for build in builds]) > 40
        assert np.ptp([build.capsule_radii[1] for build in builds]) > 0.03
    heights_m = [build.height_m for build in load_builds()]
    assert 1.45 < min(heights_m) < 1.55 and 1.85 < max(heights_m) < 2
    assert {build.female for build in load_builds()} == {False, True}
    assert len(builds_for(None)) == len(load_builds())
