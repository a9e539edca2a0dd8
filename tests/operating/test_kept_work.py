"""No slip destroys finished work, and no output outlives what it was made from."""

import json

import pytest

from hoc_pipeline.building.session import building
from hoc_pipeline.models import training
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.status import status
from hoc_pipeline.storage.files import remove, visible_entries
from tests.operating import history
from tests.workspaces import PHOTO, build, dataset_bytes, hoc, set_params, stale


def test_every_trained_model_comes_back(built, workspace):
    for steps in (1, 3):
        set_params(workspace, {"train.steps": steps})
        assert build(workspace, "train") == {("model", "")}
    set_params(workspace, {"train.steps": 2})
    (entry,) = status(plan_workspace(workspace))["stale"]
    assert (entry["asset"], entry["kept"], entry["seconds"]) == ("trained_weights", True, 0)
    output = hoc(workspace, "train").stdout
    assert "Brought back from kept work: trained_weights 1." in output
    assert "Set aside in" in output
    assert workspace.weights_file.read_bytes() == built.weights_file.read_bytes()
    assert not stale(workspace)


def test_a_typo_that_shrinks_the_dataset_is_undone_even_with_no_budget(built, workspace):
    (mine := workspace.data / "renders" / "mine" / "overlays").mkdir(parents=True)
    set_params(workspace, {"backgrounds.starter": 0, "keep.gigabytes": 0})
    assert build(workspace) == {("manifest", ""), ("splits", "")}
    assert not list(workspace.data.rglob("starter_00"))
    assert build(workspace) == set()  # as `dvc repro` builds several times for one edit
    set_params(workspace, {"backgrounds.starter": 1})
    assert status(plan_workspace(workspace))["frames_to_render"] == 0
    assert build(workspace) == set()
    assert dataset_bytes(workspace) == dataset_bytes(built)
    assert mine.is_dir()

    assert visible_entries(workspace.state / "kept")
    set_params(workspace, {"cluster.workers": 1})
    assert "Deleted the 2 oldest" in hoc(workspace, "build", "objects").stdout
    assert not visible_entries(workspace.state / "kept")


def test_weights_with_other_bytes_make_their_scores_stale(workspace, monkeypatch):
    remove(workspace.path("model"))
    assert status(plan_workspace(workspace))["stale"][0]["seconds"] > 0  # nothing is left to resume
    monkeypatch.setattr(training, "MAX_GRADIENT_NORM", 1e-9)  # as another processor would differ
    build(workspace, "train")
    assert stale(workspace)["predictions", ""] == "trained_weights changed"


def test_an_interrupted_training_counts_in_the_estimate_but_not_when_forced(workspace, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    set_params(workspace, {"train.steps": 3})
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(training, "save_weights", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build(workspace, "train")
    assert status(plan_workspace(workspace))["stale"][0]["seconds"] == 0

    monkeypatch.setattr(training.RunState, "save", interrupt)  # which only a training with steps left to take calls
    monkeypatch.setattr(training, "save_weights", lambda *args: pytest.fail("it resumed"))
    with pytest.raises(KeyboardInterrupt), building(workspace) as running:
        running.force(running.plan.of_asset("trained_weights"))
        running.ensure(running.plan.for_target("train"))


def test_force_makes_an_asset_and_what_follows_again(workspace):
    before = history.written(workspace)
    hoc(workspace, "build", "--force", "metric_tables")
    assert {asset for asset, _ in history.rewritten(workspace, before)} >= {"metric_tables", "report"}
    assert ("predictions", None) not in history.rewritten(workspace, before)


def test_an_interrupted_force_carries_on_and_a_finished_one_starts_over(workspace):
    def force(*assets):
        with building(workspace) as running:
            running.force(running.plan.of_asset("manifest"))
            running.ensure(running.plan.named(assets))
            made.append([unit.stage.name for unit in running.made])
            if len(made) == 1:
                raise KeyboardInterrupt

    made = []
    with pytest.raises(KeyboardInterrupt):
        force("manifest")
    force("splits")
    force("splits")
    assert made == [["manifest"], ["splits"], ["manifest", "splits"]]


def test_an_edit_that_changes_no_bytes_stops_there(workspace):
    camera = workspace.inputs / "backgrounds" / PHOTO / "camera.json"
    camera.write_text(json.dumps(json.loads(camera.read_text()), indent=4))
    assert build(workspace, None) == {("backgrounds", PHOTO)}
