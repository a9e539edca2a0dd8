"""What the tests of several exports share."""

import json
from dataclasses import replace

import pyarrow as pa

from hoc_pipeline import open_dataset
from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.formats import export

JAR = 'jam jar: "nº 1.5" #2'


def listed_frames(folder, dataset):
    """(the exported image's path, its frame)."""
    listed = {}
    for listing in sorted(folder.glob("frames_*.json")):
        listed |= json.loads(listing.read_text())
    assert sorted(listed.values()) == sorted(dataset.manifest["id"].to_pylist())
    return [(folder / image, dataset.by_id(frame_id)) for image, frame_id in listed.items()]


def with_jars(workspace, monkeypatch):
    """Has exports read the workspace as if its test objects were of a category of the user's own."""
    manifest = open_dataset(workspace)._manifest
    rows = manifest.table.to_pylist()
    for row in rows:
        if row["split"] == "test":
            row["category"] = row["containers"][0]["category"] = JAR
    categories = ordered_categories(labels["category"] for row in rows for labels in row["containers"])
    table = pa.Table.from_pylist(rows, manifest.table.schema)
    dataset = Dataset(workspace, replace(manifest, table=table, categories=categories))
    monkeypatch.setattr(export, "open_dataset", lambda _: dataset)
    return dataset
