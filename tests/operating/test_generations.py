import pytest

from hoc_pipeline import HocError, open_dataset
from hoc_pipeline.building.generations import make_next_generation
from hoc_pipeline.settings.params import read_params
from tests.workspaces import build, dataset_bytes, set_params


def test_a_failed_generation_changes_nothing_and_earlier_ones_come_back(built, workspace):
    (workspace.root / "backbone.safetensors").write_text("not weights")
    set_params(workspace, {"train.pretrained": "backbone.safetensors", "schedule.keep": 1})
    with pytest.raises(HocError, match=r"backbone\.safetensors"):
        make_next_generation(workspace)
    assert read_params(workspace).generation == 0
    assert dataset_bytes(workspace) == dataset_bytes(built)

    set_params(workspace, {"train.pretrained": "none"})
    assert make_next_generation(workspace) == read_params(workspace).generation == 1
    assert build(workspace, "metric_tables") == set()  # all of it is taken from generations/1
    for old, new in zip(open_dataset(built), open_dataset(workspace), strict=True):
        assert (old.rgb == new.rgb).all() == (old.split != "train")

    set_params(workspace, {"generation": 0})
    assert build(workspace, "metric_tables") == set()
    assert dataset_bytes(workspace) == dataset_bytes(built)
    assert workspace.weights_file.read_bytes() == built.weights_file.read_bytes()


@pytest.mark.slow
def test_only_so_many_generations_are_kept(workspace):
    set_params(workspace, {"schedule.keep": 1})
    for _ in range(2):
        make_next_generation(workspace)
        build(workspace, "metric_tables")
    assert list(workspace.kept_generations()) == [1, 2]
    assert len(open_dataset(workspace.kept_generations()[1])) == 56
