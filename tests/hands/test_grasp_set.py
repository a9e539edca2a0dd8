import json
from dataclasses import fields

import numpy as np
import pytest
import trimesh

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import GRASP_NAMES
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE
from hoc_pipeline.hands.approaches import Planner
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.hands.preview import preview_grasps
from hoc_pipeline.hands.quality import depth_in_skin_m, faults
from hoc_pipeline.hands.solid import Solid
from hoc_pipeline.hands.store import load_grasps, save_grasps
from hoc_pipeline.objects.discovery import find_objects
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.intake import read_container
from hoc_pipeline.rendering.mesh_import import convert_with_blender


def assert_all_hold(container, found):
    """Judges the arrays that are handed on, at a turn that each is said to be free to take."""
    assert found.failed == {} and tuple(found.grasps) == GRASP_NAMES
    solid = Solid(*merged_triangles(container.parts))
    for name, grasp in found.grasps.items():
        assert faults(found.measures[name]) == []
        vertices = grasp.vertices @ rotation_about(2, {"none": 0, "half": np.pi, "any": 1.0}[grasp.free_turn]).T
        assert solid.distances(vertices)[solid.encloses(vertices)].max(initial=0) <= 0.002
        assert depth_in_skin_m(vertices, grasp.faces, solid) <= 0.002
        assert solid.distances(vertices).min() <= 0.002
        assert abs(grasp.forearm[2]) < 0.65 and grasp.forearm @ (grasp.joints[0] - grasp.vertices[-1]) > 0.2
        assert trimesh.Trimesh(grasp.vertices, grasp.faces, process=False).volume > 0
    for side in ("left", "right"):
        top, bottom = (found.grasps[f"{side}_{kind}"].joints[4::4, 2].mean() for kind in ("top", "bottom"))
        assert top > bottom


@pytest.mark.parametrize("name", ["gen_box_00", "gen_box_02", "gen_nonstem_02", "gen_stem_00", "gen_stem_01"])
def test_generated_containers_get_all_six_grasps(name):
    container = generate_container(name, name.split("_")[1], 0)
    assert_all_hold(container, fit_grasps(container, 0))


@pytest.mark.parametrize("name", ["ycb_h_cups", "kenney_glassWine"])
def test_real_meshes_get_all_six_grasps(shared_data, name):
    container = read_container(find_objects(shared_data / "inputs" / "objects")[name], 0, convert_with_blender)
    assert_all_hold(container, fit_grasps(container, 0))


def test_a_round_cup_turns_freely_and_its_hands_are_mirror_images(cup, cup_grasps):
    assert_all_hold(cup, cup_grasps)
    assert {grasp.free_turn for grasp in cup_grasps.grasps.values()} == {"any"}
    left, right = cup_grasps.grasps["left_natural"], cup_grasps.grasps["right_natural"]
    np.testing.assert_allclose(left.vertices, right.vertices * (1, -1, 1), atol=1e-7)
    # With the thumb up, a right hand's knuckles are on the right of the cup, as its owner sees it.
    assert right.joints[5, 2] > right.joints[17, 2]
    assert np.cross(right.forearm, right.joints[9])[2] < 0


def test_a_container_with_no_mirror_plane_gets_left_hands_of_its_own(container_of):
    skewed = trimesh.creation.box((0.12, 0.045, 0.16))
    skewed.vertices[:, 1] += 0.2 * skewed.vertices[:, 0]
    container = container_of(skewed)
    found = fit_grasps(container, 0)
    assert_all_hold(container, found)
    left, right = found.grasps["left_natural"], found.grasps["right_natural"]
    assert np.abs(np.abs(left.joints) - np.abs(right.joints)).max() > 0.003


def test_an_oval_cup_is_not_free_to_turn_whatever_its_stated_symmetry(container_of):
    oval = trimesh.creation.cylinder(0.03, 0.11)
    oval.vertices[:, 0] *= 1.25
    container = container_of(oval, "nonstem", ANY_ANGLE)
    found = fit_grasps(container, 0)
    assert_all_hold(container, found)
    assert {grasp.free_turn for grasp in found.grasps.values()} == {"half"}


