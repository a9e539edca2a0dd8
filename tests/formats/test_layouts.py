"""The COCO, YOLO, NOCS and poses exports, each read as its users read it."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from hoc_pipeline import open_dataset
from hoc_pipeline.dataset.frame import FrameContainer
from hoc_pipeline.evaluation.predictions import predictions_file
from hoc_pipeline.evaluation.scoring import score_files
from hoc_pipeline.formats.coco_export import CocoExporter
from hoc_pipeline.formats.export import export
from hoc_pipeline.formats.nocs_export import nocs_label
from hoc_pipeline.formats.yolo_export import YoloExporter, polygon_of
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.rendering.foreground import Foreground
from hoc_pipeline.storage.files import read_yaml
from tests.formats.exported import JAR, listed_frames, with_jars


def shown(frame):
    """(class, mask) of every container and person that shows."""
    found = [(container.category, container.mask) for container in frame.containers]
    return [(name, mask) for name, mask in (*found, *(("person", mask) for mask in frame.person_masks)) if mask.any()]


def with_ignored_things(frame):
    """Two squares in the photo, where nothing rendered is in front of them."""
    ignore = np.zeros(frame.camera.shape, bool)
    ignore[:10, :10] = ignore[:10, 60:70] = True
    instances = frame.foreground.instances * ~ignore[frame.foreground.window.slices]
    foreground = replace(frame.foreground, instances=instances)
    return replace(frame, backdrop=replace(frame.backdrop, ignore_mask=ignore), foreground=foreground)


def filled(corners, shape):
    """A polygon's mask, as the Ultralytics loader draws it."""
    return cv2.fillPoly(np.zeros(shape, np.uint8), [corners.astype(np.int32)], 1) > 0


def average_precision(truth, detections, kind):
    evaluation = COCOeval(truth, truth.loadRes(detections), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


def as_detections(truth, kind):
    key = {"segm": "segmentation", "bbox": "bbox"}[kind]
    things = [annotation for annotation in truth.anns.values() if not annotation["iscrowd"]]
    return [{name: thing[name] for name in ("image_id", "category_id", key)} | {"score": 0.5} for thing in things]


def test_coco_holds_the_masks_and_scores_one_against_itself(built, tmp_path):
    export(built, "coco", tmp_path, "train")
    truth, dataset = COCO(tmp_path / "annotations/instances_train.json"), open_dataset(built, "train")
    assert len(truth.imgs) == len(dataset)
    for image in truth.imgs.values():
        frame = dataset.by_id(image["frame"])
        bgr = cv2.imread(str(tmp_path / "images/train" / image["file_name"]))
        assert bgr.shape[:2] == (image["height"], image["width"])
        assert np.abs(bgr[..., ::-1].astype(int) - frame.rgb).mean() < 4
        for annotation, (name, mask) in zip(truth.imgToAnns[image["id"]], shown(frame), strict=True):
            assert truth.cats[annotation["category_id"]]["name"] == name and not annotation["iscrowd"]
            assert np.array_equal(truth.annToMask(annotation), mask)
            assert tuple(annotation["bbox"]) == cv2.boundingRect(mask.view(np.uint8))
    assert [truth.cats[number]["name"] for number in (1, 2, 3, 4)] == ["box", "nonstem", "stem", "person"]
    for kind in ("segm", "bbox"):
        assert average_precision(truth, as_detections(truth, kind), kind) == pytest.approx(1)


def test_coco_excuses_a_detection_on_an_ignored_thing_but_not_between_them(built, tmp_path):
    dataset = open_dataset(built)
    exporter, frame = CocoExporter(dataset), with_ignored_things(dataset[0])
    slot = replace(exporter.slots[0], split="test")
    files = exporter.split_files("test", {slot: exporter.frame_files(frame, slot)[1]})
    labels = json.loads(files["annotations/instances_test.json"])
    assert len(labels["annotations"]) == len(shown(frame))
    assert np.array_equal(coco_mask.decode(labels["images"][0]["ignore"]), frame.backdrop.ignore_mask)
    (tmp_path / "instances.json").write_bytes(files["scoring/instances_test.json"])
    truth = COCO(tmp_path / "instances.json")
    for left, excused in ((0, True), (60, True), (30, False)):
        detections = as_detections(truth, "bbox")
        detections.append(detections[0] | {"bbox": [left, 0, 10, 10], "score": 0.9})
        assert (average_precision(truth, detections, "bbox") > 0.999) == excused


def test_yolo_rows_give_the_boxes_and_masks(built, tmp_path):
    export(built, "yolo", tmp_path)
    data, overlaps = read_yaml(tmp_path / "data.yaml"), []
    for image, frame in listed_frames(tmp_path, open_dataset(built)):
        assert image.parent == tmp_path / data[frame.split]
        rows = (tmp_path / "labels" / frame.split / f"{image.stem}.txt").read_text().splitlines()
        for row, (name, mask) in zip(rows, shown(frame), strict=True):
            number, *numbers = row.split()
            corners = np.float32(numbers).reshape(-1, 2) * np.float32(mask.shape[::-1])
            assert data["names"][int(number)] == name
            box = cv2.boundingRect(mask.view(np.uint8))
            assert [*corners.min(axis=0), *np.ptp(corners, axis=0)] == pytest.approx(box, abs=0.11)
            drawn = filled(corners, mask.shape)
            assert drawn[mask].all()
            overlaps.append(mask.sum() / drawn.sum())
    assert np.mean(overlaps) > 0.97  # the rest is the cuts between a mask's parts


@given(arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))).filter(np.any))
def test_any_mask_has_a_polygon_with_its_box(mask):
    corners = polygon_of(mask)
    assert len(corners) >= 3 and filled(corners, mask.shape)[mask].all()
    box = cv2.boundingRect(mask.view(np.uint8))
    assert [*corners.min(axis=0), *np.ptp(corners, axis=0)] == pytest.approx(box, abs=0.11)


