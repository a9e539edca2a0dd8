"""The COCO, NOCS, CHOC and poses exports, each read as its users read it."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from hoc_pipeline import open_dataset
from hoc_pipeline.dataset.assignment import read_assignment
from hoc_pipeline.evaluation.predictions import predictions_file
from hoc_pipeline.evaluation.scoring import score_files
from hoc_pipeline.formats.choc.importer import import_choc
from hoc_pipeline.formats.coco_export import CocoExporter
from hoc_pipeline.formats.export import export
from hoc_pipeline.setup.init import init_workspace
from tests.formats.choc_release import imported_frames
from tests.workspaces import HOSTILE


def listed_frames(folder, dataset):
    """(the exported image's path, its frame)."""
    listed = {}
    for listing in sorted(folder.glob("frames_*.json")):
        listed |= json.loads(listing.read_text())
    assert sorted(listed.values()) == sorted(dataset.manifest["id"].to_pylist())
    return [(folder / image, dataset.by_id(frame_id)) for image, frame_id in listed.items()]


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
        things = {truth.cats[a["category_id"]]["name"]: a for a in truth.imgToAnns[image["id"]] if not a["iscrowd"]}
        assert np.array_equal(truth.annToMask(things[frame.category]), frame.object_mask)
        assert tuple(things[frame.category]["bbox"]) == cv2.boundingRect(frame.object_mask.view(np.uint8))
        assert things.get("person", {"area": 0})["area"] == frame.hand_mask.sum()
    for kind in ("segm", "bbox"):
        assert average_precision(truth, as_detections(truth, kind), kind) == pytest.approx(1)


def test_coco_excuses_a_detection_on_an_ignored_thing_but_not_between_them(built, tmp_path):
    dataset = open_dataset(built)
    exporter, frame = CocoExporter(dataset), dataset[0]
    ignore = np.zeros(frame.camera.shape, bool)
    ignore[:10, :10] = ignore[:10, 60:70] = True
    frame, slot = replace(frame, backdrop=replace(frame.backdrop, ignore_mask=ignore)), exporter.slots[0]
    files = exporter.split_files("test", {slot: exporter.frame_files(frame, slot)[1]})
    (tmp_path / "instances.json").write_bytes(files["annotations/instances_test.json"])
    truth = COCO(tmp_path / "instances.json")
    for left, excused in ((0, True), (60, True), (30, False)):
        detections = as_detections(truth, "bbox")
        detections.append(detections[0] | {"bbox": [left, 0, 10, 10], "score": 0.9})
        assert (average_precision(truth, detections, "bbox") > 0.999) == excused


def test_nocs_coordinates_meet_the_depth_under_the_label(built, tmp_path):
    export(built, "nocs", tmp_path)
    for color, frame in listed_frames(tmp_path, open_dataset(built)):
        stem = str(color).removesuffix("_color.png")
        assert stem.removeprefix(f"{tmp_path}/Real/") in (tmp_path / f"Real/{frame.split}_list.txt").read_text().split()
        instance, class_id, model = (
            color.with_name(color.name.replace("color.png", "meta.txt")).read_text()[:-1].split(" ")
        )
        label = json.loads(color.with_name(color.name.replace("color.png", "label.json")).read_text())
        mask = cv2.imread(f"{stem}_mask.png")[:, :, 2]
        assert set(np.unique(mask)) == {int(instance), 255}
        assert ["box", "nonstem", "stem"][int(class_id) - 1] == frame.category

        rows, columns = np.nonzero(mask == int(instance))
        coords = cv2.imread(f"{stem}_coord.png")[rows, columns, ::-1] / 255
        coords[:, 2] = 1 - coords[:, 2]
        rays = (
            np.column_stack([columns, rows, np.ones(len(rows))])
            @ np.linalg.inv(np.loadtxt(color.parent / "intrinsics.txt")).T
        )
        seen = rays * cv2.imread(f"{stem}_depth.png", -1)[rows, columns, None] / 1000
        rotation = np.array(label["rotations"][0])
        posed = label["scales"][0] * (coords - 0.5) @ rotation.T + label["translations"][0]
        assert np.abs(posed - seen).max() < 0.002
        assert np.linalg.det(rotation) == pytest.approx(1) and np.allclose(rotation[:, 1], frame.rotation[:, 2])
        assert label["bboxes"] == [[rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]]
        extents = np.loadtxt(tmp_path / f"obj_models/real_{frame.split}/{model}.txt")
        assert extents == pytest.approx(frame.size[[0, 2, 1]], abs=1e-6)
    for path in tmp_path.glob("obj_models/*/*.obj"):
        vertices = np.array([line.split()[1:] for line in path.read_text().splitlines() if line[0] == "v"], float)
        assert np.ptp(vertices, axis=0) == pytest.approx(np.loadtxt(path.with_suffix(".txt")), abs=1e-4)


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
    assert exported == scored


def test_choc_reads_back_to_the_same_labels(built, tmp_path):
    export(built, "choc", tmp_path / "choc")
    dataset, other = open_dataset(built), init_workspace(tmp_path / "other")
    summary = import_choc(tmp_path / "choc", other)
    assert (summary["frames"], summary["mended"], summary["backgrounds"]) == (len(dataset), 0, 1)

    read_back = imported_frames(other)
    for image, frame in listed_frames(tmp_path / "choc", dataset):
        back = read_back[int(image.stem)]
        for label in ("category", "grasp", "camera", "symmetry_deg", "transparent"):
            assert getattr(back, label) == getattr(frame, label)
        for label in ("rotation", "translation", "size", "occlusion"):
            assert np.allclose(getattr(back, label), getattr(frame, label), rtol=0, atol=1e-6)
        for label in ("object_mask", "hand_mask", "amodal_mask"):
            assert np.array_equal(getattr(back, label), getattr(frame, label))
        assert np.abs(back.depth - frame.depth).max() < 0.00052
        assert np.abs(back.nocs - frame.nocs).max() < 2 / 255
        assert np.abs(back.rgb.astype(int) - frame.rgb).max() <= 2
        assert back.backdrop.synthetic == frame.backdrop.synthetic
        assert (back.object in read_assignment(other.splits_file).test) == (frame.object == HOSTILE)
