"""Dagster's UI in Chromium, under the real daemon. Each test leaves screenshots in its temporary folder."""

import os
import shutil
import subprocess
import time
import urllib.request
from contextlib import suppress
from urllib.parse import quote

import dagster as dg
import pytest

from assets_defs.instance import workspace_instance
from assets_defs.partitions import partition_key
from assets_defs.records import latest
from assets_defs.runs import PART_OF
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.stages.graph import STAGES
from tests.operating import history
from tests.operating.test_dagster import OWN_ASSET
from tests.workspaces import BIN, PHOTO, SUN, add_photo, dataset_bytes, set_params, stale, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]
UNSYNCED = "{ assetNodes { assetKey { path } staleStatus } }"


class Ui:
    def __init__(self, spawn, workspace, port, browser, folder):
        self.workspace, self.url, self.folder = workspace, f"http://127.0.0.1:{port}", folder
        process = spawn("hoc", "-C", workspace.root, "ui", "--port", port)

        def answers():
            assert process.poll() is None, process.log.read_text()
            with suppress(OSError):
                return urllib.request.urlopen(f"{self.url}/server_info", timeout=5)

        wait_for(answers)
        self.page = browser.new_page(viewport={"width": 1600, "height": 1000})
        self.page.set_default_timeout(120_000)

    def see(self, path, text, name):
        if path:
            self.page.goto(f"{self.url}/{path}")
        self.page.get_by_text(text).first.wait_for()
        self.page.wait_for_timeout(1500)  # for what is drawn after the text
        self.page.screenshot(path=self.folder / f"{name}.png")

    def click(self, name, within=None):
        (self.page.get_by_role(within) if within else self.page).get_by_role("button", name=name).first.click()

    def unsynced(self):
        nodes = self.page.request.post(f"{self.url}/graphql", data={"query": UNSYNCED}).json()["data"]["assetNodes"]
        return {"/".join(node["assetKey"]["path"]) for node in nodes if node["staleStatus"] == "STALE"}

    def switch(self, kind, verb, name):
        home = {"DAGSTER_HOME": str(self.workspace.state / "dagster")}
        command = [BIN / "dagster", kind, verb, name]
        subprocess.run(command, cwd=self.workspace.root, env=os.environ | home, check=True, capture_output=True)


@pytest.fixture
def open_ui(spawn, workspace, port, browser, tmp_path):
    opened = []
    yield lambda: opened.append(Ui(spawn, workspace, port, browser, tmp_path)) or opened[0]
    for ui in opened:
        ui.page.screenshot(path=tmp_path / "last.png")
        ui.page.close()


@pytest.fixture
def instance(workspace):
    with workspace_instance(workspace) as instance:
        yield instance


def ended(instance, seconds=600, **which):
    def runs():
        time.sleep(1)
        found = instance.get_runs(dg.RunsFilter(**which))
        return found if found and all(run.is_finished for run in found) else []

    return wait_for(runs, seconds)


def test_materialize_all_from_nothing_then_the_report_and_a_preview(built, workspace, open_ui):
    shutil.rmtree(workspace.data)
    shutil.rmtree(workspace.state)
    (workspace.root / "assets.py").write_text(OWN_ASSET)
    ui = open_ui()
    ui.page.goto(f"{ui.url}/asset-groups")
    ui.click("Materialize all")
    ui.page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    ui.click("Launch", "dialog")
    ui.page.goto("about:blank")

    with workspace_instance(workspace) as instance:
        (backfill,) = wait_for(instance.get_backfills)
        wait_for(lambda: time.sleep(1) or instance.get_backfill(backfill.backfill_id).status.name != "REQUESTED", 900)
        assert instance.get_backfill(backfill.backfill_id).status.name == "COMPLETED_SUCCESS"
        assert all(run.is_success for run in ended(instance))
        history.assert_versions_match_the_disk(instance, workspace)
        assert latest(instance, "frame_count").asset_materialization.metadata["frames"].value == 56
    assert not stale(workspace)
    assert dataset_bytes(workspace) == dataset_bytes(built)
    wait_for(lambda: not ui.unsynced())

    ui.see("assets/manifest?view=checks&checkDetail=expectations", "expectations met", "checks")
    ui.page.goto(f"{ui.url}/assets/render_shards?view=events")
    ui.page.get_by_text("Show Markdown").first.click()
    ui.page.wait_for_function("document.querySelector('img[alt=preview]')?.naturalWidth > 0")
    ui.see(None, "Frames drawn at random", "preview")
    ui.see("assets/report", "Open it", "report asset")
    ui.page.goto(ui.page.get_by_role("link", name="Open it").get_attribute("href"))
    ui.see(None, "Data card", "report")


