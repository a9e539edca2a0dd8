"""How a user's mesh is stood, sized and mended."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about, transform_points
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.objects.intake import read_grasp_mesh
from hoc_pipeline.objects.shape import Shape
from hoc_pipeline.objects.store import load_container, save_container
from hoc_pipeline.objects.upright import axis_name, find_orientation
from hoc_pipeline.rendering.mesh_import import convert_with_blender
from hoc_pipeline.storage.files import read_json

MAX_GRIP_M = 0.09
FIRST_RELEASE = Path(__file__).parent / "first_release"  # what it stored for the `box` fixture, as box/a.stl
ONE_DEGREE = np.cos(np.radians(1))
MUG, CARTON, WINE_GLASS = "gen_nonstem_02", "gen_box_02", "gen_stem_00"
TETRAHEDRON = trimesh.convex.convex_hull(np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) * 0.04)
# Closed profiles, in metres.
BOTTLE = [(0, 0), (0.035, 0), (0.035, 0.14), (0.013, 0.19), (0.013, 0.22), (0, 0.22)]
JAR = [
    (0, 0),
    (0.038, 0),
    (0.04, 0.005),
    (0.04, 0.08),
    (0.035, 0.088),
    (0.035, 0.094),
    (0.04, 0.094),
    (0.04, 0.11),
    (0, 0.11),
]
BOWL = [(0, 0), (0.04, 0), (0.08, 0.06), (0.076, 0.06), (0.038, 0.005), (0, 0.005)]


def revolved(profile, sections=32):
    return trimesh.creation.revolve(np.array(profile, float), sections=sections)


def as_trimesh(container):
    return trimesh.Trimesh(*merged_triangles(container.parts))


@settings(max_examples=10)
@given(
    st.sampled_from([MUG, CARTON, WINE_GLASS, "gen_nonstem_01", "gen_bottle_00", "gen_bowl_00", "gen_stem_01"]),
    st.integers(0),
)
def test_a_randomly_turned_container_is_stood_up_again(generated_mesh, name, seed):
    turn = Rotation.random(rng=np.random.default_rng(seed)).as_matrix()
    mesh = generated_mesh(name, turn)
    stance = find_orientation(
        Shape(np.array(mesh.vertices), np.array(mesh.faces)), BUILT_IN[name.split("_")[1]].form, None, None
    )
    net = stance.rotation @ turn
    assert np.linalg.det(net) == pytest.approx(1) and net[2, 2] > ONE_DEGREE
    assert (stance.symmetry_deg == 360) == (name == MUG)
    if name == MUG:
        assert net[0, 0] > np.cos(np.radians(3))


def test_a_tall_cup_holds_water_one_way_up_only(generated_mesh):
    mesh = generated_mesh("gen_nonstem_06")
    shape, up = Shape(np.array(mesh.vertices), np.array(mesh.faces)), np.array([0, 0, 1.0])
    assert shape.capacity(up) == pytest.approx(1 - mesh.volume / mesh.convex_hull.volume, abs=0.15)
    assert shape.capacity(-up) < 0.05


def test_a_box_that_lies_flat_and_askew_is_stood_on_end(inputs, box):
    box.apply_transform(pose_matrix(rotation_about(2, 0.5) @ rotation_about(0, np.pi / 2), (3, 1, 0.02)))
    inputs.add("box/a.stl", box)
    container = inputs.read()
    assert container.size == pytest.approx((0.1, 0.04, 0.2), abs=1e-5)
    assert container.symmetry_deg == 180 and "stood on end" in " ".join(container.notes)
    corners = transform_points(container.source_to_canonical, box.vertices)
    assert np.abs(corners) == pytest.approx(np.tile(container.size / 2, (8, 1)), abs=1e-5)


def test_a_wide_box_stays_as_its_file_stands_it(inputs):
    inputs.add("box/a.glb", trimesh.creation.box((0.05, 0.12, 0.2)))
    assert inputs.read().size == pytest.approx((0.2, 0.05, 0.12), abs=1e-6)


@pytest.mark.parametrize(("category", "mesh"), [("box", trimesh.creation.icosphere(2, 0.05)), ("lump", TETRAHEDRON)])
def test_an_ambiguous_shape_asks_for_up_and_then_obeys(inputs, category, mesh):
    inputs.add(f"{category}/a.stl", mesh)
    with pytest.raises(HocError, match=r"a\.stl: cannot tell which way is up.*`up: \+y`.*a/object\.yaml"):
        inputs.read()
    inputs.add(f"{category}/a/object.yaml", "up: -z")
    assert axis_name(inputs.read().source_to_canonical[2, :3]) == "-z"


@pytest.mark.parametrize(
    ("path", "profile"),
    [
        *((f"{category}/a.stl", BOTTLE) for category in ("bottle", "nonstem", "flask")),
        *((f"{category}/a.stl", JAR) for category in ("jar", "nonstem")),
        *((f"{category}/a.stl", BOWL) for category in ("bowl", "nonstem", "dish")),
    ],
)
def test_bottles_jars_and_bowls_stand_up_at_their_real_size_in_any_category(inputs, path, profile):
    mesh = revolved(profile)
    size, turn = mesh.extents.copy(), rotation_about(0, 2.0) @ rotation_about(1, 0.4)
    inputs.add(path, mesh.apply_transform(pose_matrix(turn, (0.5, 0.5, 0.5))))
    container = inputs.read()
    assert (container.source_to_canonical[:3, :3] @ turn)[2, 2] == pytest.approx(1, abs=1e-3)
    assert container.size == pytest.approx(size, abs=1e-3)
    assert (container.symmetry_deg, container.solid) == (0, "upright")


def test_a_bottle_among_cups_stays_as_its_file_stands_it(inputs):
    inputs.add("nonstem/a.stl", revolved(BOTTLE))
    assert inputs.read().source_to_canonical[2, 2] == pytest.approx(1)


@pytest.mark.parametrize(
    ("category", "name", "solid"),
    [
        *(("box", "gen_box_00", "cuboid"), ("tin", "gen_box_06", "cuboid"), ("box", CARTON, "upright")),
        *(("nonstem", "gen_nonstem_03", "reversible"), ("tin", "gen_nonstem_13", "reversible")),
        *(("nonstem", "gen_nonstem_06", "upright"), ("nonstem", "gen_nonstem_18", "upright")),
    ],
)
def test_a_plain_box_or_a_can_has_no_top_and_is_stored_without_saying_so(
    inputs, generated_mesh, tmp_path, category, name, solid
):
    inputs.add(f"{category}/a.stl", generated_mesh(name))
    save_container(inputs.read(), tmp_path)
    assert "solid" not in read_json(tmp_path / "object.json") and load_container(tmp_path).solid == solid


def test_a_box_is_stored_as_the_first_release_stored_it_and_that_loads_as_a_cuboid(inputs, box, tmp_path):
    inputs.add("box/a.stl", box)
    save_container(inputs.read(), tmp_path)
    for path in FIRST_RELEASE.iterdir():
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()
    assert load_container(FIRST_RELEASE).solid == "cuboid"


def test_an_outsize_game_model_in_a_users_category_is_made_small_enough_to_hold(inputs):
    inputs.add("jar/a.stl", revolved(JAR).apply_scale(2.5))
    assert inputs.read().size[0] <= MAX_GRIP_M


def test_a_cube_needs_no_up_and_the_user_may_say_that_it_has_a_top(inputs, tmp_path):
    inputs.add("box/a.stl", trimesh.creation.box((0.08, 0.08, 0.08)))
    assert inputs.read().solid == "cuboid"
    inputs.add("box/a/object.yaml", "solid: Upright")
    save_container(inputs.read(), tmp_path)
    assert load_container(tmp_path).solid == "upright"


def test_a_categorys_settings_serve_its_meshes_and_an_objects_own_come_first(inputs):
    inputs.add("jar/category.yaml", "height: 8 to 12 cm\nsymmetry: none")
    inputs.add("jar/real.stl", revolved(JAR).apply_scale(1000)), inputs.add("jar/real/object.yaml", "symmetry: 180")
    inputs.add("jar/game.stl", revolved(JAR).apply_scale(2))
    real, game = inputs.read("real"), inputs.read("game")
    assert (real.category, real.symmetry_deg, real.size[2]) == ("jar", 180, pytest.approx(0.11))
    assert game.symmetry_deg == 360 and 0.08 <= game.size[2] <= 0.12


def test_a_lidded_cup_stands_on_its_narrow_end(inputs):
    inputs.add("nonstem/a.stl", revolved([(0, -0.05), (0.045, -0.05), (0.03, 0.05), (0, 0.05)]))
    assert inputs.read().source_to_canonical[2, 2] == pytest.approx(-1)


@pytest.mark.parametrize(("sections", "stretch", "symmetry_deg"), [(6, 1, 0), (4, 1, 90), (32, 1.4, 180)])
def test_a_cup_that_is_not_round_has_the_symmetry_of_its_outline(inputs, sections, stretch, symmetry_deg):
    cup = revolved([(0, 0), (0.035, 0), (0.04, 0.1), (0.036, 0.1), (0.031, 0.005), (0, 0.005)], sections)
    inputs.add("nonstem/a.stl", cup.apply_scale((1, stretch, 1)))
    container = inputs.read()
    assert container.symmetry_deg == symmetry_deg and container.source_to_canonical[2, 2] == pytest.approx(1)
    assert stretch == 1 or container.size[0] > 1.3 * container.size[1]


def test_real_sizes_are_kept_and_others_are_drawn_from_the_papers_range(inputs, generated_mesh):
    glass = generated_mesh(WINE_GLASS)
    for name, scale in (("metres", 1), ("millimetres", 1000), ("game", 9)):
        inputs.add(f"stem/{name}.stl", glass.copy().apply_scale(scale))
    assert inputs.read("metres").size == pytest.approx(glass.extents, abs=1e-5)
    assert inputs.read("millimetres").size == pytest.approx(glass.extents, abs=1e-5)
    game, (low, high) = inputs.read("game"), BUILT_IN["stem"].usual_heights_m
    assert low <= game.size[2] <= high and game.size[1] <= MAX_GRIP_M
    assert game.size / game.size[2] == pytest.approx(glass.extents / glass.extents[2], abs=1e-3)
    assert f"scaled to {100 * game.size[2]:.1f} cm" in game.notes[-1]
    assert inputs.read("game", seed=1).size[2] != game.size[2]


def test_settings_override_what_would_be_worked_out(inputs, box):
    inputs.add("box/a/a.stl", box)
    inputs.add("box/a/object.yaml", "up: x\nheight: 15 cm\nsymmetry: none\ntransparent: true")
    container = inputs.read()
    assert container.size == pytest.approx((0.3, 0.06, 0.15), abs=1e-6)
    assert (container.symmetry_deg, container.transparent, container.parts[0].material.transmission) == (360, True, 1)
    inputs.add("box/a/object.yaml", "up: z\nstraighten: false\nunit: 0.5")
    inputs.add("box/a/a.stl", box.apply_transform(pose_matrix(rotation_about(2, 0.3), np.zeros(3))))
    assert inputs.read().source_to_canonical[:3, :3] == pytest.approx(np.eye(3) / 2)
    inputs.add("box/a/object.yaml", "unit: mm")
    with pytest.raises(HocError, match=r"object\.yaml: unit: .*0\.0002 m tall"):
        inputs.read()


def test_a_sheet_with_mixed_winding_becomes_solid_glass(inputs):
    sheet = revolved([(0, 0), (0.03, 0), (0.035, 0.05), (0.04, 0.1)])
    sheet.faces[::3] = sheet.faces[::3, ::-1]
    inputs.add("nonstem/a/a.stl", sheet), inputs.add("nonstem/a/object.yaml", "transparent: true")
    solid = as_trimesh(inputs.read())
    assert solid.is_volume and solid.volume == pytest.approx(sheet.area * 0.0015, rel=0.15)


def test_of_two_faces_back_to_back_the_outer_one_stays(inputs, generated_mesh):
    glass = generated_mesh(WINE_GLASS)
    doubled = trimesh.Trimesh(glass.vertices, np.vstack([glass.faces[:, ::-1], glass.faces]), process=False)
    inputs.add("stem/a.stl", doubled)
    kept = as_trimesh(inputs.read())
    assert len(kept.faces) == len(glass.faces) and kept.volume == pytest.approx(glass.volume, rel=1e-3)


def test_a_grasp_follows_its_container(inputs, generated_mesh):
    source_from_object = pose_matrix(1000 * rotation_about(0, -np.pi / 2) @ rotation_about(2, 2.0), (5, 60, 7))
    hand = trimesh.creation.box(bounds=[(-0.09, -0.04, -0.03), (-0.055, 0.2, 0.05)])
    inputs.add("nonstem/a/a.ply", generated_mesh(MUG).apply_transform(source_from_object))
    path = inputs.add("nonstem/a/grasps/left_natural.glb", hand.copy().apply_transform(source_from_object))
    container = inputs.read()
    vertices, faces = read_grasp_mesh(path, container, convert_with_blender)
    assert vertices[faces] == pytest.approx(hand.triangles, abs=0.003)
    for wrong, message in ((hand, "m long"), (hand.copy().apply_scale(1000).apply_translation((900, 0, 0)), "cm away")):
        with pytest.raises(HocError, match=message):
            read_grasp_mesh(inputs.add("hand.stl", wrong), container, convert_with_blender)


# Folder, category, the file's up axis, symmetry, whether it has a texture, and its real size in mm if it has one.
REAL_MESHES = [
    ("inputs/objects/box/ycb_cracker_box", "box", "+z", 180, True, (164, 72, 213)),
    ("inputs/objects/box/ycb_pudding_box", "box", "+x", 180, True, (90, 38, 113)),
    ("inputs/objects/box/ycb_sugar_box", "box", "+z", 180, True, (92, 45, 176)),
    ("inputs/objects/nonstem/kenney_glass", "nonstem", "+y", 0, False, None),
    ("inputs/objects/nonstem/ycb_a_cups", "nonstem", "+z", 0, True, (57, 57, 62)),
    ("inputs/objects/nonstem/ycb_h_cups", "nonstem", "+z", 0, True, (92, 92, 75)),
    ("inputs/objects/stem/kenney_cocktail", "stem", "+y", 360, False, None),
    ("inputs/objects/stem/kenney_glassWine", "stem", "+y", 0, False, None),
    ("awkward/meshes/bigym_cereal", "box", "+y", 180, True, (174, 58, 238)),
    ("awkward/meshes/bigym_mug", "nonstem", "+y", 360, True, (130, 91, 105)),
    ("awkward/meshes/kenney_carton", "box", "+y", 90, False, None),
    ("awkward/meshes/kenney_glassWine_draco", "stem", "+y", 0, False, None),
    ("awkward/meshes/ycb_gelatin_box_ktx2", "box", "+z", 180, True, (73, 30, 89)),
    ("awkward/meshes/ycb_mug", "nonstem", "+z", 360, True, (117, 93, 81)),
    ("awkward/meshes/ycb_sugar_box_ply", "box", "+z", 180, False, (92, 45, 176)),
]


@pytest.mark.parametrize(("folder", "category", "up", "symmetry_deg", "textured", "size_mm"), REAL_MESHES)
def test_real_meshes_load_with_no_settings(inputs, shared_data, folder, category, up, symmetry_deg, textured, size_mm):
    (inputs.root / category).mkdir(parents=True)
    (inputs.root / category / "real").symlink_to(shared_data / folder)
    container = inputs.read()
    assert (axis_name(container.source_to_canonical[2, :3]), container.symmetry_deg) == (up, symmetry_deg)
    assert (container.parts[0].material.texture is not None) == textured
    assert container.solid == ("cuboid" if category == "box" and "carton" not in folder else "upright")
    if size_mm is None:
        assert "scaled to" in container.notes[-1] and container.size[:2].min() <= MAX_GRIP_M
    else:
        assert 1000 * container.size == pytest.approx(size_mm, abs=1.5)
