"""What CHOC's layout holds comes back the same, and what it cannot hold is never mislabelled."""

import json

import cv2
import numpy as np
import pytest

from hoc_pipeline import open_dataset
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.assignment import read_assignment
from hoc_pipeline.formats.choc import exporter
from hoc_pipeline.formats.choc.importer import import_choc
from hoc_pipeline.formats.export import export
from hoc_pipeline.setup.init import init_workspace
from tests.formats.choc_release import imported_frames
from tests.formats.exported import JAR, listed_frames, with_jars

OBJECTS = "mixed-reality/extra/object_models/object_datastructure.json"


def test_choc_reads_back_to_the_same_labels(built, tmp_path, monkeypatch):
    dataset, other = with_jars(built, monkeypatch), init_workspace(tmp_path / "other")
    monkeypatch.setattr(exporter, "_unlabelled", lambda frame: [])  # so that every frame's main container is checked
    assert JAR in export(built, "choc", tmp_path / "choc")["notes"][0]
    summary = import_choc(tmp_path / "choc", other)
    assert (summary["frames"], summary["mended"]) == (len(dataset), 0)

    read_back = imported_frames(other)
    for image, frame in listed_frames(tmp_path / "choc", dataset):
        back, labelled = read_back[int(image.stem)], frame.object_mask | frame.hand_mask | (frame.instances == 0)
        for label in ("category", "grasp", "camera", "symmetry_deg", "solid", "transparent"):
            assert getattr(back, label) == getattr(frame, label)
        for label in ("rotation", "translation", "size", "occlusion"):
            assert np.allclose(getattr(back, label), getattr(frame, label), rtol=0, atol=1e-6)
        for label in ("object_mask", "hand_mask", "amodal_mask"):
            assert np.array_equal(getattr(back, label), getattr(frame, label))
        assert np.abs(back.depth - frame.depth)[labelled].max() < 0.00052
        assert np.abs(back.nocs - frame.nocs).max() < 2 / 255
        assert np.abs(back.rgb.astype(int) - frame.rgb).max() <= 2
        assert back.backdrop.synthetic == frame.backdrop.synthetic
        assert (back.object in read_assignment(other.splits_file).test) == (frame.split == "test")


def test_what_the_layout_cannot_label_is_marked_and_not_imported(built, tmp_path):
    export(built, "choc", tmp_path / "choc", "val")
    for image, frame in listed_frames(tmp_path / "choc", open_dataset(built, "val")):
        ignore, mask = (cv2.imread(str(image).replace("/rgb/", f"/{kind}/"), 0) > 0 for kind in ("ignore", "mask"))
        assert np.array_equal(mask, frame.object_mask | frame.hand_mask)
        assert np.array_equal(ignore, frame.ignore_mask | (frame.person_mask & ~frame.hand_mask))
        path = tmp_path / "choc/mixed-reality/annotations" / image.parent.name / f"{image.stem}.json"
        annotation = json.loads(path.read_text())
        assert ("containers" in annotation.get("unlabelled", ())) == any(c.mask.any() for c in frame.containers[1:])
        path.write_text(json.dumps(annotation | {"unlabelled": ["containers"]}))
    with pytest.raises(HocError, match="it shows containers that this layout does not label"):
        import_choc(tmp_path / "choc", init_workspace(tmp_path / "other"))


def test_the_authors_scale_factors_and_class_numbers(built, tmp_path, monkeypatch):
    rows = with_jars(built, monkeypatch).manifest.to_pylist()
    export(built, "choc", tmp_path, "val")
    about = json.loads((tmp_path / OBJECTS).read_text())
    assert [category["name"] for category in about["categories"][:4]] == ["box", "nonstem", "stem", "person"]
    assert len({category["mask_value"] for category in about["categories"]}) == len(about["categories"])
    for number, entry in enumerate(about["objects"]):
        row = next(row for row in rows if row["object"] == entry["name"])
        assert (entry["id"], about["categories"][entry["category"]]["name"]) == (number, row["category"])
        assert np.array(entry["scales"]) * np.linalg.norm(row["size"]) == pytest.approx(row["size"])
    for category in about["categories"]:
        sizes = {tuple(row["size"]) for row in rows if (row["category"], row["split"]) == (category["name"], "train")}
        expected = pytest.approx(1000 * np.linalg.norm(list(sizes), axis=1).mean()) if sizes else None
        assert category["average_train_scale_factor"] == expected
