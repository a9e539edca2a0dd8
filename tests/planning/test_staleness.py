import json
import shutil
import subprocess
import sys

import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.assignment import Assignment, write_assignment
from hoc_pipeline.dataset.params import SplitParams
from hoc_pipeline.models.params import CROP_NET_BACKBONE, HUB_REVISIONS
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending, plan_from_current_dataset
from hoc_pipeline.setup.dvc_file import dvc_stages
from hoc_pipeline.setup.init import init_workspace
from tests.workspaces import HOSTILE, PHOTO, SUN, add_box, add_photo, dataset_bytes, hoc, set_params, stale

LEARNING = {"model", "predictions", "evaluation", "metrics", "report"}


def shards(keys):
    return {name for stage, name in keys if stage == "renders"}


def test_moving_the_workspace_and_touching_its_files_rebuilds_nothing(workspace):
    for path in (workspace.params_file, *workspace.inputs.rglob("*")):
        path.touch()
    (workspace.inputs / "backgrounds" / PHOTO / "Thumbs.db").write_text("x")
    output = hoc(workspace, "build").stdout
    assert output.startswith("Nothing is stale.")
    assert "15deg10cm" in output
    assert str(workspace.path("report") / "index.html") in output


@pytest.mark.parametrize(
    ("values", "stages"),
    [
        ({"train.steps": 3}, LEARNING),
        ({"render.quality": "high"}, {"renders", "manifest", "splits"} | LEARNING),
        ({"poses.on_table": 2}, {"poses", "renders", "manifest", "splits"} | LEARNING),
        ({"cluster.workers": 7, "schedule.keep": 9, "render.device": "optix", "train.workers": 3}, set()),
        ({"train.rcnn_channels": 32, "train.coco": "nowhere"}, {"report"}),
    ],
)
def test_a_param_makes_stale_only_what_reads_it(workspace, values, stages):
    set_params(workspace, values)
    assert {stage for stage, _ in stale(workspace)} == stages


def test_a_generation_leaves_validation_and_test_frames_alone(workspace):
    set_params(workspace, {"generation": 1})
    assert {name.split("/")[1] for name in shards(stale(workspace))} == {"gen_box_00", "gen_nonstem_00"}


def test_a_new_photo_changes_no_existing_shard(workspace):
    add_photo(workspace, "another")
    assert {name.split("/")[0] for name in shards(stale(workspace))} == {"another"}


def test_status_gives_reasons(workspace):
    (workspace.inputs / "objects" / "box" / HOSTILE / "object.yaml").write_text("up: y\n")
    set_params(workspace, {"train.steps": 5})
    workspace.path("renders", "starter_00/gen_box_00").write_bytes(b"")
    report = json.loads(hoc(workspace, "status", "--json").stdout)
    reasons = {(entry["asset"], entry["name"]): entry["reason"] for entry in report["stale"]}
    assert reasons["objects", HOSTILE].endswith("object.yaml changed")
    assert "train.steps changed from 2 to 5" in reasons["trained_weights", ""]
    assert reasons["render_shards", "starter_00/gen_box_00"] == "gen_box_00.parquet is missing or damaged"
    assert not report["up_to_date"]
    assert report["seconds"] > 0


def test_training_without_the_inputs_has_the_same_fingerprints(workspace):
    shutil.rmtree(workspace.inputs)
    workspace.splits_file.unlink()
    alone = plan_from_current_dataset(workspace)
    assert ("model", "") in alone.units
    assert not pending(alone)
    typed = workspace.params_file.read_text()
    edits = {"poses.max_tilt_deg": 10, "generation": 1, "backgrounds.starter": 2, "objects.generated_per_category": 2}
    for key, value in edits.items():
        set_params(workspace, {key: value})
        with pytest.raises(HocError, match=rf"out of date \({key.partition('.')[0]}\S* changed"):
            plan_from_current_dataset(workspace)
        workspace.params_file.write_text(typed)


@pytest.mark.parametrize("command", [("export", "poses", "{}/out"), ("evaluate",), ("train",)])
def test_a_stale_dataset_is_not_used(workspace, tmp_path, command):
    (workspace.inputs / "backgrounds" / PHOTO / "lights.yaml").write_text(SUN)
    result = hoc(workspace, *(word.format(tmp_path) for word in command), check=False)
    assert result.returncode == 1
    assert "the dataset is out of date (light_rigs: lights.yaml was added)" in result.stderr


