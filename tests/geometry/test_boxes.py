import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.boxes import (
    Boxes,
    iou,
    iou_ceiling,
    rotation_error_deg,
    solid_rotation_error_deg,
    symmetric_iou,
)
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import SOLIDS, SYMMETRIES, equivalent_turns, symmetry_angles_rad, turned_sizes

seeds = st.integers(0, 2**32)


def random_boxes(rng, count):
    rotations = Rotation.random(count, rng).as_matrix()
    return Boxes(rotations, rng.normal((0, 0, 1), 0.03, (count, 3)), rng.uniform(0.02, 0.25, (count, 3)))


def near(boxes, rng, spread):
    turns = Rotation.from_rotvec(rng.normal(0, spread, (len(boxes), 3))).as_matrix()
    moves, scales = rng.normal(0, spread / 10, boxes.size.shape), np.exp(rng.normal(0, spread, boxes.size.shape))
    return Boxes(boxes.rotation @ turns, boxes.translation + moves, boxes.size * scales)


def qhull_iou(a, b):
    """Of the first pair: twelve half-spaces, handed to Qhull."""
    normals = np.concatenate([sign * box.rotation[0].T for box in (a, b) for sign in (1, -1)])
    limits = np.concatenate(
        [s * box.translation[0] @ box.rotation[0] + box.size[0] / 2 for box in (a, b) for s in (1, -1)]
    )
    *inside, radius = linprog([0, 0, 0, -1], np.column_stack([normals, np.ones(12)]), limits, bounds=(None, None)).x
    if radius < 1e-7:
        return 0.0
    shared = ConvexHull(
        HalfspaceIntersection(np.column_stack([normals, -limits]), np.array(inside)).intersections
    ).volume
    return shared / (a.size.prod() + b.size.prod() - shared)


@given(seeds, st.sampled_from([1e-4, 1e-2, 0.2, 1.0]))
def test_iou_agrees_with_qhull(seed, spread):
    rng = np.random.default_rng(seed)
    a = random_boxes(rng, 1)
    b = near(a, rng, spread)
    assert iou(a, b)[0] == pytest.approx(qhull_iou(a, b), abs=2e-6)


@pytest.mark.parametrize("common_turn", [np.eye(3), Rotation.from_rotvec([0.3, -1.1, 0.7]).as_matrix()])
def test_iou_is_exact_where_faces_edges_and_corners_coincide(common_turn):
    """Boxes on a grid, at each of the 24 turns that keep them on it."""
    rng = np.random.default_rng(0)
    turns = Rotation.create_group("O").as_matrix().round()[rng.integers(24, size=3000)]
    size_a, size_b = rng.integers(1, 4, (2, 3000, 3)) / 10
    shift = rng.integers(-3, 4, (3000, 3)) / 20
    spans_b = np.einsum("nij,nj->ni", np.abs(turns), size_b)
    sides = np.minimum(size_a / 2, shift + spans_b / 2) - np.maximum(-size_a / 2, shift - spans_b / 2)
    shared = sides.clip(0).prod(axis=1)
    a = Boxes(np.broadcast_to(common_turn, turns.shape), np.ones((3000, 3)), size_a)
    b = Boxes(common_turn @ turns, shift @ common_turn.T + 1, size_b)
    np.testing.assert_allclose(iou(a, b), shared / (size_a.prod(axis=1) + size_b.prod(axis=1) - shared), atol=1e-6)


@given(seeds)
def test_iou_is_symmetric_has_no_unit_and_is_one_for_a_box_itself(seed):
    rng = np.random.default_rng(seed)
    a, b = random_boxes(rng, 20), random_boxes(rng, 20)
    in_mm = [Boxes(box.rotation, box.translation * 1000, box.size * 1000) for box in (a, b)]
    np.testing.assert_allclose(iou(a, b), iou(b, a), atol=2e-6)
    np.testing.assert_allclose(iou(a, b), iou(*in_mm), atol=2e-6)
    assert (iou(a, a) == 1).all()


