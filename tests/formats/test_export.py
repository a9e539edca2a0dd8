"""What every format shares: folders, splits, resuming and workers."""

import pytest

from hoc_pipeline import open_dataset
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.formats.coco_export import CocoExporter
from hoc_pipeline.formats.destination import Destination
from hoc_pipeline.formats.export import export
from hoc_pipeline.storage.files import read_json, write_json
from hoc_pipeline.storage.stamps import describe_files, read_stamp, stamp_path
from tests.workspaces import build, hoc


def contents(folder):
    return {name: sums for name, sums in describe_files(folder).items() if not name.endswith("lock")}


@pytest.fixture(scope="module")
def whole(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    export(built, "coco", folder, workers=1)
    return contents(folder)


def test_two_workers_write_the_same_bytes(built, whole, tmp_path):
    hoc(built, "export", "coco", tmp_path, "--workers", "2")
    assert contents(tmp_path) == whole


def test_splits_exported_one_by_one_add_up(built, whole, tmp_path):
    assert export(built, "coco", tmp_path, "test")["frames"] == len(open_dataset(built, "test"))
    assert not (tmp_path / "images/train").exists()
    for split in ("val", "train"):
        export(built, "coco", tmp_path, split)
    assert contents(tmp_path) == whole


def test_an_interrupted_export_resumes(built, whole, tmp_path, monkeypatch):
    def stop_at_val(self, frame, slot, write=CocoExporter.frame_files):
        if slot.split == "val":
            raise KeyboardInterrupt
        return write(self, frame, slot)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(CocoExporter, "frame_files", stop_at_val)
        export(built, "coco", tmp_path)
    assert not (tmp_path / "annotations").exists()
    summary = export(built, "coco", tmp_path)
    assert summary["written"] == summary["frames"] - len(open_dataset(built, "train"))
    assert contents(tmp_path) == whole
    assert export(built, "coco", tmp_path)["written"] == 0


def test_lost_and_cut_files_are_written_again(built, whole, tmp_path):
    export(built, "coco", tmp_path)
    next((tmp_path / "images/val").iterdir()).write_bytes(b"cut")
    (tmp_path / "annotations/instances_test.json").unlink()
    assert export(built, "coco", tmp_path)["written"] == len(open_dataset(built, "val"))
    assert contents(tmp_path) == whole


@pytest.mark.slow  # the objects that change their split get other companions, and are rendered again
def test_another_version_of_the_dataset_replaces_only_our_files(workspace, tmp_path):
    export(workspace, "coco", tmp_path / "out")
    mine = tmp_path / "out/images/test/notes.txt"
    mine.write_text("mine")
    workspace.splits_file.write_text("test: [gen_stem_00]\n")
    build(workspace)
    assert "another version" in export(workspace, "coco", tmp_path / "out", "test")["notes"][0]
    export(workspace, "coco", tmp_path / "clean", "test")
    assert mine.read_text() == "mine"
    mine.unlink()
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")
    assert not (tmp_path / "out/images/train").exists()
    with pytest.raises(HocError, match="the val split has no frames"):
        export(workspace, "coco", tmp_path / "out", "val")


def test_what_is_not_ours_is_never_overwritten(built, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    for folder, message in ((tmp_path, "not by an export of hoc"), (tmp_path / "thesis.tex", "is a file")):
        with pytest.raises(HocError, match=message):
            export(built, "poses", folder)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]

    export(built, "poses", tmp_path / "out", "val")
    with pytest.raises(HocError, match="holds a poses export"):
        export(built, "coco", tmp_path / "out")
    (tmp_path / "out/test.jsonl").write_text("mine")
    with pytest.raises(HocError, match="hoc did not write it"):
        export(built, "poses", tmp_path / "out", "test")
    assert (tmp_path / "out/test.jsonl").read_text() == "mine"


@pytest.mark.parametrize("record", ["export.json", "parts/val.json.stamp"])
def test_a_damaged_record_of_the_export_is_refused(built, tmp_path, record):
    export(built, "poses", tmp_path, "val")
    (tmp_path / ".hoc-export" / record).write_text("[]")
    with pytest.raises(HocError, match=r"damaged.*a new folder"):
        export(built, "poses", tmp_path, "val")


def test_an_export_with_receipts_of_format_1_is_resumed(built, tmp_path):
    export(built, "poses", tmp_path, "val")
    for path in tmp_path.glob(".hoc-export/parts/*.json"):
        stamp = read_stamp(path)
        files = {name: size for name, (size, _) in stamp.files.items() if not name.startswith(".")}
        write_json(path, read_json(path) | {"files": files})
        stamp_path(path).unlink()
    write_json(tmp_path / ".hoc-export/export.json", {"format": 1, "export": "poses", "version": stamp.fingerprint})
    summary = export(built, "poses", tmp_path)
    assert summary["written"] == summary["frames"] - len(open_dataset(built, "val"))
    assert len(summary["notes"]) == 1


def test_two_exports_cannot_share_a_folder(built, tmp_path):
    with Destination(tmp_path, "any").claimed("poses"), pytest.raises(HocError, match="another export is writing"):
        export(built, "poses", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "voc"}, "no export format"),
        ({"split": "dev"}, "no split"),
        ({"workers": 0}, "1 or more"),
        ({"folder": "data/mine"}, "builds own"),
        ({"folder": "inputs/mine"}, "outside them"),
        ({"folder": "x" * 300}, "too long"),
        ({"folder": "params.yaml/out"}, "Not a directory"),
    ],
)
def test_bad_arguments_are_refused(built, tmp_path, arguments, message):
    folder = built.root / arguments["folder"] if "folder" in arguments else tmp_path
    with pytest.raises(HocError, match=message):
        export(built, **{"format": "poses"} | arguments | {"folder": folder})
