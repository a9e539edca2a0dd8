from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import invert_pose, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import welded_ids
from hoc_pipeline.hands.rig import load_arms
from hoc_pipeline.hands.sleeves import MAX_EASE_M
from hoc_pipeline.people.builds import builds_for
from hoc_pipeline.people.figure import draw_looks, dress_person
from hoc_pipeline.people.holding import RIGID_M, grasp_from_wrist
from hoc_pipeline.people.outfits import LONG_SLEEVE
from hoc_pipeline.people.skeleton import BONES, SIDES, angles_of
from tests.people.posing import grasp_by, holder

EVERY_ARM = pytest.mark.parametrize(("arm", "side"), [(arm, side) for arm in range(len(load_arms())) for side in SIDES])


def seed_with(arm, wanted):
    builds = builds_for(arm)
    return next(
        seed for seed in range(arm, 999) if wanted(draw_looks(builds[seed % len(builds)], seed, False).top.sleeve)
    )


def in_wrist_frame(person, side, parts):
    vertices, faces = merged_triangles(parts)
    return transform_points(invert_pose(person.bones[BONES[f"{side}_hand"]]), vertices), faces


def hits_round_the_arm(vertices, faces, stations_m):
    """Rays in towards the forearm's axis: (S, A) radii at which they hit, and whether each hit a face's outside."""
    turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    spokes = np.c_[np.cos(turns), np.sin(turns), 0 * turns]
    hits = Triangles(vertices, faces).cast(stations_m[:, None, None] * (0, 0, 1) + 0.09 * spokes, -spokes)
    return 0.09 - hits["t_hit"], (hits["primitive_normals"] * spokes).sum(axis=-1) > 0


@EVERY_ARM
def test_a_bare_arm_is_the_grasp_and_runs_into_the_body_with_no_gap_step_or_dome(arm, side):
    grasp = grasp_by(arm, side)
    person, hold = holder(grasp, seed_with(arm, lambda sleeve: sleeve < 0.5), (-1.4, 1.4)[arm % 2])
    figure, elbow_m = dress_person(person, [hold]), load_arms()[arm].forearm_stations[-1]
    measured = transform_points(invert_pose(grasp_from_wrist(grasp)), grasp.vertices)
    drawn = in_wrist_frame(person, side, figure.holding)[0]
    assert KDTree(drawn).query(measured[measured[:, 2] < RIGID_M - 0.005])[0].max() < 1e-6

    vertices, faces = in_wrist_frame(person, side, figure.holding + figure.body)
    near = (np.linalg.norm(vertices[:, :2], axis=1) < 0.08) & (np.abs(vertices[:, 2] - 0.1) < elbow_m - 0.06)
    edges = np.sort(welded_ids(vertices)[faces[:, [(0, 1), (1, 2), (2, 0)]]], axis=2).reshape(-1, 2)
    unique, counts = np.unique(edges, axis=0, return_counts=True)
    assert (counts[np.isin(unique, welded_ids(vertices)[near]).all(axis=1)] == 2).all()
    radii_m, outside = hits_round_the_arm(vertices, faces, np.arange(0.02, elbow_m, 0.003))
    assert outside.all() and radii_m.min() > 0.008
    assert np.abs(np.diff(radii_m, axis=0)).max() < 0.003


@EVERY_ARM
def test_the_holding_parts_end_at_the_elbow_and_a_cuff_keeps_to_the_grasps_envelope(arm, side):
    grasp = grasp_by(arm, side)
    person, hold = holder(grasp, seed_with(arm, lambda sleeve: sleeve == LONG_SLEEVE))
    figure = dress_person(person, [hold])
    vertices, faces = in_wrist_frame(person, side, figure.holding)
    elbow_m = np.linalg.norm(np.diff(person.bones[[BONES[f"{side}_forearm"], BONES[f"{side}_hand"]], :3, 3], axis=0))
    assert abs(vertices[:, 2].max() - elbow_m) < 0.04
    assert np.linalg.norm(in_wrist_frame(person, side, figure.body)[0], axis=1).min() > 0.7 * elbow_m
    stations_m = np.arange(0.03, 0.085, 0.005)
    bare = transform_points(invert_pose(grasp_from_wrist(grasp)), grasp.vertices)
    ease_m = hits_round_the_arm(vertices, faces, stations_m)[0] - hits_round_the_arm(bare, grasp.faces, stations_m)[0]
    assert ease_m[-1].min() > 0.001 and ease_m.max() < MAX_EASE_M


def test_a_grasp_by_another_arm_is_refused():
    person, (_, pose) = holder(grasp_by(0, "right"), 0)
    with pytest.raises(ValueError, match="is by arm 5"):
        dress_person(person, [(grasp_by(5, "right"), pose)])


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("kept_m", [0.025, 0.1, 1])
def test_a_users_mesh_gets_a_wrist_and_a_cuff_that_closes_on_it(side, kept_m):
    fitted = grasp_by(4, side)
    truth = grasp_from_wrist(fitted)
    faces = fitted.faces[(transform_points(invert_pose(truth), fitted.vertices)[fitted.faces, 2] < kept_m).all(axis=1)]
    own = replace(fitted, faces=faces, arm=None, grasp_from_forearm=None)
    error = invert_pose(truth) @ grasp_from_wrist(own)
    assert np.linalg.norm(error[:3, 3]) < 0.035 and abs(angles_of(error[:3, :3])[2]) < 0.4

    person, hold = holder(own, 0)  # a large hand on the slightest body
    figure = dress_person(person, [hold])
    vertices, drawn_faces = in_wrist_frame(person, side, figure.holding)
    radii_m, outside = hits_round_the_arm(vertices, drawn_faces, np.arange(0, 0.15, 0.002))
    assert outside.all() and radii_m.min() > 0.008
    fingers = fitted.vertices[np.linalg.norm(fitted.vertices, axis=1) < 0.07]
    assert KDTree(merged_triangles(figure.holding)[0]).query(transform_points(hold[1], fingers))[0].max() < 1e-6


def test_even_a_box_can_be_a_hand():
    box = trimesh.creation.box((0.3, 0.06, 0.04)).apply_translation((0.2, 0, 0))
    mesh = {"vertices": box.vertices.astype(np.float32), "faces": box.faces, "forearm": np.array([-1.0, 0, 0])}
    own = replace(grasp_by(0, "left"), **mesh, arm=None, grasp_from_forearm=None)
    np.testing.assert_allclose(np.linalg.det(grasp_from_wrist(own)), 1)
    person, hold = holder(own, 3)
    assert hits_round_the_arm(
        *in_wrist_frame(person, "left", dress_person(person, [hold]).holding), np.arange(-0.05, 0.15, 0.005)
    )[1].all()
