"""Dagster's records against the files on disk, for runs that a user starts."""

import subprocess

import dagster as dg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets_defs.definitions import defs
from assets_defs.instance import workspace_instance
from assets_defs.partitions import background_of, partition_key
from assets_defs.records import expectations_of, latest
from assets_defs.runs import PART_OF, QUIET
from assets_defs.status import show_workspace
from hoc_pipeline.stages.graph import ASSETS, STAGES
from hoc_pipeline.storage.stamps import Stamp
from tests.operating import history
from tests.workspaces import BIN, PHOTO, SUN, add_photo, build, dataset_bytes, set_params, stale

OWN_ASSET = """
import dagster as dg
from hoc_pipeline import open_dataset

@dg.asset(deps=["splits"])
def frame_count():
    return dg.MaterializeResult(metadata={"frames": len(open_dataset("."))})
"""


@pytest.fixture
def instance(workspace):
    with workspace_instance(workspace) as instance:
        yield instance


def materialize(instance, assets, partition=None, force=()):
    """As the UI's button does."""
    config = QUIET | {"resources": {"workspace": {"config": {"force": list(force)}}}}
    job = defs().resolve_implicit_global_asset_job_def()
    keys = [dg.AssetKey(asset) for asset in assets]
    return job.execute_in_process(config, instance, partition, raise_on_error=False, asset_selection=keys)


@given(st.text(".,|[]%2Ea é\t", min_size=1))
def test_any_name_makes_a_partition_key(name):
    dg.StaticPartitionsDefinition([partition_key(name)])  # raises on a key that Dagster forbids
    assert background_of(partition_key(name)) == name


def test_a_build_from_the_cli_is_recorded_with_versions_previews_and_checks(workspace, instance):
    assert set(instance.get_dynamic_partitions("background")) == {"starter_00", partition_key(PHOTO)}
    history.assert_versions_match_the_disk(instance, workspace)
    assert set(history.work_since(instance, 0).values()) == {"made"}
    assert not history.shown_stale(instance)
    for name in ("grasp_sets", "manifest", "splits"):
        assert history.check(instance, name, "expectations").passed
    shown = {asset: record.asset_materialization.metadata for asset in ASSETS if (record := latest(instance, asset))}
    assert shown["manifest"]["frames"].value == 56
    legends = [shown[asset]["preview"].value.split("\n\n")[1] for asset in shown.keys() - {"report"}]
    assert len(legends) == 12 and min(map(len, legends)) > 20

    (root,) = instance.get_runs(dg.RunsFilter(job_name="rebuild"))
    assert {step.step_key for step in instance.get_run_step_stats(root.run_id)} >= shown.keys()
    family = instance.get_runs(dg.RunsFilter(tags={PART_OF: root.run_id}))
    assert {run.job_name for run in family} == {"rebuild", *(f"make_{asset}" for asset in shown)}


def test_materialize_all_on_one_new_partition_makes_what_it_shows(workspace, instance):
    add_photo(workspace, "new", seed=3)
    (workspace.inputs / "backgrounds" / PHOTO / "lights.yaml").write_text(SUN)
    on_disk, recorded = history.written(workspace), history.last_event(instance)
    assert materialize(instance, ASSETS, "new").success

    assert not stale(workspace)
    made = history.rewritten(workspace, on_disk)
    assert {("render_shards", "new"), ("render_shards", PHOTO), ("trained_weights", None), ("report", None)} <= made
    assert history.made_since(instance, recorded) == made
    assert history.work_since(instance, recorded)["objects", None] == "skipped: up to date"
    assert latest(instance, "manifest").asset_materialization.metadata["frames"].value == 84
    assert not history.check(instance, "manifest", "expectations").description.startswith("0 of")
    history.assert_versions_match_the_disk(instance, workspace)


def test_the_report_does_not_retrain_quietly(workspace, instance):
    set_params(workspace, {"train.steps": 1})
    on_disk, recorded = history.written(workspace), history.last_event(instance)
    assert materialize(instance, ["report"]).success
    assert history.made_since(instance, recorded) == history.rewritten(workspace, on_disk)
    assert latest(instance, "trained_weights").asset_materialization.metadata["steps"].value == 1


def test_the_launchpad_can_force_one_partition(workspace, instance):
    on_disk = history.written(workspace)
    assert materialize(instance, ["light_rigs"], "starter_00", force=["light_rigs"]).success
    assert history.rewritten(workspace, on_disk) == {("light_rigs", "starter_00")}
    assert not stale(workspace)  # the same bytes, so nothing follows


def test_a_check_with_nothing_to_check_fails():
    for stamps in ([], [Stamp("", {}, {}, {"expectations": []})]):
        assert not expectations_of("expectations", stamps).passed


def test_edits_show_as_in_hoc_status_and_so_does_work_done_elsewhere(workspace, instance):
    lights, recorded = workspace.inputs / "backgrounds" / PHOTO / "lights.yaml", history.last_event(instance)
    lights.write_text(SUN)
    show_workspace(instance, workspace)
    assert history.shown_stale(instance) == {STAGES[stage].asset for stage, _ in stale(workspace)}
    assert history.check(instance, "light_rigs").description == "1 of 2 out of date: lights.yaml was added"
    assert history.check(instance, "render_shards").metadata["partitions"].value == [PHOTO]

    lights.unlink()
    show_workspace(instance, workspace)
    assert not history.shown_stale(instance)
    assert not history.work_since(instance, recorded)

    set_params(workspace, {"train.steps": 1})
    build(workspace, "train")
    show_workspace(instance, workspace)
    assert history.work_since(instance, recorded) == {("trained_weights", None): "skipped: found up to date on disk"}
    assert latest(instance, "trained_weights").asset_materialization.metadata["steps"].value == 1


def test_a_typo_in_params_is_a_clear_failure(workspace, instance):
    workspace.params_file.write_text("trian: {steps: 3}\n")
    definitions = defs()
    result = definitions.resolve_job_def("rebuild").execute_in_process(QUIET, instance, raise_on_error=False)
    (failure,) = result.get_step_failure_events()
    assert "params.yaml: trian: unknown key" in failure.step_failure_data.error.message
    assert "trian: unknown key" in history.check(instance, "report").description

    sensor, context = definitions.resolve_sensor_def("inputs_changed"), dg.build_sensor_context(instance)
    assert [type(sensor(context)) for _ in range(3)] == [dg.SkipReason, dg.RunRequest, dg.SkipReason]


def test_dagsters_own_command_materializes_ours_and_the_users(built, workspace, instance):
    workspace.path("splits").unlink()
    (workspace.root / "assets.py").write_text(OWN_ASSET)
    command = [BIN / "dagster", "asset", "materialize", "-m", "assets_defs.definitions"]
    result = subprocess.run([*command, "--select", "splits,frame_count"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert dataset_bytes(workspace) == dataset_bytes(built)
    assert latest(instance, "frame_count").asset_materialization.metadata["frames"].value == 56