def test_the_seed_chooses_between_end_and_side(container_of):
    def first_styles(container, kind):
        planner = Planner(Solid(*merged_triangles(container.parts)), container.category)
        return {planner.approaches(kind, np.random.default_rng(seed))[0].style for seed in range(12)}

    box = container_of(trimesh.creation.box((0.12, 0.05, 0.18)))
    assert first_styles(box, "top") == first_styles(box, "bottom") == {"end", "side"}
    assert first_styles(generate_container("gen_stem_00", "stem", 0), "bottom") == {"end", "pinch"}


def test_a_thin_stem_is_pinched():
    glass = generate_container("gen_stem_04", "stem", 0)
    found = next(found for seed in range(8) if "pinch" in (found := fit_grasps(glass, seed)).styles.values())
    assert_all_hold(glass, found)
    for name in (name for name, style in found.styles.items() if style == "pinch"):
        assert np.linalg.norm(found.grasps[name].joints[[4, 8], :2], axis=1).max() < 0.025


def test_a_crate_too_wide_to_span_is_listed_with_the_reason(container_of, tmp_path):
    crate = container_of(trimesh.creation.box((0.2, 0.16, 0.1)))
    found = fit_grasps(crate, 0)
    assert found.grasps == {} and tuple(found.failed) == GRASP_NAMES
    assert "no hand can span" in found.failed["left_top"]
    save_grasps(found, tmp_path)
    assert load_grasps(tmp_path).failed == found.failed
    assert preview_grasps(crate, found, 32).shape == (32, 192, 3)


def test_fits_that_fail_are_never_kept(container_of, cup_grasps):
    crumb = trimesh.creation.box((0.002, 0.002, 0.002))  # too small for three fingertips to reach at once
    other = cup_grasps.grasps["right_top"]
    meshes = dict.fromkeys(set(GRASP_NAMES) - {"right_top"}, (other.vertices, other.faces))
    found = fit_grasps(container_of(crumb), 0, meshes)
    assert "right_top" not in found.grasps
    assert "fits passed; in the best" in found.failed["right_top"]


def test_a_users_mesh_is_always_used_and_measured_for_penetration_only(cup, cup_grasps):
    original = cup_grasps.grasps["right_natural"]
    pushed_in = original.vertices + np.float32([0, 0.005, 0])
    found = fit_grasps(cup, 0, {"right_natural": (pushed_in, original.faces[:, ::-1])})
    grasp, measures = found.grasps["right_natural"], found.measures["right_natural"]
    np.testing.assert_array_equal(grasp.vertices, pushed_in)
    assert 3.5 < measures.penetration_mm < 7 and measures.thumb_gap_mm is None
    assert grasp.forearm @ original.forearm > 0.99 and np.isnan(grasp.joints).all()
    assert np.linalg.norm(pushed_in[:, None] - grasp.envelope, axis=-1).min(axis=1).max() < 0.02
    assert found.grasps["left_natural"].arm is not None
    np.testing.assert_array_equal(found.grasps["left_top"].vertices, cup_grasps.grasps["left_top"].vertices)


def test_stored_grasps_come_back_whole_and_are_the_same_bytes_every_run(cup, cup_grasps, tmp_path):
    for name, found in (("a", cup_grasps), ("b", fit_grasps(cup, 0))):
        (tmp_path / name).mkdir()
        save_grasps(found, tmp_path / name)
    for path in (tmp_path / "a").iterdir():
        assert path.read_bytes() == (tmp_path / "b" / path.name).read_bytes()
    loaded = load_grasps(tmp_path / "a")
    assert (loaded.measures, loaded.styles) == (cup_grasps.measures, cup_grasps.styles)
    for name, grasp in cup_grasps.grasps.items():
        for field in fields(Grasp):
            np.testing.assert_array_equal(getattr(loaded.grasps[name], field.name), getattr(grasp, field.name))
    assert preview_grasps(cup, loaded, 48).std() > 10

    table = tmp_path / "a" / "grasps.json"
    table.write_text(json.dumps(json.loads(table.read_text()) | {"format": 99}))
    with pytest.raises(HocError, match="format version 99"):
        load_grasps(tmp_path / "a")
