import subprocess
import sys

import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.objects import discovery
from hoc_pipeline.objects.settings import read_settings


def test_loose_meshes_folders_odd_names_and_strays(inputs):
    for name in ("box/Cre\u0300me [1].v2.STL", "Stem/tall|flute/meshes/model.ply", "nonstem/cup.stl"):
        inputs.add(name, "solid")
    for name in (".DS_Store", "box/Thumbs.db", "box/._a.stl", "box/notes.txt", "__MACOSX/box/a.stl", "nonstem/cup.zip"):
        inputs.add(name, "stray")
    settings, grasp = inputs.add("nonstem/cup/object.yaml", "up: z"), inputs.add("nonstem/cup/grasps/Left_Top.obj", "v")
    found = inputs.find()
    assert {name: files.category for name, files in found.items()} == {
        "Cr\u00e8me [1].v2": "box",
        "cup": "nonstem",
        "tall|flute": "stem",
    }
    assert not any(files.problems for files in found.values())
    assert (found["cup"].settings, found["cup"].grasps) == (settings, {"left_top": grasp})


def test_files_are_what_the_mesh_names_and_not_its_neighbours(inputs):
    needed = {
        inputs.add("box/a.obj", "mtllib my looks.mtl\n"),
        inputs.add("box/my looks.mtl", "newmtl m\nmap_Kd -s 2 2 1 textures\\front.png\n"),
        inputs.add("box/textures/front.png", "x"),
        inputs.add("box/object.yaml", "unit: mm"),
    }
    inputs.add("box/b.stl", "x"), inputs.add("box/b.png", "x"), inputs.add("box/a/grasps/left_top.stl", "x")
    found = inputs.find()
    assert list(found) == ["a", "b"]
    assert set(found["a"].files) == needed


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["box/tea.stl", "stem/Tea.ply"], "same name"),
        (["box/tea.stl", "box/tea.obj"], "same name"),
        (["box/gen_box_03.stl"], "kept for generated"),
        (["bowl/thing_val_deep_plate_3.stl"], "kept for generated"),
        (["Other/a.stl"], "Rename the folder"),
        (["jar/a.stl", "jar/category.yaml"], "category.yaml"),
        (["jar/a.stl", "jar/category.yaml.txt"], "one file, category.yaml"),
        (["a.stl"], "not in a category"),
        (["box/a.3ds"], "not a format"),
        (["box/a/photo.png"], "no mesh file"),
        (["box/a/one.stl", "box/a/two.stl"], "mesh: one.stl"),
        (["box/a/a.stl", "box/a/grasps/left_side.stl"], "not a grasp's name"),
        (["box/a/a.stl", "box/a/grasps/left_top.stl", "box/a/grasps/left_top.obj"], "same grasp"),
        (["box/a/a.stl", "box/a/object.yaml.txt"], "object.yaml"),
        (["box/a\nb.stl"], "not printable"),
    ],
)
def test_a_bad_layout_is_a_problem_of_that_object_alone(inputs, names, message):
    for name in (*names, "nonstem/good.stl"):
        inputs.add(name, "x")
    found = inputs.find()
    assert not found.pop("good").problems
    (bad,) = found.values()
    (problem,) = bad.problems
    assert message in problem and str(inputs.root) in problem


def test_several_formats_of_one_model_and_the_mesh_setting(inputs):
    obj, ply = inputs.add("box/a/textured.obj", "v"), inputs.add("box/a/plain.ply", "x")
    assert (inputs.find()["a"].mesh, inputs.find()["a"].passed_over) == (obj, (ply,))
    inputs.add("box/a/object.yaml", "mesh: plain.ply")
    assert inputs.find()["a"].mesh == ply


def test_the_mesh_setting_may_be_an_absolute_path(inputs, tmp_path):
    (elsewhere := tmp_path / "scan.stl").write_text("x")
    inputs.add("box/a/object.yaml", f"mesh: {elsewhere}")
    assert (inputs.find()["a"].mesh, inputs.find()["a"].problems) == (elsewhere, ())


def test_too_many_objects_are_refused(inputs, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_OBJECTS", 1)
    inputs.add("box/a.stl", "x"), inputs.add("box/b.stl", "x")
    with pytest.raises(HocError, match="limit is 1"):
        inputs.find()


def test_discovery_imports_nothing_heavy():
    check = "import sys, hoc_pipeline.objects.discovery; print({'cv2', 'open3d', 'trimesh', 'bpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "text",
    [
        "up: +y\nunit: 0.001\nsymmetry: none\ntransparent: true\n",
        "\ufeffup: y\r\nunit: 1e-3\r\nsymmetry: 360\r\ntransparent: yes\r\n",
        "# mine\nup: 'Y'\nunit: MM\nsymmetry: None\ntransparent: True",
    ],
)
def test_settings_read_the_same_however_they_are_typed(inputs, text):
    settings = read_settings(inputs.add("object.yaml", text))
    assert (settings.up, settings.unit, settings.symmetry, settings.transparent) == ("+y", 0.001, 360, True)


@pytest.mark.parametrize("height", ["0.12", "12e-2", "12 cm", "120mm", "'.12 m'"])
def test_a_height_may_have_a_unit(inputs, height):
    assert read_settings(inputs.add("object.yaml", f"height: {height}")).height == pytest.approx(0.12)


def test_every_wrong_setting_is_named_at_once(inputs):
    with pytest.raises(HocError) as raised:
        read_settings(inputs.add("object.yaml", "up: top\nhieght: 1\nheight: 12\nunit: feet\nsymmetry: 45"))
    keys = {line.split(": ")[1] for line in str(raised.value).splitlines()}
    assert keys == {"up", "hieght", "height", "unit", "symmetry"}
