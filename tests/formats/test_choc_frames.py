import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.imported import index_path
from hoc_pipeline.formats.choc.importer import import_choc
from hoc_pipeline.geometry.pose import object_from_nocs, transform_points
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.storage.stamps import describe_files
from hoc_pipeline.storage.workspace import Workspace
from tests.formats.choc_release import (
    PHOTO,
    SIZE,
    Shot,
    frame_file,
    imported_frames,
    turned,
    write_frames,
    write_json,
    write_objects,
    write_photo,
    write_png,
)


@pytest.fixture
def release(tmp_path):
    write_objects(tmp_path / "release", [{}, {}])
    write_photo(tmp_path / "release")
    return tmp_path / "release"


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Workspace(tmp_path / "workspace")


def checks_of(workspace):
    return list(csv.DictReader((workspace.imported / "checks.csv").read_text().splitlines()))


def degrees_between_boxes(a, b):
    return min(np.degrees(np.arccos(min((np.trace(a.T @ b * [s, s, 1]) - 1) / 2, 1))) for s in (1, -1))


def test_the_real_frame_reads_to_its_published_pose(shared_data, tmp_path, empty):
    release = shutil.copytree(shared_data / "formats/choc", tmp_path / "choc", copy_function=shutil.copyfile)
    (release / "mixed-reality").chmod(0o755)
    cup = {"id": 29, "category": 1, "width": 0.065, "depth": 0.065, "height": 0.1185}
    write_objects(release / "mixed-reality/extra", [cup])
    assert import_choc(release, empty)["frames"] == 1

    frame, to_opengl = imported_frames(empty)[251], np.array([1, -1, -1])
    assert 1000 * frame.translation * to_opengl == pytest.approx([-114.635, 24.237, -1049.012], abs=0.02)
    assert frame.rotation[0] == pytest.approx([0.94982, 0.09442, 0.29822], abs=1e-5)
    assert frame.category == "nonstem"
    assert frame.occlusion == pytest.approx(0.37998, abs=0.005)

    rgb, nocs = (read_image(frame_file(release, kind, 251)) for kind in ("rgb", "nocs"))
    posed = transform_points(frame.camera_from_object, object_from_nocs(nocs[frame.object_mask] / 255, frame.size))
    errors = np.linalg.norm(posed - frame.camera.backproject(frame.depth)[frame.object_mask], axis=1)
    assert np.median(errors) < 0.002
    assert np.abs(frame.rgb.astype(int) - rgb).max() <= 2


def test_a_frame_keeps_its_pixels_and_labels(release, empty):
    write_json(
        release / "grasps/grasp_datastructure.json",
        {"grasps": [{"id": 0, "object_id": 0, "hand_side": 1, "grasp_type": 2}]},
    )
    write_frames(release, [Shot(), Shot(grasp=None), Shot(grasp=7)])
    summary = import_choc(release, empty)
    assert (summary["frames"], summary["mended"], summary["left_out"]) == (3, 0, 0)
    assert any("source: imported" in note for note in summary["notes"])

    frames = imported_frames(empty)
    assert [frame.grasp for frame in frames.values()] == ["left_top", None, "held"]
    frame, (rotation, centre) = frames[1], Shot().in_camera()
    assert np.allclose(frame.rotation, rotation) and np.allclose(frame.translation, centre)
    assert frame.size.tolist() == list(SIZE)
    rgb, mask, nocs = (read_image(frame_file(release, kind, 1)) for kind in ("rgb", "mask", "nocs"))
    assert np.array_equal(frame.object_mask, mask == 50) and np.array_equal(frame.hand_mask, mask == 200)
    assert np.array_equal(frame.amodal_mask, frames[2].object_mask)
    assert np.abs(255 * frame.nocs - nocs)[frame.amodal_mask].max() < 1.5
    assert np.array_equal(frame.rgb[mask > 0], rgb[mask > 0]) and np.array_equal(frame.rgb[mask == 0], PHOTO[mask == 0])
    assert np.allclose(frame.depth[mask == 0], 2) and np.allclose(frame.depth[mask == 200], 0.8007, atol=5e-4)


def test_turns_baked_into_the_mesh_are_mended_and_other_faults_left_out(release, empty):
    shots = {
        turned(180): "sound",
        turned(35, 35): "pose turned to its NOCS",
        turned(8): "pose turned to its depth",
        turned(90): "pose turned to its depth",
        turned(220): "pose turned to its depth",
        turned(0, stored_shift=(0, 0.01, 0)): "left out",
        turned(0, stored_shift=(0.006, 0, 0)): "left out",
        turned(30, size=(0.13, 0.06, 0.22)): "left out",
    }
    write_frames(release, shots)
    summary = import_choc(release, empty)
    assert [check["verdict"] for check in checks_of(empty)] == list(shots.values())
    assert (summary["frames"], summary["mended"], summary["left_out"]) == (5, 4, 3)
    for number, frame in imported_frames(empty).items():
        shot = list(shots)[number - 1]
        assert degrees_between_boxes(frame.rotation, shot.in_camera(shot.mesh_turn_deg)[0]) < 0.5
        on_box = np.abs(object_from_nocs(frame.nocs[frame.amodal_mask], frame.size)) - frame.size / 2
        assert np.abs(on_box.max(axis=1)).max() < 0.002


