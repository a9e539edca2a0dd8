"""The default model's geometry: its pose code, and that remixed examples keep exact labels."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, HALF_TURN, NO_SYMMETRY, QUARTER_TURN, symmetry_angles_rad
from hoc_pipeline.models.crop_net.crop_examples import NOT_A_CONTAINER, crop_example
from hoc_pipeline.models.crop_net.crops import MAP_STRIDE, crop_camera
from hoc_pipeline.models.crop_net.faces import flattened
from hoc_pipeline.models.crop_net.finder_examples import finder_example
from hoc_pipeline.models.crop_net.layers import SENSOR, backdrop_layer, canvas_of, cut_out, patch_of
from hoc_pipeline.models.crop_net.muon import orthogonalised
from hoc_pipeline.models.crop_net.pose_code import FOUR_TIMES, decode, encode, mirrored
from hoc_pipeline.models.crop_net.poser_losses import map_normals
from hoc_pipeline.models.crop_net.props import Props
from hoc_pipeline.models.crop_net.views import View, warp_color
from hoc_pipeline.models.crop_net.votes import voted_faces
from tests.evaluation.analytic_frames import block_depth_m, block_frame
from tests.models.block_frames import Blocks, blocks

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
    is_box, symmetry_deg, size = SHAPES[shape]
    code = encode(rotation, np.array(size), symmetry_deg)
    found, extents = decode(code, is_box)
    assert rotation_error_deg(found[None], rotation[None], np.array([symmetry_deg]))[0] < 0.01
    np.testing.assert_allclose(extents, size / np.linalg.norm(size), atol=1e-5)
    for angle in symmetry_angles_rad(symmetry_deg, 5):
        np.testing.assert_allclose(encode(rotation @ rotation_about(2, angle), size, symmetry_deg), code, atol=1e-5)


@given(rotation=rotations)
def test_a_box_decodes_with_x_along_its_wider_side(rotation):
    found, extents = decode(encode(rotation, np.array([0.05, 0.12, 0.2]), HALF_TURN), is_box=True)
    assert extents[0] > extents[1]
    assert abs(found[:, 0] @ rotation[:, 1]) == pytest.approx(1, abs=1e-5)


@given(rotation=rotations)
def test_a_mirrored_code_is_the_code_of_the_mirror_image(rotation):
    size, in_mirror = np.array([0.12, 0.08, 0.09]), np.diag([-1, 1, 1]) @ rotation @ np.diag([1, -1, 1])
    expected = encode(in_mirror, size, NO_SYMMETRY)
    np.testing.assert_allclose(mirrored(encode(rotation, size, NO_SYMMETRY)), expected, atol=1e-5)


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


@pytest.mark.parametrize("index", [0, 2])  # opaque, and glass
def test_a_cutout_on_its_own_backdrop_is_the_frame_again(index):
    frame = block_frame(index)
    cutout = cut_out(frame)
    view = View(cutout.layer.camera, np.eye(3))
    whole = replace(frame.backdrop, rgb=frame.rgb, depth_m=frame.sensor_depth)
    expected = canvas_of(backdrop_layer(whole), view, SENSOR, None)
    canvas = canvas_of(backdrop_layer(frame.backdrop), view, SENSOR, None)
    canvas.paste(patch_of(cutout.layer, view))
    assert np.abs(canvas.rgb.astype(int) - expected.rgb).mean() < 2
    assert np.mean(np.abs(canvas.depth_m - expected.depth_m) < 0.001) > 0.98


def test_stretched_and_mirrored_crops_keep_their_surface_on_the_labelled_box():
    props, rng = Props(Blocks([block_frame(index) for index in (0, 3, 6)]), 0, 2**30), np.random.default_rng(0)
    examples = [crop_example(props, rng) for _ in range(60)]
    boxes = [example for example in examples if example["category"] == 0]
    assert len(boxes) > 40
    assert any(example["category"] == NOT_A_CONTAINER and not example["surface_m"].any() for example in examples)
    assert any(not example["depth_m"].any() for example in boxes)
    proportions = []
    for example in boxes:
        tan_half, surface_m = float(example["tan_half"]), example["surface_m"]
        rays = crop_camera(tan_half).rays()[::MAP_STRIDE, ::MAP_STRIDE].reshape(-1, 3)
        translation = np.append(example["centre"] * tan_half, 1) * example["distance_m"]
        rotation, extents = decode(example["code"], is_box=True)
        diagonal_m = 2 * np.exp(example["span"]) * tan_half * example["distance_m"]
        points = ((rays * surface_m[:, None])[surface_m > 0] - translation) @ rotation
        from_surface_m = (np.abs(points) - extents * diagonal_m / 2).max(axis=1)
        assert np.abs(from_surface_m).mean() < 0.0012  # a source pixel is 3 mm wide
        proportions.append(extents[0] / extents[2])
    assert max(proportions) / min(proportions) > 1.5


def test_finder_patches_hold_none_one_or_several_and_leave_ignored_scenery_out():
    photos = [replace(frame, backdrop=replace(frame.backdrop, synthetic=False)) for frame in blocks(6).frames]
    props, rng = Props(Blocks(photos), 0, 2**30), np.random.default_rng(0)
    examples = [finder_example(props, rng) for _ in range(60)]
    assert {0, 1, 2} <= {int((example["heat"] == 1).sum()) for example in examples}
    assert any(not example["counts"].all() for example in examples)
    assert all(example["counts"][example["heat"] == 1].all() for example in examples)


def test_the_cache_keeps_to_its_bound_and_changes_no_example():
    frames = blocks(6)
    roomy, tight = Props(frames, 0, 2**30), Props(frames, 0, 300_000)
    for seed in range(12):
        one, other = (crop_example(props, np.random.default_rng(seed)) for props in (roomy, tight))
        assert all(np.array_equal(one[name], other[name]) for name in one)
    assert sum(cutout.layer.nbytes for cutout in tight._cutouts.values()) <= 300_000
    assert len(tight._cutouts) < len(roomy._cutouts)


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
    fitted = flattened(guess, frame.translation + 0.005, frame.size * 1.05, points)
    assert rotation_error_deg(fitted[None], frame.rotation[None], np.array([HALF_TURN]))[0] < 1
    assert np.array_equal(flattened(guess, frame.translation, frame.size, points[:0]), guess)
