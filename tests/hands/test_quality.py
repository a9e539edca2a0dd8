"""Each part of the pass test, made to fail by spoiling a good grasp in one way."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.pose import frame_with_z, normalized, pose_matrix, transform_points
from hoc_pipeline.hands.distance_field import DistanceField
from hoc_pipeline.hands.fitting import fit
from hoc_pipeline.hands.grasp import Measures
from hoc_pipeline.hands.planner import Planner
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.hands.quality import faults, fingers_cross, measure, resists_forces, sleeve_touches
from hoc_pipeline.hands.rig import bone_poses, load_arms
from hoc_pipeline.hands.skeleton import BONES, DIGIT_BONES, FINGERS, HINGES, MOVED_BY, angles_from_degrees
from hoc_pipeline.hands.solid import Solid

SIZE = np.array([0.12, 0.05, 0.18])


def solid_of(mesh):
    return Solid(np.float32(mesh.vertices), np.int32(mesh.faces))


def at_rest(**degrees):
    return PosedArm(3, bone_poses(load_arms()[3], np.eye(4), angles_from_degrees(degrees)))


def bent(posed, hinge, degrees):
    """The same arm with one hinge turned further."""
    index = BONES[hinge]
    axis = posed.poses[index, :3, :3] @ posed.arm.axes[index]
    pivot = transform_points(posed.poses[index], posed.arm.pivots[index, None])[0]
    turn = Rotation.from_rotvec(axis * np.radians(degrees)).as_matrix()
    moved = MOVED_BY[:, index, None, None] > 0
    return replace(posed, poses=np.where(moved, pose_matrix(turn, pivot - turn @ pivot) @ posed.poses, posed.poses))


@pytest.fixture(scope="module")
def box():
    return solid_of(trimesh.creation.box(SIZE))


@pytest.fixture(scope="module")
def held(box):
    approach = Planner(box, "box").approaches("natural", np.random.default_rng(0))[0]
    return fit(3, approach, DistanceField(box), np.zeros(len(HINGES)))


def test_a_fitted_grasp_passes(held, box):
    assert faults(measure(held, box)) == []


def test_skin_in_the_container_is_measured_to_its_true_depth(held):
    size = SIZE + np.array([0, 0.008, 0])
    true_depth_mm = 1000 * (size / 2 - np.abs(held.vertices)).min(axis=1).max()
    measures = measure(held, solid_of(trimesh.creation.box(size)))
    assert true_depth_mm > 4
    assert true_depth_mm - 0.01 < measures.penetration_mm < true_depth_mm + 1
    assert "overlap" in faults(measures)[0]


def test_a_needle_between_the_skins_vertices_is_found():
    posed = at_rest()
    mesh = trimesh.Trimesh(posed.vertices, posed.faces, process=False)
    face = mesh.area_faces.argmax()
    needle = trimesh.creation.box((0.0005, 0.0005, 0.01))
    needle.apply_transform(pose_matrix(frame_with_z(mesh.face_normals[face]), mesh.triangles_center[face]))
    assert not solid_of(needle).encloses(posed.vertices).any()
    assert measure(posed, solid_of(needle)).penetration_mm == pytest.approx(5, abs=0.3)


def test_a_finger_in_the_hollow_counts_though_it_touches_no_wall():
    posed = at_rest()
    tube = trimesh.creation.annulus(0.2, 0.202, 0.2)
    tube.apply_translation(posed.vertices.mean(axis=0) - (0, 0.11, 0))
    assert measure(posed, solid_of(tube)).penetration_mm > 50


def test_a_lifted_thumb_fails(held, box):
    measures = measure(bent(held, "thumb_open", 20), box)
    assert measures.thumb_gap_mm > 2 and measures.fingers_touching == 4
    assert any("thumb is" in fault for fault in faults(measures))
    assert not measures.resists_forces


def test_one_finger_is_too_few(held, box):
    for finger in FINGERS[1:]:
        held = bent(held, f"{finger}_base", -25)
    measures = measure(held, box)
    assert measures.fingers_touching == 1
    assert "fewer than 2 fingers touch" in faults(measures)


def test_pressing_from_one_side_neither_opposes_nor_holds():
    posed = at_rest()
    bone_of_vertex = posed.arm.weights.argmax(axis=1)
    studs = []
    for bone in DIGIT_BONES[:3, 2]:
        tip = posed.vertices[bone_of_vertex == bone]
        studs.append(trimesh.creation.box((0.012, 0.012, 0.004)))
        studs[-1].apply_translation(tip[tip[:, 2].argmin()] - (0, 0, 0.002))
    measures = measure(posed, solid_of(trimesh.util.concatenate(studs)))
    assert measures.opposition_deg < 30
    assert faults(measures) == ["the thumb does not oppose the fingers", "the container would slip"]


@pytest.mark.parametrize(("taper_deg", "holds"), [(0, True), (25, True), (35, False)])
def test_a_cone_squirts_out_once_its_taper_passes_the_friction_angle(taper_deg, holds):
    turns = np.radians([0, 120, 240])
    outwards = np.stack([np.cos(turns), np.sin(turns), np.zeros(3)], axis=1)
    pushes = normalized(np.array([0, 0, np.tan(np.radians(taper_deg))]) - outwards)
    assert resists_forces(0.03 * outwards, pushes) == holds  # atan(0.6) is 31 degrees


def test_two_points_cannot_stop_a_swing_about_the_line_between_them():
    pushes = np.array([[0, -1.0, 0], [0, 1, 0]])
    assert resists_forces(-0.02 * pushes, pushes)
    assert not resists_forces(-0.02 * pushes + (0.05, 0, 0), pushes)


def test_crossed_and_sunken_fingers_fail():
    assert not fingers_cross(at_rest())
    assert fingers_cross(
        at_rest(index_spread=-35, index_base=-45, middle_spread=20)
    )  # over its neighbour, without touching it
    assert fingers_cross(at_rest(index_spread=-20, middle_spread=12))  # into its neighbour


@pytest.mark.parametrize(
    "change",
    [
        {"penetration_mm": 2.01},
        {"thumb_gap_mm": 2.01},
        {"fingers_touching": 1},
        {"opposition_deg": 119.9},
        {"resists_forces": False},
        {"fingers_cross": True},
    ],
)
def test_each_limit_is_inclusive_and_enough_to_fail(change):
    marginal = Measures(2.0, 2.0, 2, 120.0, True, False)
    assert faults(marginal) == []
    assert len(faults(replace(marginal, **change))) == 1


def test_a_container_just_clear_of_the_bare_forearm_is_in_the_sleeves_way():
    posed = at_rest()
    skin_m = np.interp(0.12, posed.arm.forearm_stations, posed.arm.forearm_radii[:, 0])
    for gap_m, touches in ((0.008, True), (0.04, False)):
        bead = trimesh.creation.icosphere(1, 0.002)
        bead.apply_translation(transform_points(posed.object_from_forearm, np.array([[skin_m + gap_m, 0, 0.12]]))[0])
        assert measure(posed, solid_of(bead)).penetration_mm == 0
        assert sleeve_touches(posed, solid_of(bead)) == touches