def test_edits_failures_typos_and_force(workspace, instance, open_ui):
    ui, lights = open_ui(), workspace.inputs / "backgrounds" / PHOTO / "lights.yaml"
    assert not ui.unsynced()
    ui.see("assets/light_rigs?view=checks", "Up to date", "current")
    lights.write_text(SUN)
    set_params(workspace, {"train.steps": 3})
    ui.see(None, "1 of 2 out of date: lights.yaml was added", "stale check")  # with no reload
    wait_for(lambda: history.shown_stale(instance) == {STAGES[stage].asset for stage, _ in stale(workspace)})
    assert {"trained_weights"} <= ui.unsynced() <= history.shown_stale(instance)
    ui.see(
        f"assets/light_rigs?view=partitions&partition={quote(partition_key(PHOTO))}",
        "Out of date: lights.yaml",
        "stale partition",
    )
    ui.see("locations/hoc/asset-groups/model", "Unsynced", "stale graph")
    lights.unlink()
    set_params(workspace, {"train.steps": 2})
    wait_for(lambda: not history.shown_stale(instance) and not ui.unsynced())
    ui.see(f"assets/light_rigs?view=partitions&partition={quote(partition_key(PHOTO))}", "Up to date", "undone")

    broken = add_photo(workspace, "broken") / "depth.png"
    broken.write_bytes(broken.read_bytes()[:200])
    ui.page.goto(f"{ui.url}/locations/hoc/jobs/rebuild/playground")
    wait_for(lambda: "broken" in instance.get_dynamic_partitions("background"))
    ui.click("Launch Run")
    (failed,) = ended(instance, job_name="make_backgrounds", statuses=[dg.DagsterRunStatus.FAILURE])
    ended(instance)
    assert history.failed_partitions(instance) == {"backgrounds": {"broken"}}
    ui.see(f"runs/{failed.tags[PART_OF]}", "depth.png", "failed run")
    ui.see("locations/hoc/asset-groups/scenes", "1 failed", "failed graph")
    shutil.rmtree(broken.parent)

    before = history.written(workspace)
    ui.page.goto(f"{ui.url}/locations/hoc/jobs/rebuild/playground")
    ui.page.locator(".CodeMirror").evaluate(
        "editor => editor.CodeMirror.setValue('resources: {workspace: {config: {force: [report]}}}')"
    )
    ui.see(None, "force", "launchpad")
    ui.page.wait_for_timeout(3000)  # it validates the text before it lets it be launched
    ui.click("Launch Run")
    wait_for(lambda: ("report", None) in history.rewritten(workspace, before))
    ended(instance)

    workspace.params_file.write_text("trian: {steps: 3}\n")
    ui.page.goto(f"{ui.url}/asset-groups")
    ui.click("Reload definitions")
    ui.page.get_by_text("Definitions reloaded").first.wait_for()
    ui.see("assets/report?view=checks", "trian: unknown key", "typo")


def test_the_sensor_and_the_schedule_show_their_steps_and_can_be_cancelled(workspace, instance, open_ui):
    set_params(workspace, {"schedule.cron": "* * * * *", "train.steps": 100_000})
    ui = open_ui()
    ui.switch("sensor", "start", "inputs_changed")
    started = dg.RunsFilter(job_name="make_trained_weights", statuses=[dg.DagsterRunStatus.STARTED])
    (child,) = wait_for(lambda: time.sleep(1) or instance.get_runs(started), 400)
    ui.see(f"runs/{child.tags[PART_OF]}", "of 100,000 steps", "progress")
    ui.see(f"runs/{child.run_id}", "make_trained_weights", "child")
    ui.click("Terminate")
    ui.click("Terminate 1 run", "dialog")
    assert [run.status.name for run in ended(instance, 120, tags={PART_OF: child.tags[PART_OF]})] == ["CANCELED"] * 2
    ui.see(f"runs/{child.tags[PART_OF]}", "Canceled", "cancelled")
    ui.page.goto("about:blank")

    set_params(workspace, {"train.steps": 2})
    ui.switch("schedule", "start", "new_generation")
    wait_for(lambda: instance.get_runs(dg.RunsFilter(job_name="regenerate")))
    ui.switch("schedule", "stop", "new_generation")
    (run,) = ended(instance, job_name="regenerate")
    assert (run.status.name, run.tags["hoc/generation"], read_params(workspace).generation) == ("SUCCESS", "1", 1)
    family = {member.job_name for member in instance.get_runs(dg.RunsFilter(tags={PART_OF: run.run_id}))}
    assert family >= {"make_render_shards", "make_trained_weights", "make_report"}
    assert not stale(workspace)
    history.assert_versions_match_the_disk(instance, workspace)
    ui.see(f"runs/{run.run_id}", "adopt", "generation")
    assert not ui.unsynced()
