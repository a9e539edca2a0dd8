"""`backgrounds.per_object`, which leaves gaps in the grid of backgrounds and objects."""

import shutil
from collections import Counter
from pathlib import Path

import dagster as dg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets_defs.instance import workspace_instance
from assets_defs.records import latest
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import plan_from_current_dataset
from hoc_pipeline.planning.status import status
from hoc_pipeline.settings.params import Params
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.stages.clips import clip_names
from hoc_pipeline.storage.workspace import Workspace
from tests.workspaces import add_photo, build, hoc, set_params

CASES = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 99),
        "starters": st.integers(1, 6),
        "photos": st.sets(st.sampled_from("abcdef")),
        "test_backgrounds": st.integers(0, 2),
    }
)


def inventory_of(per_object, seed, starters, photos, test_backgrounds):
    params = {
        "seed": seed,
        "backgrounds": {"starter": starters, "per_object": per_object},
        "objects": {"generated_per_category": 3},
        "split": {"test_backgrounds": test_backgrounds},
        "clips": {"count": 3},
    }
    inventory = Inventory(Workspace(Path("absent")), Params.model_validate(params))
    vars(inventory)["photos"] = dict.fromkeys(photos)
    return inventory


def by_object_and_kind(inventory):
    return Counter((shard.split("/")[1], shard.startswith("starter")) for shard in inventory.shards)


@given(CASES, st.integers(1, 4))
def test_each_object_gets_its_share_of_the_pairs_that_its_split_allows(case, limit):
    full, limited = inventory_of(None, **case), inventory_of(limit, **case)
    assert limited.shards.items() <= full.shards.items()
    assert by_object_and_kind(limited) == {key: min(count, limit) for key, count in by_object_and_kind(full).items()}


@given(CASES, st.integers(1, 4))
def test_a_higher_limit_keeps_every_shard_and_clip(case, limit):
    lower, higher = inventory_of(limit, **case), inventory_of(limit + 1, **case)
    assert lower.shards.items() <= higher.shards.items()
    assert clip_names(lower) == clip_names(higher)
    assert [lower.shards[name.partition("/")[2]] for name in clip_names(lower)] == [["test"]] * 3


@given(CASES, st.integers(1, 4))
def test_a_new_photo_displaces_only_what_it_replaces(case, limit):
    case |= {"test_backgrounds": 0}
    before = inventory_of(limit, **case).shards.keys()
    after = inventory_of(limit, **case | {"photos": case["photos"] | {"new"}}).shards.keys()
    assert all(shard.startswith("new/") for shard in after - before)
    assert all(f"new/{shard.split('/')[1]}" in after and "starter" not in shard for shard in before - after)


def test_only_the_manifest_reads_the_limit_and_status_counts_what_is_drawn(tmp_path):
    values = {"objects.generated_per_category": 1, "objects.categories": ["box"], "backgrounds.per_object": None}
    workspace = init_workspace(tmp_path, values=values)
    for name in "ab":
        add_photo(workspace, name)
    full = plan_workspace(workspace)
    assert not any("per_object" in label for unit in full.units.values() for label in unit.inputs)

    set_params(workspace, {"backgrounds.per_object": 1})
    limited = plan_workspace(workspace)
    assert {key[0] for key, unit in limited.units.items() if unit.inputs != full.units[key].inputs} == {
        "manifest",
        "report",
    }
    report = status(limited)
    assert report["frames_to_render"] == 2 * 7
    assert sum("no object drew this photo" in note for note in report["notes"]) == 1


@pytest.mark.slow
def test_a_grid_with_gaps_builds_and_grows(tmp_path):
    values = {"backgrounds.starter": 0, "backgrounds.per_object": 1, "poses.per_grasp": 0, "cluster.workers": 1}
    values |= {"objects.generated_per_category": 3, "objects.categories": ["box"], "scene.companions": 0}
    workspace = init_workspace(tmp_path, values=values | {"scene.people": "forearm"})
    for name in "abcde":
        add_photo(workspace, name)
    assert "no object drew this photo" in hoc(workspace, "build", "dataset").stdout
    first = set(open_dataset(workspace).manifest["id"].to_pylist())
    assert len(first) == 3
    with workspace_instance(workspace) as instance:
        assert len(instance.get_runs(dg.RunsFilter(job_name="make_render_shards"))) == 1
        assert all(latest(instance, "render_shards", name) for name in "abcde")

    set_params(workspace, {"backgrounds.per_object": 2})
    assert Counter(stage for stage, _ in build(workspace)) == {"poses": 3, "renders": 3, "manifest": 1, "splits": 1}
    assert first < set(open_dataset(workspace).manifest["id"].to_pylist())

    shutil.rmtree(workspace.inputs)
    set_params(workspace, {"backgrounds.per_object": None})
    with pytest.raises(HocError, match=r"backgrounds\.per_object changed"):
        plan_from_current_dataset(workspace)
