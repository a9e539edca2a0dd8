import pytest

from hoc_pipeline.building.session import building
from hoc_pipeline.people.person import Person
from hoc_pipeline.sampling.pool import member_named
from hoc_pipeline.sampling.store import load_scenes
from hoc_pipeline.setup.init import init_workspace
from tests.workspaces import add_box, add_photo


def sampled(workspace):
    """The shards whose scenes had to be made."""
    with building(workspace) as running:
        running.ensure(running.plan.with_upstream(running.plan.of_asset("sampled_poses")))
    return {unit.name for unit in running.made if unit.stage.name == "poses"}


def companions_splits(workspace, shard):
    scenes = load_scenes(workspace.path("poses", shard))
    assert all(isinstance(scene.people[0], Person) for scene in scenes if scene.main.hold)
    return {member_named(placed.object).split for scene in scenes for placed in scene.containers[1:]}


@pytest.mark.slow
def test_companions_follow_the_split_and_a_new_mesh_or_a_move_disturbs_no_other_shard(tmp_path):
    values = {"backgrounds.starter": 0, "objects.generated_per_category": 0, "cluster.workers": 1}
    workspace = init_workspace(tmp_path, values=values)
    add_photo(workspace, "desk")
    for name in ("tea", "rice"):
        add_box(workspace, name)
    workspace.splits_file.write_text("test: [rice]\n")
    assert sampled(workspace) == {"desk/tea", "desk/rice"}
    assert [companions_splits(workspace, f"desk/{name}") for name in ("tea", "rice")] == [{"train"}, {"test"}]

    add_box(workspace, "salt")
    assert sampled(workspace) == {"desk/salt"}
    workspace.splits_file.write_text("test: [rice]\nval: [tea]\n")
    assert sampled(workspace) == {"desk/tea"}
    assert companions_splits(workspace, "desk/tea") == {"val"}
