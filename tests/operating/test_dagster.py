import os
import shutil
import subprocess
import time
import urllib.request
from contextlib import suppress

import dagster as dg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets_defs.definitions import defs
from assets_defs.instance import workspace_instance
from assets_defs.partitions import background_of, partition_key
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.storage.stamps import read_stamp
from tests.workspaces import BIN, PHOTO, add_photo, dataset_bytes, set_params, wait_for

UPSTREAM = {
    "backgrounds": set(),
    "plane_normals": {"backgrounds"},
    "light_rigs": {"plane_normals"},
    "objects": set(),
    "grasp_sets": {"objects"},
    "sampled_poses": {"plane_normals", "grasp_sets"},
    "render_shards": {"sampled_poses", "light_rigs"},
    "manifest": {"render_shards"},
    "splits": {"manifest"},
    "trained_weights": {"splits"},
    "predictions": {"trained_weights"},
    "metric_tables": {"predictions"},
    "ccm_metrics": {"trained_weights"},
    "report": {"metric_tables"},
}


def open_ui(spawn, workspace, port):
    process = spawn("hoc", "-C", workspace.root, "ui", "--port", port)

    def answers():
        assert process.poll() is None, process.log.read_text()
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info", timeout=5)

    wait_for(answers)


def ended_runs(instance, **which):
    runs = instance.get_runs(dg.RunsFilter(**which))
    return runs if runs and all(run.is_finished for run in runs) else []


def test_the_graph(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    definitions = defs()
    nodes = definitions.resolve_asset_graph().asset_nodes
    assert {node.key.path[0]: {key.path[0] for key in node.parent_keys} for node in nodes} == UPSTREAM
    assert all(node.description for node in nodes)
    assert [sensor.default_status.name for sensor in definitions.sensors] == ["STOPPED"]
    assert [schedule.default_status.name for schedule in definitions.schedules] == ["STOPPED"]


@given(st.text(".,|[]%2Ea é\t", min_size=1))
def test_any_name_makes_a_partition_key(name):
    dg.StaticPartitionsDefinition([partition_key(name)])  # raises on a key that Dagster forbids
    assert background_of(partition_key(name)) == name


def test_a_build_from_the_cli_is_recorded_with_versions_previews_and_checks(workspace):
    with workspace_instance(workspace) as instance:
        assert set(instance.get_dynamic_partitions("background")) == {"starter_00", partition_key(PHOTO)}
        latest = {
            name: instance.get_latest_materialization_event(dg.AssetKey(name)).asset_materialization
            for name in UPSTREAM
        }
        for name in ("grasp_sets", "manifest", "splits"):
            check = instance.get_latest_asset_check_evaluation_record(
                dg.AssetCheckKey(dg.AssetKey(name), "expectations")
            )
            assert check.evaluation.passed
    assert latest["manifest"].tags["dagster/data_version"] == read_stamp(workspace.path("manifest")).fingerprint
    assert latest["manifest"].metadata["frames"].value == 56
    assert {name for name, event in latest.items() if "preview" not in event.metadata} == {"report", "ccm_metrics"}


def test_dagsters_own_command_materializes(built, workspace):
    workspace.path("splits").unlink()
    command = [BIN / "dagster", "asset", "materialize", "-m", "assets_defs.definitions", "--select", "manifest+"]
    result = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert dataset_bytes(workspace) == dataset_bytes(built)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_materialize_all_in_the_browser(built, workspace, spawn, port, browser, tmp_path):
    page = browser.new_page(viewport={"width": 1500, "height": 950})
    page.set_default_timeout(90_000)
    shutil.rmtree(workspace.data)
    shutil.rmtree(workspace.state)
    open_ui(spawn, workspace, port)
    page.goto(f"http://127.0.0.1:{port}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name="Launch").click()

    with workspace_instance(workspace) as instance:
        (backfill,) = wait_for(instance.get_backfills)
        wait_for(lambda: instance.get_backfill(backfill.backfill_id).status.name != "REQUESTED", 800)
        assert instance.get_backfill(backfill.backfill_id).status.name == "COMPLETED_SUCCESS"
        assert all(run.is_success for run in wait_for(lambda: ended_runs(instance)))
    assert not pending(plan_workspace(workspace))
    assert dataset_bytes(workspace) == dataset_bytes(built)

    page.reload()
    page.get_by_role("button", name="Materialize all").wait_for()
    page.wait_for_timeout(3000)  # the graph is laid out after its toolbar shows
    page.keyboard.press("Alt+E")  # opens every group
    page.get_by_text("trained_weights").first.wait_for()
    page.screenshot(path=tmp_path / "graph.png")
    page.goto(f"http://127.0.0.1:{port}/assets/manifest?view=checks")
    page.get_by_text("expectations met").first.wait_for()
    page.screenshot(path=tmp_path / "checks.png")
    page.goto(f"http://127.0.0.1:{port}/assets/render_shards?view=events")
    page.get_by_text("Show Markdown").first.click()
    page.wait_for_function("document.querySelector('img[alt=preview]')?.naturalWidth > 0")
    page.screenshot(path=tmp_path / "preview.png")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_sensor_and_the_schedule_under_the_daemon(workspace, spawn, port):
    def switch(kind, verb, name):
        command = [BIN / "dagster", kind, verb, name]
        home = {"DAGSTER_HOME": str(workspace.state / "dagster")}
        subprocess.run(command, cwd=workspace.root, env=os.environ | home, check=True, capture_output=True)

    set_params(workspace, {"schedule.cron": "* * * * *"})
    open_ui(spawn, workspace, port)
    switch("sensor", "start", "inputs_changed")
    add_photo(workspace, "new", seed=2)
    with workspace_instance(workspace) as instance:
        assert [run.is_success for run in wait_for(lambda: ended_runs(instance, job_name="rebuild"), 400)] == [True]
        assert "new" in instance.get_dynamic_partitions("background")
        assert not pending(plan_workspace(workspace))

        switch("schedule", "start", "new_generation")
        wait_for(lambda: instance.get_runs(dg.RunsFilter(job_name="regenerate")))
        switch("schedule", "stop", "new_generation")
        (run,) = wait_for(lambda: ended_runs(instance, job_name="regenerate"), 400)
        assert run.is_success
        assert run.tags["hoc/generation"] == "1"

        (sensor,) = [state for state in instance.all_instigator_state() if state.instigator_name == "inputs_changed"]

        def verdicts():
            ticks = instance.get_ticks(sensor.instigator_origin_id, sensor.selector_id, after=ended)
            return [tick for tick in ticks if (tick.skip_reason or "").startswith("Nothing")]

        ended = time.time()
        wait_for(verdicts)
        assert len(instance.get_runs(dg.RunsFilter(job_name="rebuild"))) == 1
    assert read_params(workspace).generation == 1
    assert not pending(plan_workspace(workspace))