def test_a_polygon_keeps_a_handles_hole_and_the_gap_that_a_finger_makes():
    mask = np.ones((40, 60), bool)
    mask[10:30, 5:20] = mask[:, 40:50] = False
    assert np.count_nonzero(filled(polygon_of(mask), mask.shape) != mask) == 10


def test_yolo_blanks_the_things_that_have_no_label(built):
    dataset = open_dataset(built)
    exporter, frame = YoloExporter(dataset), with_ignored_things(dataset[0])
    (jpeg,) = (data for name, data in exporter.frame_files(frame, exporter.slots[0])[0].items() if name.endswith("jpg"))
    rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1].astype(int)
    assert np.abs(rgb[:8, :8] - 114).mean() < 3 and np.abs(rgb - frame.rgb)[16:].mean() < 4


def test_nocs_coordinates_meet_the_depth_under_the_labels(built, tmp_path):
    export(built, "nocs", tmp_path)
    names = json.loads((tmp_path / "dataset_info.json").read_text())["synset_names"]
    for color, frame in listed_frames(tmp_path, open_dataset(built)):
        stem = str(color).removesuffix("_color.png")
        assert stem.removeprefix(f"{tmp_path}/Real/") in (tmp_path / f"Real/{frame.split}_list.txt").read_text().split()
        meta = [line.split(" ") for line in Path(f"{stem}_meta.txt").read_text().splitlines()]
        assert [names[int(class_id)] for _, class_id, _ in meta] == [found.category for found in frame.containers]
        labels, mask = json.loads(Path(f"{stem}_label.json").read_text()), cv2.imread(f"{stem}_mask.png")[:, :, 2]
        assert np.unique(mask).tolist() == [*labels["instance_ids"], 255]
        assert len(labels["instance_ids"]) == sum(found.mask.any() for found in frame.containers)
        coords, depth_mm = cv2.imread(f"{stem}_coord.png")[..., ::-1] / 255, cv2.imread(f"{stem}_depth.png", -1)
        coords[..., 2] = 1 - coords[..., 2]
        for values in zip(*labels.values(), strict=True):
            label = dict(zip(labels, values, strict=True))
            container, (rows, columns) = (
                frame.containers[label["instance_ids"] - 1],
                np.nonzero(mask == label["instance_ids"]),
            )
            assert meta[container.index] == [str(label[key]) for key in ("instance_ids", "class_ids", "model_list")]
            pixels = np.column_stack([columns, rows, np.ones(len(rows))])
            seen = (
                pixels
                @ np.linalg.inv(np.loadtxt(color.parent / "intrinsics.txt")).T
                * depth_mm[rows, columns, None]
                / 1000
            )
            rotation, pose = np.array(label["rotations"]), np.array(label["poses"])
            assert np.abs((coords[rows, columns] - 0.5) @ pose[:3, :3].T + pose[:3, 3] - seen).max() < 0.002
            assert pose[:3] == pytest.approx(np.column_stack([label["scales"] * rotation, label["translations"]]))
            assert np.linalg.det(rotation) == pytest.approx(1) and np.allclose(rotation[:, 1], container.rotation[:, 2])
            assert label["bboxes"] == [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]
            extents = np.loadtxt(tmp_path / f"obj_models/real_{frame.split}/{label['model_list']}.txt")
            assert extents == pytest.approx(container.size[[0, 2, 1]], abs=1e-6)
            assert extents == pytest.approx(label["scales"] * np.array(label["size"]), abs=1e-6)
    for path in tmp_path.glob("obj_models/*/*.obj"):
        vertices = np.array([line.split()[1:] for line in path.read_text().splitlines() if line[0] == "v"], float)
        assert np.ptp(vertices, axis=0) == pytest.approx(np.loadtxt(path.with_suffix(".txt")), abs=1e-4)


