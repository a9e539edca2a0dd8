import json
from dataclasses import fields, replace

import numpy as np
import pytest
import trimesh

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import GRASP_NAMES
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.hands.outline import form_of
from hoc_pipeline.hands.planner import Planner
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
    for name, grasp in found.grasps.items():
        over_rim = found.styles[name] in ("rim", "cradle")
        solid = Solid(*merged_triangles(container.parts + container.dry_filling), filled=not over_rim)
        assert faults(found.measures[name]) == []
        vertices = grasp.vertices @ rotation_about(2, {"none": 0, "half": np.pi, "any": 1.0}[grasp.free_turn]).T
        assert solid.distances(vertices)[solid.encloses(vertices)].max(initial=0) <= 0.002
        assert depth_in_skin_m(vertices, grasp.faces, solid) <= 0.002
        assert solid.distances(vertices).min() <= 0.002
        assert abs(grasp.forearm[2]) < 0.65 and grasp.forearm @ (grasp.joints[0] - grasp.vertices[-1]) > 0.2
        assert trimesh.Trimesh(grasp.vertices, grasp.faces, process=False).volume > 0
    for side in ("left", "right"):
        top, bottom = (found.grasps[f"{side}_{kind}"].joints[1:, 2].mean() for kind in ("top", "bottom"))
        assert top > bottom


@pytest.mark.parametrize("name", ["gen_box_02", "gen_nonstem_13", "gen_stem_01", "gen_bottle_03", "gen_bottle_04"])
def test_generated_containers_get_all_six_grasps(name):
    container = generate_container(name, name.split("_")[1], 0)
    assert_all_hold(container, fit_grasps(container, 0))


def test_a_mug_is_held_with_a_finger_through_its_handle():
    mug = generate_container("gen_nonstem_07", "nonstem", 0)
    found = fit_grasps(mug, 0)
    assert_all_hold(mug, found)
    handle = mug.parts[-1].vertices
    for name in ("left_natural", "right_natural"):
        index = found.grasps[name].joints[5:9]
        assert found.styles[name] == "handle" and index[0, 1] * index[-1, 1] < 0
        order = np.argsort(index[:, 1])
        x, z = (np.interp(0, index[order, 1], index[order, axis]) for axis in (0, 2))
        assert x < handle[np.abs(handle[:, 2] - z) < 0.004, 0].max() and handle[:, 2].min() < z < handle[:, 2].max()


def test_a_bowl_is_held_by_its_rim_and_no_finger_is_in_its_pasta():
    bowl = generate_container("gen_bowl_08", "bowl", 0)
    found = fit_grasps(bowl, 0)
    assert_all_hold(bowl, found)
    assert bowl.filling == "pasta" and set(found.styles.values()) == {"rim", "cradle"}


def test_a_flat_box_is_held_across_its_thickness(container_of):
    box = container_of(trimesh.creation.box((0.22, 0.16, 0.035)))
    found = fit_grasps(box, 0)
    assert_all_hold(box, found)
    for grasp in found.grasps.values():
        assert grasp.joints[4, 2] * grasp.joints[12, 2] < 0


def test_a_box_is_held_across_each_side_that_a_hand_can_span():
    def spanned_axes(size):
        mesh = trimesh.creation.box(size)
        planner = Planner(Solid(np.float32(mesh.vertices), mesh.faces), "box")
        firsts = (planner.approaches("natural", np.random.default_rng(seed))[0] for seed in range(60))
        return {int(np.abs(approach.closing).argmax()) for approach in firsts}

    assert spanned_axes((0.09, 0.06, 0.08)) == {0, 1, 2} and spanned_axes((0.16, 0.06, 0.2)) == {1}


@pytest.mark.parametrize(
    ("name", "form"),
    [("box_02", "box"), ("nonstem_02", "cup"), ("stem_00", "stemmed"), ("bottle_01", "bottle"), ("bowl_00", "bowl")],
)
def test_in_a_users_category_the_shape_says_how_it_is_held(name, form):
    container = replace(generate_container(f"gen_{name}", name.split("_")[0], 0), category="mine")
    assert form_of(container, Solid(*merged_triangles(container.parts))) == form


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
        planner = Planner(solid := Solid(*merged_triangles(container.parts)), form_of(container, solid))
        return {planner.approaches(kind, np.random.default_rng(seed))[0].style for seed in range(12)}

    box = container_of(trimesh.creation.box((0.12, 0.05, 0.18)))
    assert first_styles(box, "top") == first_styles(box, "bottom") == {"end", "side"}
    assert first_styles(generate_container("gen_stem_00", "stem", 0), "bottom") == {"end", "pinch"}


def test_a_thin_stem_is_pinched():
    glass = generate_container("gen_stem_04", "stem", 0)
    found = next(found for seed in range(8) if "pinch" in (found := fit_grasps(glass, seed)).styles.values())
    assert_all_hold(glass, found)
    for name in (name for name, style in found.styles.items() if style == "pinch"):
        outer_bones = found.grasps[name].joints[[[3, 4], [7, 8]], :2].mean(axis=1)
        assert np.linalg.norm(outer_bones, axis=1).max() < 0.02


def test_a_crate_too_wide_to_span_is_listed_with_the_reason(container_of, tmp_path):
    crate = container_of(trimesh.creation.box((0.2, 0.16, 0.15)))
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
