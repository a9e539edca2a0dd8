import pickle

import numpy as np
import pytest
import trimesh

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation.real import real275
from hoc_pipeline.evaluation.real.bop import open_bop
from hoc_pipeline.evaluation.real.bop_models import model_box, read_ply_vertices
from hoc_pipeline.evaluation.real.discovery import real_set
from hoc_pipeline.evaluation.real.layouts import layout_of
from hoc_pipeline.evaluation.real.scoring import evaluate_set
from hoc_pipeline.evaluation.real.settings import BopObject
from hoc_pipeline.evaluation.scores_folder import read_scores
from hoc_pipeline.geometry.pose import box_corners, pose_matrix, rotation_about
from hoc_pipeline.pictures.images import write_image
from tests.evaluation.real.painted import CAMERA, ROTATION, SIZE, TRANSLATION, ColourReader, write_json, write_pictures

# The model lies on its side, turned off the axes and away from the origin, as scans do.
MODEL_FROM_OBJECT = pose_matrix(rotation_about(2, 0.7) @ rotation_about(0, np.pi / 2), np.array([0.03, -0.02, 0.01]))


def write_scene(scene):
    pose = pose_matrix(ROTATION, TRANSLATION) @ np.linalg.inv(MODEL_FROM_OBJECT)
    block = {"obj_id": 2, "cam_R_m2c": pose[:3, :3].ravel().tolist(), "cam_t_m2c": (1000 * pose[:3, 3]).tolist()}
    hidden, tool = block | {"cam_t_m2c": [-200, 0, 1200]}, block | {"obj_id": 1, "cam_t_m2c": [0, 100, 900]}
    write_pictures(CAMERA, scene / "rgb/000003.png", scene / "depth/000003.png")
    write_json(scene / "scene_camera.json", {"3": {"cam_K": CAMERA.matrix.ravel().tolist(), "depth_scale": 1.0}})
    write_json(scene / "scene_gt.json", {"3": [block, hidden, tool]})
    write_json(scene / "scene_gt_info.json", {"3": [{"visib_fract": share} for share in (1, 0.05, 1)]})
    write_json(scene / "mask/unread.json", [])


@pytest.fixture
def bop(tmp_path):
    folder = tmp_path / "bop"
    write_scene(folder / "test/000048")
    write_scene(folder / "train_pbr/000000")
    write_json(folder / "models/models_info.json", {"1": {"diameter": 50}, "2": {"diameter": 224}})
    block = trimesh.convex.convex_hull(box_corners(SIZE)).apply_transform(MODEL_FROM_OBJECT).apply_scale(1000)
    block.export(folder / "models/obj_000001.ply", encoding="ascii")
    block.export(folder / "models/obj_000002.ply")
    return folder


def test_a_bop_dataset_is_scored_as_published(bop, tmp_path):
    with pytest.raises(HocError, match=r"objects: \{2: box.*1 \(50 mm\), 2 \(224 mm\)"):
        open_bop(bop, {})
    (bop / "real.yaml").write_text("objects: {2: box}")
    evaluate_set(ColourReader(), bop, tmp_path / "out")
    scores = read_scores(tmp_path / "out")
    assert set(scores.headline["box"].values()) == {100}
    assert (scores.detections["containers"], scores.detections["within_15deg"]) == (1, 100)
    files = {path.relative_to(bop).as_posix() for path in real_set(bop).files}
    assert {"real.yaml", "models/obj_000002.ply", "test/000048/scene_gt.json"} < files and len(files) == 9


def test_a_link_to_one_scene_finds_its_datasets_models(bop, tmp_path):
    (tmp_path / "a/b/c").mkdir(parents=True)
    (tmp_path / "a/b/c/scene").symlink_to(bop / "test/000048")
    opened = open_bop(tmp_path / "a/b/c/scene", {2: BopObject(category="box")})
    assert [(t.frame, t.category, t.counts) for t in opened.truths] == [
        *(("000003", "box", True), ("000003", "box", False), ("000003", "other", False))
    ]
    (bop / "models/models_info.json").unlink()
    assert "needs its models" in real_set(tmp_path / "a/b/c/scene").problems[0]


@pytest.mark.parametrize("name", ["truth.jsonl", "Truth.JSONL"])
def test_a_truth_file_takes_the_place_of_a_scenes_own(bop, name):
    scene = bop / "test/000048"
    assert layout_of(scene) == "bop"
    (scene / name).touch()
    assert layout_of(scene) == "recording"


@pytest.mark.parametrize("name", ["obj_000001.ply", "obj_000002.ply"])
def test_a_model_is_read_whole_or_refused(bop, name):
    path = bop / "models" / name
    np.testing.assert_allclose(read_ply_vertices(path), trimesh.load(path, process=False).vertices, atol=1e-4)
    path.write_bytes(path.read_bytes()[: path.read_bytes().index(b"end_header") + 60])
    with pytest.raises(HocError, match="not a whole PLY"):
        read_ply_vertices(path)


def test_a_handle_goes_to_x_and_a_round_model_has_every_turn():
    cup = trimesh.creation.cylinder(0.04, 0.1).vertices
    handle = np.array([[0.07, 0.005, 0], [0.07, -0.005, 0]]) @ rotation_about(2, 2.0).T
    assert model_box(cup, np.array([0, 0, 1]), is_box=False).symmetry_deg == 0
    mug = model_box(np.vstack([cup, handle]), np.array([0, 0, 1]), is_box=False)
    assert mug.symmetry_deg == 360
    np.testing.assert_allclose(mug.model_from_object, rotation_about(2, 2.0), atol=0.03)
    np.testing.assert_allclose(mug.size_m, (0.11, 0.08, 0.1), atol=0.001)


def test_real275_is_scored_as_published(tmp_path):
    folder, scene = tmp_path / "nocs", tmp_path / "nocs/real_test/scene_1"
    write_pictures(real275.CAMERA, scene / "0007_color.png", scene / "0007_depth.png")
    (scene / "0007_meta.txt").write_text("1 2 bowl_out_of_view\n2 6 mug_a\n3 0 clutter\n4 5 laptop_b\n")
    write_image(scene / "0007_mask.png", np.array([[2, 3, 4, 255]], np.uint8))
    x, y, z = ROTATION.T
    y_up = pose_matrix(np.column_stack([x, z, -y]) * np.linalg.norm(SIZE), TRANSLATION)
    assert "gts.zip" in real_set(folder).problems[0]
    for name in ("gts", "obj_models"):
        (folder / name / "real_test").mkdir(parents=True)
    np.savetxt(folder / "obj_models/real_test/mug_a.txt", SIZE[[0, 2, 1]])
    poses = {"gt_RTs": np.stack([y_up, pose_matrix(np.eye(3) * 0.4, np.array([-0.3, 0, 1]))])}
    (folder / "gts/real_test/results_real_test_scene_1_0007.pkl").write_bytes(pickle.dumps(poses))

    evaluate_set(ColourReader("nonstem"), folder, tmp_path / "out")
    scores = read_scores(tmp_path / "out")
    assert set(scores.headline["nonstem"].values()) == {100} and scores.detections["containers"] == 1
    assert len(real_set(folder).files) == 6
