import re
import shutil

import dagster as dg
import numpy as np
import pytest

from assets_defs.instance import workspace_instance
from assets_defs.records import latest
from hoc_pipeline import HocError, open_dataset
from hoc_pipeline.building.verify import verify
from hoc_pipeline.dataset import shards
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending
from hoc_pipeline.storage.stamps import describe_files, read_stamp, write_stamp
from hoc_pipeline.storage.workspace import Workspace
from tests.operating.history import failed_partitions
from tests.workspaces import (
    CAMERA,
    HOSTILE,
    PHOTO,
    SUN,
    add_box,
    add_photo,
    build,
    dataset_bytes,
    hoc,
    set_params,
    stale,
)

EVERYWHERE = np.full(CAMERA.shape, 255, np.uint8)


def rendered(made):
    return {name for stage, name in made if stage == "renders"}


def test_partial_rebuilds_equal_a_clean_build_by_one_worker(workspace, tmp_path):
    splits = workspace.splits_file.read_text()
    (workspace.inputs / "backgrounds" / PHOTO / "lights.yaml").write_text(SUN)
    made = build(workspace)
    assert {name.split("/")[0] for name in rendered(made)} == {PHOTO}
    assert {stage for stage, _ in made} == {"lights", "renders", "manifest", "splits"}

    add_box(workspace, "tea", (0.08, 0.06, 0.12))
    assert rendered(build(workspace)) == {f"{PHOTO}/tea", "starter_00/tea"}
    assert workspace.splits_file.read_text() == splits
    assert {frame.split for frame in open_dataset(workspace) if frame.object == "tea"} == {"train"}

    shutil.rmtree(workspace.inputs / "objects" / "box" / HOSTILE)
    assert {stage for stage, _ in build(workspace)} == {"grasp_quality", "manifest", "splits"}
    assert not list(workspace.data.rglob("*onerror*"))

    clean = Workspace(
        shutil.copytree(workspace.root, tmp_path / "clean", ignore=shutil.ignore_patterns("data", ".hoc"))
    )
    set_params(clean, {"cluster.workers": 1})
    build(clean)
    assert dataset_bytes(clean) == dataset_bytes(workspace)


def test_verify_finds_damage_and_the_next_build_repairs_it(built, workspace):
    assert verify(workspace).frames == 56
    cut, altered = (workspace.path("renders", f"{PHOTO}/gen_{name}_00") for name in ("box", "stem"))
    cut.write_bytes(cut.read_bytes()[:-100])
    content = bytearray(altered.read_bytes())
    content[len(content) // 2] ^= 1
    altered.write_bytes(content)

    result = hoc(workspace, "verify", check=False)
    assert result.returncode == 1
    assert str(cut) in result.stderr
    assert str(altered) in result.stderr
    assert len(rendered(build(workspace))) == 2
    assert dataset_bytes(workspace) == dataset_bytes(built)


def test_verify_finds_a_wrong_label_behind_a_right_checksum(workspace):
    path = workspace.path("renders", f"{PHOTO}/gen_box_00")
    frames = [frame for frame in open_dataset(workspace) if frame.id.startswith(f"{PHOTO}/gen_box_00/")]
    frames[2].containers[0].window_depth_m[:] *= 1.002
    stamp = read_stamp(path)
    shards.write_shard(path, frames, shards.Shard(path).fingerprint)
    stamp.files.update(describe_files(path))
    write_stamp(path, stamp)
    with pytest.raises(HocError, match=f"{frames[2].grasp}/0: .* off the mesh"):
        verify(workspace)


def test_verify_drops_nothing_because_of_an_edit_that_is_not_built(workspace):
    typed = workspace.params_file.read_text()
    set_params(workspace, {"seed": 5})
    with pytest.raises(HocError, match=r"out of date .*seed changed"):
        verify(workspace)
    workspace.params_file.write_text(typed)
    assert not stale(workspace)


def test_a_failed_expectation_stops_training_in_later_runs_too(workspace):
    weights = workspace.weights_file.read_bytes()
    workspace.splits_file.write_text("train: [gen_box_00]\ntest: [gen_box_00]\n")
    for command in ("build", "train"):
        result = hoc(workspace, command, check=False)
        assert result.returncode == 1
        assert re.search(r"no object is in two splits: .*gen_box_00 \(train\).*gen_box_00 \(test\)", result.stderr)
    for later in (lambda: build(workspace, "train"), lambda: open_dataset(workspace)):
        with pytest.raises(HocError, match="no object is in two splits"):
            later()
    assert workspace.weights_file.read_bytes() == weights


def test_bad_inputs_are_all_named_and_the_other_work_is_kept(workspace):
    broken = add_photo(workspace, "a broken one") / "depth.png"
    broken.write_bytes(broken.read_bytes()[:200])
    (add_photo(workspace, "b no camera") / "camera.json").unlink()
    write_image(add_photo(workspace, "c far away", height_m=1.65, pitch_deg=70) / "surface.png", EVERYWHERE)
    add_photo(workspace, "d fine", seed=1)

    result = hoc(workspace, "build", check=False)
    assert result.returncode == 1
    assert str(broken) in result.stderr
    assert "b no camera: no camera file" in result.stderr
    assert "'c far away' has no free surface within 1.6 m" in result.stderr
    left = {unit.background for unit in pending(plan_workspace(workspace))}
    assert str(broken) in hoc(workspace, "status", check=False).stderr
    assert left == {"a broken one", "b no camera", "c far away", None}
    assert len(open_dataset(workspace)) == 56  # the last whole dataset still opens

    with workspace_instance(workspace) as instance:
        assert failed_partitions(instance) == {
            "backgrounds": {"a broken one", "b no camera"},
            "sampled_poses": {"c far away"},
        }
        assert latest(instance, "render_shards", "d fine")
        assert not instance.get_runs(dg.RunsFilter(job_name="make_manifest", statuses=[dg.DagsterRunStatus.FAILURE]))
