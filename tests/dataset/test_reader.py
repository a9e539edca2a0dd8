import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from hoc_pipeline import HocError, open_dataset
from hoc_pipeline.backgrounds.surface import load_surface
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import object_from_nocs
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.storage.stamps import stamp_path
from tests.workspaces import CAMERA, HOSTILE, PHOTO


def test_splits_are_by_object(built):
    objects = {split: {frame.object for frame in open_dataset(built.root, split)} for split in ("train", "val", "test")}
    assert objects == {"train": {"gen_box_00", "gen_nonstem_00"}, "val": {"gen_stem_00"}, "test": {HOSTILE}}
    assert len(open_dataset(built.root)) == 2 * 4 * 7


def test_pose_applied_to_nocs_meets_depth_and_lies_on_the_mesh(built):
    dataset = open_dataset(built.root)
    assert dataset.backdrop(PHOTO).camera == CAMERA  # fx != fy, and the principal point is off centre
    for frame in dataset:
        rows, columns = np.nonzero(frame.object_mask)
        pixels = np.stack([columns, rows, np.ones_like(rows)], axis=1)
        seen = pixels @ np.linalg.inv(frame.intrinsics).T * frame.depth[rows, columns, None]
        posed = object_from_nocs(frame.nocs[rows, columns], frame.size) @ frame.rotation.T + frame.translation
        assert np.linalg.norm(posed - seen, axis=1).max() < 0.0005

        up = load_surface(built.path("surfaces", frame.background)).normal @ frame.rotation
        mesh = Triangles(*merged_triangles(load_container(built.path("objects", frame.object)).parts_at(up)))
        points = object_from_nocs(frame.nocs[frame.amodal_mask], frame.size)
        assert np.linalg.norm(mesh.closest(points)["points"] - points, axis=1).max() < 0.00005


def test_a_frames_arrays_agree_with_each_other(built):
    for frame in open_dataset(built.root):
        assert (frame.rgb.dtype, frame.rgb.shape) == (np.uint8, (192, 256, 3))
        assert frame.depth.dtype == frame.sensor_depth.dtype == np.float32
        assert frame.occlusion == pytest.approx(1 - frame.object_mask.sum() / frame.amodal_mask.sum())
        assert not (frame.object_mask & (frame.hand_mask | frame.ignore_mask | ~frame.amodal_mask)).any()
        assert not frame.nocs[~frame.amodal_mask].any()
        if frame.grasp is None:
            assert np.isnan(frame.hand_joints).all()
            assert not frame.hand_mask.any()
        else:
            in_box = np.abs((frame.hand_joints[4] - frame.translation) @ frame.rotation) - frame.size / 2
            assert in_box.max() < 0.04  # the thumb's tip is at the container


def test_it_works_in_a_dataloader(built):
    from torch.utils.data import DataLoader

    dataset = pickle.loads(pickle.dumps(open_dataset(built.root, "test")))
    loaded = [frame for batch in DataLoader(dataset, 4, num_workers=2, collate_fn=list) for frame in batch]
    assert [frame.id for frame in loaded] == dataset.manifest["id"].to_pylist()
    np.testing.assert_equal(loaded[-1].rgb, dataset[-1].rgb)


def test_reading_and_planning_import_nothing_heavy(built):
    program = f"""
import sys, hoc_pipeline, hoc_pipeline.cli.main, hoc_pipeline.building.session
hoc_pipeline.open_dataset({str(built.root)!r})[0].nocs
heavy = {{"bpy", "open3d", "trimesh", "torch", "dagster", "distributed", "dvc", "great_expectations"}}
print(*heavy & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_new_pixels_are_never_paired_with_old_labels(workspace):
    shutil.copy(workspace.path("renders", "starter_00/gen_stem_00"), workspace.path("renders", f"starter_00/{HOSTILE}"))
    shutil.copytree(*(workspace.path("backgrounds", name) for name in ("starter_00", PHOTO)), dirs_exist_ok=True)
    for index in (0, -1):
        with pytest.raises(HocError, match="changed since the manifest was made"):
            open_dataset(workspace.root, "test")[index]


def test_a_later_format_is_refused(workspace):
    path = stamp_path(workspace.path("manifest"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(HocError, match="format version 99"):
        open_dataset(workspace.root)


def test_a_folder_with_no_dataset_says_so(tmp_path):
    with pytest.raises(HocError, match="no finished dataset"):
        open_dataset(tmp_path)
