import math
import shutil

import numpy as np
import pytest
import trimesh

from hoc_pipeline.backgrounds.discovery import find_photos
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.lights_file import read_lights_file
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.assignment import read_assignment
from hoc_pipeline.formats.choc.importer import import_choc
from hoc_pipeline.formats.choc.layout import CAMERA, frame_path
from hoc_pipeline.objects.discovery import find_objects
from hoc_pipeline.objects.intake import read_container, read_grasp_mesh
from hoc_pipeline.storage.workspace import Workspace
from tests.formats.choc_release import PHOTO, SIZE, write_json, write_objects, write_photo, write_png


def lamp(kind, axis=(0, 0, 0), angle=0.0, **values):
    place = {"location_x": 1, "location_y": 2, "location_z": 3}
    turn = dict(zip(("rotation_w", "rotation_x", "rotation_y", "rotation_z"), (angle, *axis), strict=True))
    colour = {"colorR": 1, "colorG": 0.5, "colorB": 0.25}
    return {"type": kind} | colour | place | turn | {key: [value] for key, value in values.items()}


def write_block(path, extents, centre):
    """Given in Blender's axes, and written in glTF's."""
    block = trimesh.creation.box(extents).apply_translation(centre)
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.Trimesh(block.vertices[:, [0, 2, 1]] * (1, 1, -1), block.faces).export(path)


@pytest.fixture
def release(tmp_path):
    root = tmp_path / "release"
    write_photo(root)
    write_png(root / "backgrounds/plane_seg/000016.png", (np.indices((480, 640))[0] >= 300).astype(np.uint8) * 255)
    lamps = [
        lamp("SUN", energy=3, angle=0.0) | {"angle": [math.radians(20)]},
        lamp("POINT", power=100, shadow_soft_size=0.2),
        lamp("AREA", (2, 0, 0), math.pi / 2, energy=50, shape="SQUARE", size=2, size_y=9, spread=3.1415927410125732),
        lamp("SPOT", (0, 1, 0), math.pi / 2, energy=7, shadow_soft_size=0.1, spot_size=math.pi / 3, spot_blend=0.4),
    ]
    write_json(root / "backgrounds/lights/000016.json", lamps)
    write_objects(root, [{}] * 5)
    for number in range(5):
        write_block(root / f"object_models/meshes/mesh{number}.glb", SIZE, (0, 0, SIZE[2] / 2))
    grasp = {"id": 12, "object_id": 3, "hand_side": 0, "grasp_type": 0}
    write_json(root / "grasps/grasp_datastructure.json", {"grasps": [grasp]})
    write_block(root / "grasps/meshes/0012.glb", (0.06, 0.3, 0.04), (0, 0.18, 0.03))
    return root


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Workspace(tmp_path / "workspace")


def test_photos_and_lights_become_inputs(release, empty):
    summary = import_choc(release, empty)
    assert [summary[count] for count in ("backgrounds", "objects", "grasps", "frames")] == [1, 5, 1, 0]
    files = find_photos(empty.inputs / "backgrounds")["choc_000016"]
    photo = read_photo(files, 640)
    assert np.array_equal(photo.rgb, PHOTO) and np.allclose(photo.depth_m, 2) and photo.camera == CAMERA
    assert photo.surface_mask.sum() == 180 * 640

    sun, point, area, spot = read_lights_file(files.lights).lights
    assert (sun.direction, sun.angle_deg, sun.strength, sun.color) == ((0, 1, 0), 20, 3, (1, 0.5, 0.25))
    assert (point.position_m, point.strength, point.size_m[0]) == ((1, -3, 2), 100, 0.4)
    assert (area.direction, area.size_m, area.angle_deg) == ((0, 0, 1), (2, 2), 180)
    assert (spot.direction, spot.angle_deg, spot.blend) == ((-1, 0, 0), 60, 0.4)


def test_a_grasp_stays_where_it_was_on_its_object(release, empty):
    import_choc(release, empty)
    files = find_objects(empty.inputs / "objects")["choc_03"]
    container = read_container(files, 0, None)
    assert container.category == "box" and container.size == pytest.approx(SIZE, abs=1e-6)
    vertices, _ = read_grasp_mesh(files.grasps["right_bottom"], container, None)
    assert vertices.mean(axis=0) == pytest.approx((0, 0.18, 0.03 - SIZE[2] / 2), abs=1e-6)


def test_the_users_own_files_are_kept(release, empty):
    import_choc(release, empty)
    home = empty.inputs / "backgrounds/choc_000016"
    (home / "lights.yaml").write_text("ambient: 0.3")
    (home / "surface.png").rename(home / "surface.jpg")
    (home / "surface.jpg").write_bytes(b"mine")
    notes = " ".join(import_choc(release, empty)["notes"])
    assert (home / "lights.yaml").read_text() == "ambient: 0.3" and not (home / "surface.png").exists()
    assert "lights.yaml" in notes and "surface.jpg" in notes and "rgb.png" not in notes


def test_the_papers_objects_are_held_out_unless_the_splits_were_drawn(release, empty):
    import_choc(release, empty)
    splits = read_assignment(empty.splits_file)
    assert (splits.test, splits.val, splits.train) == (("choc_02",), ("choc_01", "choc_04"), ("choc_00", "choc_03"))
    assert not any("splits.yaml" in note for note in import_choc(release, empty)["notes"])

    empty.splits_file.write_text("test: [mine]\n")
    assert "left alone" in import_choc(release, empty)["notes"][-1]
    assert empty.splits_file.read_text() == "test: [mine]\n"


def test_faults_are_named_and_nothing_is_copied(release, empty, tmp_path):
    with pytest.raises(HocError, match="holds none of"):
        import_choc(tmp_path, empty)
    write_json(release / "backgrounds/lights/000016.json", [{"type": "LASER"}])
    with pytest.raises(HocError, match=r"000016\.json: 0\.type"):
        import_choc(release, empty)
    write_objects(release, [{"width": 160}])
    (release / "grasps/grasp_datastructure.json").unlink()
    with pytest.raises(HocError, match=r"no grasps/grasp_datastructure\.json.*\n.*objects\.0\.width"):
        import_choc(release, empty)
    assert not empty.inputs.exists()


def test_files_that_cannot_be_used_are_named(release, empty):
    (release / "backgrounds/depth/000016.png").unlink()
    (release / "object_models/meshes/mesh3.glb").rename(release / "object_models/meshes/other.glb")
    notes = " ".join(import_choc(release, empty)["notes"])
    assert all(name in notes for name in ("000016.png", "other.glb", "0012.glb")) and "mesh0.glb" not in notes

    shutil.rmtree(release / "object_models")
    with pytest.raises(HocError, match=r"nothing that can be imported.*\n.*backgrounds/depth/"):
        import_choc(release, empty)


def test_a_thousand_frames_go_in_a_folder():
    assert frame_path("rgb", 1000) == "rgb/b_000001_001000/001000.png"
    assert frame_path("annotations", 1001) == "annotations/b_001001_002000/001001.json"
