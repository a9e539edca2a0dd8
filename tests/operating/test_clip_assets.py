import json
import shutil

import numpy as np
import pytest

from hoc_pipeline import HocError, open_clips, open_dataset
from hoc_pipeline.building.verify import verify
from hoc_pipeline.evaluation.records import read_truths
from hoc_pipeline.planning.plan import plan_workspace
from tests.workspaces import HOSTILE, build, hoc, set_params, stale, tiny_workspace

STAGES = {"clips", "clip_index", "tracking"}


def planned(workspace, count):
    set_params(workspace, {"clips.count": count})
    return {key: unit for key, unit in plan_workspace(workspace).units.items() if key[0] in STAGES}


def test_clips_are_of_test_objects_and_more_leave_the_first_alone(tmp_path):
    workspace = tiny_workspace(tmp_path / "workspace")
    assert planned(workspace, 0) == {}
    few, many = planned(workspace, 2), planned(workspace, 9)
    assert all(many[key].inputs == unit.inputs for key, unit in few.items())
    names = [name.split("/") for stage, name in many if stage == "clips"]
    assert len(names) == 9 and {name[2] for name in names} == {HOSTILE} and len({name[1] for name in names}) == 2
    with pytest.raises(HocError, match="no finished clips"):
        open_clips(workspace)
    workspace.splits_file.write_text("val: [gen_stem_00]\n")
    assert "clips show test objects" in planned(workspace, 1)["clip_index", ""].problems[0]


@pytest.mark.slow
def test_a_clip_is_built_read_and_scored_and_changes_no_other_frame(workspace):
    before = json.loads(workspace.metrics_file.read_text())
    set_params(workspace, {"clips.count": 1, "clips.fps": 3})
    assert {stage for stage, _ in stale(workspace)} == STAGES | {"metrics", "report"}
    assert "tracker, in the hand" in hoc(workspace, "build").stdout
    assert not stale(workspace)

    (clip,) = open_clips(workspace.root)
    assert clip.times_s == pytest.approx(np.arange(len(clip)) / 3) and len(clip) > 10
    assert len({tuple(it.object for it in frame.containers) for frame in clip}) == 1
    assert [clip[index].grasp is None for index in (0, len(clip) // 2, -1)] == [True, False, True]
    assert all(frame.split == "test" and frame.error_mm < 0.5 and frame.person_mask.any() for frame in clip)
    assert verify(workspace).frames == len(open_dataset(workspace)) + len(clip)
    truths = read_truths(workspace.path("tracking") / "truth.jsonl")
    assert [it.frame for it in truths if it.track == 1] == [frame.id for frame in clip]

    metrics = json.loads(workspace.metrics_file.read_text())
    tracking = metrics.pop("tracking")
    assert metrics == before and tracking["frames"] == len(clip)
    assert (
        tracking["tracker"]["containers"]
        == tracking["single_frames"]["containers"]
        == sum(it.required for it in truths)
    )
    page = (workspace.path("report") / "index.html").read_text()
    counted = json.loads((workspace.path("tracking") / "failures.json").read_text())["counts"]["clip"]
    assert [(row["group"], row["containers"]) for row in counted] == [(clip.name, tracking["tracker"]["containers"])]
    assert 'id="tracking"' in page and 'id="clips-failures"' in page and "<img src=x" not in page

    shutil.rmtree(workspace.path("tracking"))
    assert "tracker, in the hand" in hoc(workspace, "evaluate").stdout
    assert not stale(workspace)

    set_params(workspace, {"clips.count": 0})
    build(workspace, "metric_tables")
    assert json.loads(workspace.metrics_file.read_text()) == before
    assert not any((workspace.data / "clips").iterdir()) and not workspace.path("clip_index").exists()
