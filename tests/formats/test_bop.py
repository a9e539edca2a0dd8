import io
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from PIL import Image
from pycocotools.coco import COCO
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist

from hoc_pipeline import open_dataset
from hoc_pipeline.formats.bop.exporter import BopExporter
from hoc_pipeline.formats.bop.models import model_files, model_info
from hoc_pipeline.formats.export import export
from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.storage.stamps import read_stamp, write_stamp
from tests.formats import bop_reader as bop


@pytest.fixture(scope="module")
def root(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bop")
    export(built, "bop", folder)
    return folder


@pytest.fixture(scope="module")
def instances(root):
    return list(bop.read_instances(root))


def box_of(mask, origin=(0, 0)):
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return [-1] * 4
    return [columns.min() - origin[0], rows.min() - origin[1], np.ptp(columns), np.ptp(rows)]


def test_each_model_under_its_pose_gives_the_masks_depth_and_counts(built, root, instances):
    dataset = open_dataset(built)
    assert len(instances) == len(dataset.containers) > len(dataset)
    models = {obj_id: bop.read_model(root, obj_id) for obj_id in {instance.obj_id for instance in instances}}
    gaps_mm = []
    for instance in instances:
        canvas = bop.render_depth(instance, *models[instance.obj_id])
        depth_mm, info = bop.middle(canvas), instance.info
        assert ((depth_mm > 0) & instance.mask).sum() >= 0.99 * ((depth_mm > 0) | instance.mask).sum()
        assert not (instance.mask_visib & ~instance.mask).any()

        assert info["px_count_all"] == pytest.approx(np.count_nonzero(canvas), rel=0.01)
        assert info["px_count_visib"] == instance.mask_visib.sum()
        assert info["px_count_valid"] == np.count_nonzero(instance.depth_mm[instance.mask])
        assert info["visib_fract"] == pytest.approx(info["px_count_visib"] / max(info["px_count_all"], 1))
        assert info["bbox_visib"] == box_of(instance.mask_visib)
        if instance.mask_visib.any():
            assert info["bbox_obj"] == pytest.approx(box_of(canvas, instance.mask.shape[::-1]), abs=1)
            gaps_mm.append(np.percentile(np.abs(depth_mm - instance.depth_mm)[instance.mask_visib], 25))
    assert max(gaps_mm) < 0.5  # a quartile, since water tilts and a model cannot


def test_a_silhouette_is_counted_beyond_the_image(built):
    dataset = open_dataset(built)
    index = int(np.argmax(dataset.manifest["visible_px"]))
    exporter, frame = BopExporter(dataset), dataset[index]
    whole = exporter.frame_files(frame, exporter.slots[index])[1][0]["gt_info"]

    # The same frame, with the image ending at the container's centre.
    foreground, window = frame.foreground, frame.foreground.window
    right = int(frame.camera.project(frame.translation)[0])
    photos = {name: getattr(frame.backdrop, name)[:, :right] for name in ("rgb", "depth_m", "ignore_mask")}
    halved = replace(
        frame,
        foreground=foreground.cropped(replace(window, right=right)),
        backdrop=replace(frame.backdrop, camera=replace(frame.camera, width=right), **photos),
    )
    cut = exporter.frame_files(halved, exporter.slots[index])[1][0]["gt_info"]
    assert halved.amodal_mask.sum() < 0.8 * whole["px_count_all"]
    assert cut["px_count_all"] == pytest.approx(whole["px_count_all"], abs=2)
    assert cut["bbox_obj"] == pytest.approx(whole["bbox_obj"], abs=1)


def test_models_info_describes_the_models_and_their_symmetries(root):
    infos = bop.read_json(root / "models/models_info.json")
    assert infos == bop.read_json(root / "models_eval/models_info.json")
    for key, info in infos.items():
        vertices, _ = bop.read_model(root, int(key))
        assert [info[f"min_{axis}"] for axis in "xyz"] == pytest.approx(vertices.min(axis=0), abs=1e-3)
        assert [info[f"size_{axis}"] for axis in "xyz"] == pytest.approx(-2 * vertices.min(axis=0), abs=0.1)
        outer = vertices[np.argsort(-np.linalg.norm(vertices, axis=1))[:2000]]
        assert pdist(outer).max() - 1e-3 <= info["diameter"] <= 2 * np.linalg.norm(outer[0]) + 1e-3

        dense, faces = bop.read_model(root, int(key), "models_eval")
        assert np.linalg.norm(dense[faces[:, 0]] - dense[faces[:, 1]], axis=1).max() < info["diameter"] / 8
        assert area(dense, faces) == pytest.approx(area(*bop.read_model(root, int(key))), rel=1e-3)
        for turn in np.reshape(info.get("symmetries_discrete", []), (-1, 4, 4)):
            assert not np.allclose(turn, np.eye(4))
            assert np.median(cKDTree(dense).query(dense @ turn[:3, :3].T + turn[:3, 3])[0]) < info["diameter"] / 20
    assert {key for info in infos.values() for key in info} >= {"symmetries_continuous", "symmetries_discrete"}


def test_models_info_lists_the_models_of_the_splits_exported_so_far(built, tmp_path):
    rows, shapes = open_dataset(built).containers.to_pylist(), set()
    for split in ("test", "val"):
        export(built, "bop", tmp_path, split)
        shapes |= {(row["object"], row["spilled"]) for row in rows if row["split"] == split}
        listed = [f"obj_{int(key):06d}" for key in bop.read_json(tmp_path / "models/models_info.json")]
        assert listed == sorted(path.stem for path in tmp_path.glob("models/*.ply")) and len(listed) == len(shapes)


@pytest.mark.parametrize(
    ("size", "symmetry_deg", "solid", "turns"),
    [
        ((3, 2, 5), 180, "upright", 2),
        ((3, 2, 5), 180, "cuboid", 4),
        ((5, 2, 5), 180, "cuboid", 8),
        ((3, 3, 3), 90, "cuboid", 24),
        ((3, 3, 5), 0, "reversible", 2),
        ((4, 3, 5), 360, "upright", 1),
    ],
)
def test_a_solids_symmetries_are_the_turns_that_leave_its_model_the_same(size, symmetry_deg, solid, turns):
    box = trimesh.creation.box(size)
    labels = SimpleNamespace(category="jar", size=np.array(size), symmetry_deg=symmetry_deg, solid=solid)
    info = model_info(labels, [Part(box.vertices, box.faces, box.vertices)])
    listed = np.reshape([np.eye(4).ravel(), *info.get("symmetries_discrete", [])], (-1, 4, 4))[:, :3, :3]
    assert len(np.unique(listed, axis=0)) == turns and np.allclose(np.linalg.det(listed), 1)
    assert np.allclose(np.abs(listed) @ size, size)
    assert ("symmetries_continuous" in info) == (symmetry_deg == 0)
    assert (listed[:, 2, 2] < 0).any() == (solid != "upright")


def area(vertices, faces):
    a, b, c = vertices[faces].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()


def test_targets_and_coco_files_list_the_test_instances(root, instances):
    tested = [instance for instance in instances if instance.split == "test"]
    targets = bop.read_json(root / "test_targets_bop19.json")
    counts = Counter((i.scene_id, i.im_id, i.obj_id) for i in tested if i.info["visib_fract"] >= 0.1)
    assert targets and {(t["scene_id"], t["im_id"], t["obj_id"]): t["inst_count"] for t in targets} == counts
    scene = [i for i in tested if i.scene_id == tested[0].scene_id and i.mask_visib.any()]
    coco = COCO(root / f"test/{tested[0].scene_id:06d}/scene_gt_coco.json")
    for annotation, instance in zip(coco.anns.values(), scene, strict=True):
        assert (annotation["image_id"], annotation["category_id"]) == (instance.im_id, instance.obj_id)
        assert np.array_equal(coco.annToMask(annotation), instance.mask_visib)


def test_a_model_that_was_rebuilt_is_not_resumed_over(workspace, tmp_path):
    export(workspace, "bop", tmp_path / "out", "val")
    folder = workspace.path("objects", "gen_stem_00")
    stamp = read_stamp(folder)
    write_stamp(folder, replace(stamp, files=stamp.files | {"object.json": (1, "other")}))
    assert "another version" in export(workspace, "bop", tmp_path / "out", "val")["notes"][0]


def test_several_materials_become_one_texture(tmp_path):
    texture = np.kron([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.ones((8, 8, 1))).astype(np.uint8)
    triangle = np.eye(3, dtype=np.float32), np.array([[0, 1, 2]]), np.eye(3, dtype=np.float32)
    repeating = np.array([(0.25, 0.75), (2.75, 0.75), (-0.75, -1.75)], np.float32)
    parts = [
        Part(*triangle, Material(texture=texture), repeating),
        Part(*triangle, Material(color=(0.0, 1.0, 1.0))),
        Part(*triangle, Material(color=(1.0, 1.0, 0.0), texture=texture), np.full((3, 2), (0.75, 0.25), np.float32)),
    ]
    files = model_files("obj", parts)
    (tmp_path / "obj.ply").write_bytes(files["models/obj.ply"])
    properties, _ = bop.read_ply(tmp_path / "obj.ply")
    atlas = np.array(Image.open(io.BytesIO(files["models/obj.png"])))
    rows, columns = (1 - properties["texture_v"]) * atlas.shape[0], properties["texture_u"] * atlas.shape[1]
    expected = [[255, 0, 0], [0, 255, 0], [0, 0, 255], *[[0, 255, 255]] * 3, *[[255, 255, 0]] * 3]
    assert atlas[rows.astype(int), columns.astype(int)].tolist() == expected
    assert b"comment TextureFile obj.png\n" in files["models/obj.ply"]