def test_a_cube_turned_45_degrees_shares_an_octagon():
    cube = Boxes(np.eye(3)[None], np.zeros((1, 3)), np.ones((1, 3)))
    assert iou(cube, cube.turned(np.pi / 4))[0] == pytest.approx(np.sqrt(0.5), abs=1e-6)


@pytest.mark.parametrize("spread", [0.03, 0.3])
def test_the_search_over_any_angle_finds_what_trying_every_degree_does(spread):
    rng = np.random.default_rng(1)
    true = random_boxes(rng, 100)
    true.size[:70, 1] = true.size[:70, 0]
    predicted = near(true, rng, spread).turned(rng.uniform(0, 7, 100))
    tried = np.max([iou(predicted, true.turned(turn)) for turn in np.radians(np.arange(180))], axis=0)
    np.testing.assert_allclose(symmetric_iou(predicted, true, np.zeros(100, int)), tried, atol=0.005)


@pytest.mark.parametrize("symmetry_deg", SYMMETRIES)
@pytest.mark.parametrize("turn_deg", [37, 90, 180])
def test_only_the_objects_own_symmetry_is_forgiven(symmetry_deg, turn_deg):
    true = Boxes(rotation_about(0, 1.0)[None], np.ones((1, 3)), np.array([[0.1, 0.095, 0.2]]))
    predicted, symmetry = true.turned(np.radians(turn_deg)), np.array([symmetry_deg])
    same = symmetry_deg == 0 or turn_deg % symmetry_deg == 0
    assert (rotation_error_deg(predicted.rotation, true.rotation, symmetry)[0] < 1e-9) == same
    assert (symmetric_iou(predicted, true, symmetry)[0] == 1) == (same or turn_deg == 180)


@given(seeds, st.sampled_from(SYMMETRIES))
def test_rotation_error_is_the_least_angle_over_the_symmetry(seed, symmetry_deg):
    predicted, true = Rotation.random(2, np.random.default_rng(seed)).as_matrix()
    if symmetry_deg:
        equivalents = true @ rotation_about(2, symmetry_angles_rad(symmetry_deg, 1))
        expected = Rotation.from_matrix(predicted.T @ equivalents).magnitude().min()
    else:
        expected = np.arccos(predicted[:, 2] @ true[:, 2])
    found = rotation_error_deg(predicted[None], true[None], np.array([symmetry_deg]))
    assert found[0] == pytest.approx(np.degrees(expected), abs=1e-5)


@pytest.mark.parametrize("spread", [0, 1e-5, 0.05, 0.3, 2])
def test_no_iou_is_above_its_ceiling(spread):
    rng = np.random.default_rng(2)
    true, symmetry_deg = random_boxes(rng, 600), rng.choice(SYMMETRIES, 600)
    predicted = near(true, rng, spread)
    predicted.rotation[:100], predicted.size[:200] = true.rotation[:100], true.size[:200]
    predicted = predicted.turned(rng.integers(4, size=600) * np.pi / 2)
    assert (symmetric_iou(predicted, true, symmetry_deg) <= iou_ceiling(predicted, true, symmetry_deg)).all()


@given(seeds, st.sampled_from(SYMMETRIES), st.sampled_from(SOLIDS))
def test_poses_that_give_the_same_solid_have_the_same_error(seed, symmetry_deg, solid):
    rng = np.random.default_rng(seed)
    turns = equivalent_turns(symmetry_deg, solid, 7)
    true = random_boxes(rng, 1)[np.zeros(len(turns), int)]
    same = Boxes(true.rotation @ turns, true.translation, turned_sizes(true.size[0], solid, turns))
    tilt = Rotation.from_rotvec(true.rotation[0, :, 0] * np.radians(20)).as_matrix()
    labels = np.full(len(turns), symmetry_deg), np.full(len(turns), solid)
    np.testing.assert_allclose(solid_rotation_error_deg(same, true, *labels), 0, atol=1e-5)
    tilted = Boxes(tilt @ same.rotation, same.translation, same.size)
    np.testing.assert_allclose(solid_rotation_error_deg(tilted, true, *labels), 20)