@pytest.mark.parametrize(("yaw_deg", "symmetry_deg", "visible"), [(0, 360, 1), (-90, 360, 1), (90, 360, 0), (90, 0, 1)])
def test_nocs_says_when_a_mugs_handle_is_behind_it(yaw_deg, symmetry_deg, visible):
    body = trimesh.creation.cylinder(0.04, 0.1).apply_translation((-0.015, 0, 0))
    mug = trimesh.util.concatenate([body, trimesh.creation.box(bounds=[(0.025, -0.005, -0.03), (0.055, 0.005, 0.03)])])
    rotation, centre = rotation_about(0, np.pi / 2) @ rotation_about(2, np.radians(yaw_deg)), np.array([0, 0, 0.5])
    camera, window = Camera(200, 200, 32, 32, 64, 64), Window(0, 0, 64, 64)
    depth_m = Triangles(mug.vertices @ rotation.T + centre, mug.faces).cast(np.zeros(3), camera.rays())["t_hit"]
    depth_m, unused = (
        np.nan_to_num(depth_m, posinf=0),
        dict.fromkeys(("rgb", "painted", "shade", "sensor_depth_m", "skin_tone")),
    )
    foreground = Foreground.of_one(window, depth_m > 0, depth_m < 0, depth_m, 0 * depth_m, **unused)
    labels = {"category": "nonstem", "object": "mug", "grasp": None, "transparent": False, "occlusion": 0.0}
    pose = {"rotation": rotation, "translation": centre, "size": mug.extents, "symmetry_deg": symmetry_deg}
    container = FrameContainer(**labels, **pose, index=0, camera=camera, foreground=foreground)
    assert nocs_label(container)["handle_visibility"] == visible


def test_a_category_of_the_users_own_goes_through(built, tmp_path, monkeypatch):
    with_jars(built, monkeypatch)
    for name in ("bop", "coco", "yolo", "nocs", "poses"):
        export(built, name, tmp_path / name, "test")

    def first(pattern):
        return min(tmp_path.glob(pattern)).read_text()

    coco = json.loads(first("coco/annotations/*.json"))
    assert coco["categories"][coco["annotations"][0]["category_id"] - 1]["name"] == JAR
    assert read_yaml(tmp_path / "yolo/data.yaml")["names"][int(first("yolo/labels/test/*").split()[0])] == JAR
    _, class_id, model = first("nocs/Real/test/*/*_meta.txt").splitlines()[0].split(" ")
    assert json.loads(first("nocs/dataset_info.json"))["synset_names"][int(class_id)] == JAR
    assert "." not in model and (tmp_path / f"nocs/obj_models/real_test/{model}.obj").is_file()
    obj_id = json.loads(first("bop/test/*/scene_gt.json"))["0"][0]["obj_id"]
    assert json.loads(first("bop/models/models_info.json"))[str(obj_id)]["category"] == JAR
    assert json.loads(first("poses/test.jsonl").splitlines()[0])["category"] == JAR


def test_poses_score_as_metrics_json_says(built, tmp_path):
    export(built, "poses", tmp_path, "test")
    metrics = json.loads((built.path("evaluation") / "metrics.json").read_text())
    predictions = predictions_file(built.path("predictions"), "sensor", "umeyama")
    assert score_files(tmp_path / "test.jsonl", predictions, "exact").table == metrics["sensor"]["exact"]["umeyama"]
    # An untrained model scores 0 on any truth, so also compare the truths themselves.
    exported, scored = (
        [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        for path in (tmp_path / "test.jsonl", built.path("predictions") / "truth.jsonl")
    )
    assert exported == scored and len(exported) == len(open_dataset(built, "test").containers)
