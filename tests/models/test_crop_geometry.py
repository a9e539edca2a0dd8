"""The default model's geometry: its pose code, and that remixed examples keep exact labels."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.boxes import Boxes, rotation_error_deg, solid_rotation_error_deg
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import (
    ANY_ANGLE,
    HALF_TURN,
    NO_SYMMETRY,
    QUARTER_TURN,
    equivalent_turns,
    symmetry_angles_rad,
    turned_sizes,
)
from hoc_pipeline.models.crop_net.inference.crops import MAP_STRIDE, crop_camera
from hoc_pipeline.models.crop_net.inference.faces import aligned_to_faces
from hoc_pipeline.models.crop_net.inference.pose_code import (
    AXIS,
    FOUR_TIMES,
    canonical_pose,
    decode,
    encode,
    equivalent_codes,
    mirrored,
    with_axis_near,
)
from hoc_pipeline.models.crop_net.inference.views import warp_color
from hoc_pipeline.models.crop_net.muon import orthogonalised
from hoc_pipeline.models.crop_net.poser_losses import map_normals, nearest_codes
from hoc_pipeline.models.crop_net.votes import voted_faces
from tests.evaluation.analytic_frames import block_depth_m, block_frame

rotations = st.integers(0, 2**31).map(lambda seed: Rotation.random(None, seed).as_matrix())
SHAPES = {
    "carton": (True, HALF_TURN, (0.12, 0.05, 0.2)),
    "square box": (True, QUARTER_TURN, (0.08, 0.08, 0.05)),
    "box with a front": (True, NO_SYMMETRY, (0.1, 0.07, 0.2)),
    "glass": (False, ANY_ANGLE, (0.07, 0.07, 0.15)),
    "mug": (False, NO_SYMMETRY, (0.12, 0.08, 0.09)),
    "oval cup": (False, HALF_TURN, (0.09, 0.06, 0.1)),
}


@pytest.mark.parametrize("shape", SHAPES)
@given(rotation=rotations)
def test_a_code_gives_back_the_pose_and_is_the_same_for_symmetric_ones(shape, rotation):
    has_faces, symmetry_deg, size = SHAPES[shape]
    code = encode(rotation, np.array(size), symmetry_deg)
    found, extents = decode(code, has_faces)
    assert rotation_error_deg(found[None], rotation[None], np.array([symmetry_deg]))[0] < 0.01
    np.testing.assert_allclose(extents, size / np.linalg.norm(size), atol=1e-5)
    for angle in symmetry_angles_rad(symmetry_deg, 5):
        np.testing.assert_allclose(encode(rotation @ rotation_about(2, angle), size, symmetry_deg), code, atol=1e-5)


@given(rotation=rotations)
def test_a_box_decodes_with_x_along_its_wider_side(rotation):
    found, extents = decode(encode(rotation, np.array([0.05, 0.12, 0.2]), HALF_TURN), has_faces=True)
    assert extents[0] > extents[1]
    assert abs(found[:, 0] @ rotation[:, 1]) == pytest.approx(1, abs=1e-5)


@given(rotation=rotations)
def test_a_mirrored_code_is_the_code_of_the_mirror_image(rotation):
    size, in_mirror = np.array([0.12, 0.08, 0.09]), np.diag([-1, 1, 1]) @ rotation @ np.diag([1, -1, 1])
    expected = encode(in_mirror, size, NO_SYMMETRY)
    np.testing.assert_allclose(mirrored(encode(rotation, size, NO_SYMMETRY)), expected, atol=1e-5)


SOLIDS = {"cuboid": (HALF_TURN, np.array([0.12, 0.05, 0.2])), "reversible": (ANY_ANGLE, np.array([0.07, 0.07, 0.12]))}


def solid_error_deg(found, true, solid):
    boxes = (Boxes(rotation[None], np.zeros((1, 3)), size[None]) for rotation, size in (found, true))
    return solid_rotation_error_deg(*boxes, np.array([SOLIDS[solid][0]]), np.array([solid]))[0]


@pytest.mark.parametrize("solid", SOLIDS)
@given(rotation=rotations, other=rotations)
def test_poses_of_one_solid_have_one_target_and_are_reported_as_one(solid, rotation, other):
    symmetry_deg, size = SOLIDS[solid]
    turns = equivalent_turns(symmetry_deg, solid, 3)
    poses = list(zip(rotation @ turns, turned_sizes(size, solid, turns), strict=True))
    codes = torch.from_numpy(np.array([equivalent_codes(*pose, symmetry_deg, solid) for pose in poses]))
    targets = nearest_codes(codes, torch.tensor(other[:, 2]).float().expand(len(poses), 3)).numpy()
    assert np.ptp(targets, axis=0).max() < 1e-4
    assert solid_error_deg(decode(targets[0], solid == "cuboid"), (rotation, size), solid) < 0.01

    reported = [canonical_pose(*pose, solid) for pose in poses]
    assert np.ptp([turned[:, 2] for turned, _ in reported], axis=0).max() < 1e-9
    assert solid_error_deg(reported[0], (rotation, size), solid) < 0.01
    assert reported[-1][1].tolist() == size.tolist()


@pytest.mark.parametrize("solid", SOLIDS)
@given(rotation=rotations)
def test_two_looks_that_take_different_tops_are_brought_to_one(solid, rotation):
    codes = equivalent_codes(rotation, SOLIDS[solid][1], SOLIDS[solid][0], solid)
    for code in codes:
        agreed = with_axis_near(codes[0, AXIS], code, solid, solid == "cuboid")
        np.testing.assert_allclose(agreed[:7], codes[0, :7], atol=1e-4)
    assert np.array_equal(with_axis_near(codes[0, AXIS], codes[1], "upright", True), codes[1])


def test_near_a_tie_either_top_has_the_least_loss():
    lying = rotation_about(2, 0.1) @ rotation_about(1, np.pi / 2)
    codes = torch.from_numpy(equivalent_codes(lying, SOLIDS["reversible"][1], ANY_ANGLE, "reversible"))
    assert torch.equal(nearest_codes(codes.expand(2, -1, -1), codes[:, AXIS]), codes)


@given(pitch=st.floats(1.7, 2.4), turn=st.floats(0, 6.3), roll=st.floats(-0.6, 0.6))
def test_the_normals_of_a_boxs_surface_vote_for_its_turn(pitch, turn, roll):
    rotation = rotation_about(2, roll) @ rotation_about(0, pitch) @ rotation_about(2, turn)
    size, camera = np.array([0.12, 0.08, 0.16]), crop_camera(0.13)
    depth_m = block_depth_m(camera, rotation, np.array([0, 0, 1.0]), size)
    points = torch.from_numpy(camera.backproject(depth_m)[::MAP_STRIDE, ::MAP_STRIDE]).float().reshape(1, -1, 3)
    normals, has_normal = map_normals(points, points[..., 2] > 0)
    assert ((normals * points).sum(dim=2)[has_normal] < 0).all()
    out = {"normal": normals, "mask": has_normal * 40.0 - 20, "faces_vote": torch.zeros(has_normal.shape)}
    (voted,) = voted_faces(out | {"fitted_axis": torch.tensor(rotation[None, :, 2]).float()}).numpy()
    assert voted @ encode(rotation, size, HALF_TURN)[FOUR_TIMES] / np.linalg.norm(voted) > np.cos(np.radians(4 * 3))


def test_shrinking_a_view_averages_without_shifting():
    ramp = np.tile(np.arange(240, dtype=np.float32), (240, 1))
    stripes = 50 * (-1) ** np.arange(240, dtype=np.float32)
    view = warp_color(ramp + stripes, np.array([[4, 0, 31.0], [0, 4, 20], [0, 0, 1]]), (32, 32), None)
    np.testing.assert_allclose(view[5], 31 + 4 * np.arange(32), atol=0.1)


def test_orthogonalising_evens_out_singular_values():
    torch.manual_seed(0)
    matrix = torch.randn(96, 24) * torch.logspace(0, -1, 24)
    values = torch.linalg.svdvals(orthogonalised(matrix).float())
    assert 0.5 < values.min() < values.max() < 1.3


@pytest.mark.parametrize("index", [0, 3, 6, 9])
def test_a_boxs_faces_correct_its_rotation_and_no_points_leave_it(index):
    frame = block_frame(index, rotation_about(0, 2.2) @ rotation_about(2, 0.3 + index / 9))
    guess = frame.rotation @ Rotation.from_rotvec(np.radians([4, -5, 4])).as_matrix()
    points = frame.camera.backproject(frame.sensor_depth)[frame.amodal_mask]  # with the hand's among them
    fitted = aligned_to_faces(guess, frame.translation + 0.005, frame.size * 1.05, points)
    assert rotation_error_deg(fitted[None], frame.rotation[None], np.array([HALF_TURN]))[0] < 1
    assert np.array_equal(aligned_to_faces(guess, frame.translation, frame.size, points[:0]), guess)