def test_status_fails_on_a_bad_input_and_blames_only_that(workspace):
    settings = workspace.inputs / "objects" / "box" / HOSTILE / "object.yaml"
    settings.write_text("hieght: 0.1\n")
    workspace.splits_file.unlink()
    result = hoc(workspace, "status", check=False)
    assert result.returncode == 1
    assert f"{settings}: hieght: unknown key" in result.stderr
    assert "test split" not in result.stdout + result.stderr


def test_a_link_to_a_drive_that_is_not_there_is_no_removal(workspace, tmp_path):
    shutil.rmtree(workspace.inputs / "objects" / "box")
    (workspace.inputs / "objects" / "box").symlink_to(tmp_path / "unmounted")
    before = dataset_bytes(workspace)
    assert "inputs/objects/box" in hoc(workspace, "build", check=False).stderr
    assert dataset_bytes(workspace) == before


def test_a_refused_build_leaves_the_splits_alone(tmp_path):
    workspace = init_workspace(tmp_path)
    write_assignment(
        Assignment(val=["gen_box_02"], test=["gen_box_03"], drawn_for=SplitParams()), workspace.splits_file
    )
    drawn = workspace.splits_file.read_text()
    set_params(workspace, {"objects.generated_per_category": 1})
    assert "no frames to score" in hoc(workspace, "build", check=False).stderr
    assert workspace.splits_file.read_text() == drawn


def test_the_backbones_revision_and_a_file_of_weights_are_in_the_fingerprint(workspace, monkeypatch):
    def inputs():
        return plan_workspace(workspace).units["model", ""].inputs

    set_params(workspace, {"train.pretrained": "hub"})
    before = inputs()
    monkeypatch.setitem(HUB_REVISIONS, CROP_NET_BACKBONE, "another")
    assert inputs() != before

    set_params(workspace, {"train.pretrained": "backbone.safetensors"})
    seen = []
    for content in ("a", "b"):
        (workspace.root / "backbone.safetensors").write_text(content)
        seen.append(inputs())
    assert seen[0] != seen[1]
    assert "backbone.safetensors" in dvc_stages(plan_workspace(workspace))["train"]["deps"]


def test_inputs_that_are_not_there_do_not_count_as_removed(workspace):
    shutil.rmtree(workspace.inputs / "backgrounds")
    with pytest.raises(HocError, match="a build would drop all that was made from it"):
        plan_workspace(workspace)
    (workspace.inputs / "backgrounds").mkdir()
    assert plan_workspace(workspace).backgrounds == ["starter_00"]


def test_a_typo_in_the_test_objects_settings_moves_nothing(tmp_path):
    workspace = init_workspace(tmp_path, values={"objects.generated_per_category": 0})
    folders = {name: add_box(workspace, name) for name in "abcde"}
    drawn = plan_workspace(workspace).inventory.assignment
    write_assignment(drawn, workspace.splits_file)
    (folders[drawn.test[0]] / "object.yaml").write_text("hieght: 0.1\n")
    assert plan_workspace(workspace).inventory.assignment.model_dump() == drawn.model_dump()


def test_a_build_with_nothing_to_score_is_refused_before_any_work(tmp_path):
    workspace = init_workspace(tmp_path, values={"split.test_per_category": 0})
    assert "the test split has no frames to score" in hoc(workspace, "build", check=False).stderr
    assert not list(workspace.data.glob("*/*"))


@pytest.mark.parametrize("damage", [lambda text: text[:40], lambda text: text.replace("inputs", "inpuds")])
def test_a_damaged_stamp_means_stale(workspace, damage):
    stamp = workspace.path("lights", PHOTO) / "stamp.json"
    stamp.write_text(damage(stamp.read_text()))
    assert stale(workspace, "light_rigs") == {("lights", PHOTO): "unfinished or damaged"}


def test_without_blender_rendering_says_so(workspace):
    program = f"""
import sys
sys.modules["bpy"] = None  # what `import bpy` meets on a Python that has no such wheel
from hoc_pipeline.building.produce import task_for, produce
from hoc_pipeline.building.session import Workspace, building
with building(Workspace.at({str(workspace.root)!r})) as build:
    shard = build.to_make(build.plan.units.values())[0]
    produce(task_for(build.plan, build.kept, shard, build.stamps))
"""
    shutil.rmtree(workspace.data / "renders")
    stderr = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "HocError: Cannot make render_shards here. Rendering needs Blender's `bpy`" in stderr
