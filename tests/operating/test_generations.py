import pytest

from hoc_pipeline import HocError, open_dataset
from hoc_pipeline.building.generations import adopt_generation, next_generation
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.storage.files import remove
from tests.workspaces import build, dataset_bytes, set_params, stale


def regenerate(workspace, target="train"):
    with next_generation(workspace) as running:
        running.ensure(running.plan.for_target(target))
        return adopt_generation(running)


def test_a_failed_generation_changes_nothing_and_each_keeps_its_own_weights(built, workspace):
    (workspace.root / "backbone.safetensors").write_text("not weights")
    set_params(workspace, {"train.pretrained": "backbone.safetensors"})
    with pytest.raises(HocError, match=r"backbone\.safetensors"):
        regenerate(workspace)
    assert read_params(workspace).generation == 0
    assert dataset_bytes(workspace) == dataset_bytes(built)

    set_params(workspace, {"train.pretrained": "none"})
    assert regenerate(workspace) == read_params(workspace).generation == 1
    assert not stale(workspace, "train")
    for old, new in zip(open_dataset(built), open_dataset(workspace), strict=True):
        assert (old.rgb == new.rgb).all() == (old.split != "train")
    second = workspace.weights_file.read_bytes()

    set_params(workspace, {"generation": 0})
    remove(workspace.state / "kept")  # a kept generation does not count against the budget
    assert build(workspace, "dataset") == set()
    assert dataset_bytes(workspace) == dataset_bytes(built)
    with next_generation(workspace) as abandoned:
        assert abandoned.plan.params.generation == 2
    kept = workspace.kept_generations()
    assert kept[0].weights_file.read_bytes() == built.weights_file.read_bytes() != second
    assert kept[1].weights_file.read_bytes() == second
    assert not stale(workspace)

    set_params(workspace, {"train.steps": 3})
    with next_generation(workspace):
        assert kept[0].weights_file.read_bytes() == built.weights_file.read_bytes()


@pytest.mark.slow
def test_only_so_many_generations_are_kept(workspace):
    set_params(workspace, {"schedule.keep": 1})
    for _ in range(2):
        regenerate(workspace, "dataset")
    assert list(workspace.kept_generations()) == [1, 2]
    assert len(open_dataset(workspace.kept_generations()[1])) == 56
