"""A category of the user's own, through every stage."""

import json

import numpy as np
import pytest
import trimesh

from hoc_pipeline import open_dataset
from hoc_pipeline.setup.init import init_workspace
from tests.workspaces import add_photo, hoc


def jar(radius_mm, height_mm):
    neck, lid = 0.85 * radius_mm, 0.84 * height_mm
    profile = [(0, 0), (radius_mm, 0), (radius_mm, 0.7 * height_mm), (neck, 0.78 * height_mm), (neck, lid)]
    return trimesh.creation.revolve(np.array([*profile, (neck + 3, lid), (neck + 3, height_mm), (0, height_mm)]))


@pytest.mark.slow
def test_four_jars_are_built_trained_on_scored_predicted_and_exported(tmp_path):
    values = {"backgrounds.starter": 0, "objects.generated_per_category": 0, "cluster.workers": 1}
    values |= {"scene.people": "forearm", "scene.companions": 0, "poses.max_distance_m": 1.6}
    values |= {"train.steps": 2, "train.batch": 4, "train.pretrained": "none"}
    workspace = init_workspace(tmp_path / "workspace", values=values)
    photo = add_photo(workspace, "table")
    (folder := workspace.inputs / "objects" / "Jar").mkdir()
    for number, size_mm in enumerate([(32, 80), (36, 100), (40, 120), (43, 90)]):
        jar(*size_mm).export(folder / f"jar_{number}.stl")

    hoc(workspace, "build")
    dataset = open_dataset(workspace)
    assert dataset.categories == ("jar",) and len(dataset) == 4 * 7
    assert sorted({round(1000 * frame.size[2]) for frame in dataset}) == [80, 90, 100, 120]
    assert '"jar"' in (workspace.root / "metrics.json").read_text()

    (frames := tmp_path / "frames" / "rgb").mkdir(parents=True)
    (frames / "0.png").write_bytes((photo / "rgb.png").read_bytes())
    hoc(workspace, "predict", frames.parent, "--camera", photo / "camera.json", "--out", tmp_path / "predicted")
    assert (tmp_path / "predicted" / "predictions.jsonl").exists()

    hoc(workspace, "export", "coco", tmp_path / "coco", "--split", "test", "--workers", "1")
    exported = json.loads((tmp_path / "coco" / "annotations" / "instances_test.json").read_text())
    (number,) = (category["id"] for category in exported["categories"] if category["name"] == "jar")
    assert sum(note["category_id"] == number and not note["iscrowd"] for note in exported["annotations"]) == 7