@pytest.mark.parametrize(
    ("size", "listed"),
    [
        (SIZE, {"width": 0.16, "height": 0.06, "depth": 0.22}),
        (SIZE, {"width": 0.06, "height": 0.22, "depth": 0.16}),
        ((0.06, 0.16, 0.22), {"width": 0.06, "height": 0.22, "depth": 0.16}),
    ],
)
def test_the_frames_settle_which_length_is_which(release, empty, size, listed):
    write_objects(release, [listed])
    write_frames(release, [Shot(size=size)])
    import_choc(release, empty)
    frame, (rotation, centre) = imported_frames(empty)[1], Shot(size=size).in_camera()
    assert frame.size.tolist() == list(SIZE) and np.allclose(frame.translation, centre)
    assert abs(frame.rotation[:, 0] @ rotation[:, np.argmax(size[:2])]) == pytest.approx(1)


def test_mask_pixels_with_background_nocs_are_dropped(release, empty):
    write_frames(release, [Shot(grasp=None)])
    nocs = read_image(frame_file(release, "nocs", 1))
    nocs[240, 330:333] = 13
    write_png(frame_file(release, "nocs", 1), nocs)
    import_choc(release, empty)
    assert imported_frames(empty)[1].object_mask[240, 329:334].tolist() == [True, False, False, False, True]


def test_damaged_frames_are_named_and_the_rest_go_on(release, empty):
    write_frames(release, [Shot()] * 6)
    frame_file(release, "rgb", 2).write_bytes(frame_file(release, "rgb", 2).read_bytes()[:999])
    frame_file(release, "depth", 3).unlink()
    frame_file(release, "annotations", 4).write_text("{")
    write_png(frame_file(release, "mask", 5), read_image(frame_file(release, "mask", 5)) // 2)
    annotation = json.loads(frame_file(release, "annotations", 6).read_text())
    write_json(frame_file(release, "annotations", 6), annotation | {"background_id": "../elsewhere.png"})
    assert import_choc(release, empty)["frames"] == 1
    causes = [check["cause"] for check in checks_of(empty)][1:]
    for cause, words in zip(
        causes, ["cut short", "No such file", "not valid JSON", "value 25", "background_id"], strict=True
    ):
        assert words in cause and str(release) not in cause


def test_a_second_import_redoes_only_what_changed(release, empty):
    write_frames(release, [Shot(), Shot(object=1)])
    import_choc(release, empty)
    first, second = sorted(empty.imported.rglob("*.parquet"))
    index, written = index_path(empty.imported).read_bytes(), first.stat().st_mtime_ns
    second.write_bytes(second.read_bytes()[:-9])
    import_choc(release, empty)
    assert first.stat().st_mtime_ns == written and index_path(empty.imported).read_bytes() == index

    write_frames(release, [Shot(euler_deg=(20, 0, 70))])
    import_choc(release, empty)
    assert np.allclose(imported_frames(empty)[1].rotation, Shot(euler_deg=(20, 0, 70)).in_camera()[0])


def test_two_workers_import_the_same_bytes(release, empty, tmp_path):
    write_frames(release, [Shot(), Shot(object=1)])
    import_choc(release, empty)
    # In a process of its own, because one that has imported bpy cannot start workers.
    script = (
        "import pathlib, sys; from hoc_pipeline.formats.choc.importer import Workspace, import_choc;"
        "import_choc(sys.argv[1], Workspace(pathlib.Path(sys.argv[2])), workers=2)"
    )
    subprocess.run([sys.executable, "-c", script, release, tmp_path / "other"], check=True)
    assert describe_files(tmp_path / "other") == describe_files(empty.root)


def test_with_no_backgrounds_the_photo_is_pieced_together_without_the_container(release, empty):
    shutil.rmtree(release / "backgrounds")
    write_frames(release, [Shot(), Shot(base=(-0.04, 1.1, -0.1))])
    import_choc(release, empty)
    frame = imported_frames(empty)[1]
    assert frame.backdrop.rgb.max() < 215 and not frame.backdrop.depth_m.any()
    assert np.abs(frame.rgb.astype(int) - read_image(frame_file(release, "rgb", 1))).max() <= 2


def test_a_release_with_no_usable_frame_is_refused(release, empty):
    write_frames(release, [Shot(stored_shift=(0, 0.05, 0))])
    with pytest.raises(HocError, match=r"none of its frames can be used.*disagree"):
        import_choc(release, empty)
    assert not index_path(empty.imported).exists()
