import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from hoc_pipeline.building.session import locked
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.storage.stamps import stamp_path
from tests.workspaces import dataset_bytes, hoc, wait_for

KILLED_WHILE_CREATING = """
import os, signal, sys, sqlalchemy
from hoc_pipeline.cli.main import main

@sqlalchemy.event.listens_for(sqlalchemy.Table, "after_create")
def die(table, connection, **_):
    if table.name == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)

main(["-C", *sys.argv[2:]])
"""


def finished_shards(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.data.glob("renders/*/*.stamp")}


def alive_in_group(group):
    found = []
    for process in psutil.process_iter():
        try:
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
        except (ProcessLookupError, psutil.NoSuchProcess):
            continue
    return found


def start_rendering(spawn, workspace):
    """A build, once it has finished one more shard."""
    before = len(finished_shards(workspace))
    process = spawn("hoc", "-C", workspace.root, "build", "dataset")
    wait_for(lambda: len(finished_shards(workspace)) > before or process.poll() is not None)
    return process


@pytest.mark.slow
def test_ctrl_c_a_kill_and_a_dead_worker_lose_nothing(built, workspace, spawn):
    shutil.rmtree(workspace.data / "renders")
    kept = {}
    for stop in (lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGKILL)):
        process = start_rendering(spawn, workspace)
        listening = []
        for member in alive_in_group(process.pid):
            with suppress(psutil.NoSuchProcess):  # a short-lived child may have ended since it was listed
                listening += [c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"]
        assert set(listening) == {"127.0.0.1"}
        stop(process.pid)
        assert process.wait(60) != 0
        wait_for(lambda: not alive_in_group(process.pid), 20)  # noqa: B023
        assert "Traceback" not in process.log.read_text()
        assert "100%" not in process.log.read_text()
        kept = finished_shards(workspace) | kept

    process = start_rendering(spawn, workspace)
    workers = [child for child in psutil.Process(process.pid).children() if "spawn_main" in " ".join(child.cmdline())]
    workers[0].kill()
    assert process.wait(240) == 0, process.log.read_text()
    assert kept.items() <= finished_shards(workspace).items()
    assert dataset_bytes(workspace) == dataset_bytes(built)


def test_a_second_build_waits(workspace, spawn):
    with locked(workspace):
        process = spawn("hoc", "-C", workspace.root, "build")
        wait_for(lambda: "Another build is running" in process.log.read_text())
        assert process.poll() is None
    assert process.wait(60) == 0


@pytest.mark.parametrize(("table", "command"), [("event_logs", "build"), ("runs", "ui")])
def test_a_kill_while_dagster_creates_its_tables(workspace, table, command):
    shutil.rmtree(workspace.state / "dagster")
    shutil.rmtree(workspace.path("report"))  # with nothing stale, a build does not start Dagster
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_CREATING, table, workspace.root, command], timeout=60)
    assert killed.returncode == -signal.SIGKILL
    hoc(workspace, "build")
    assert workspace.path("report").exists()
    assert not list((workspace.state / "dagster").glob("*.partial"))


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_twenty_kills_at_random_moments(built, workspace, spawn):
    shutil.rmtree(workspace.data)
    shutil.rmtree(workspace.state)
    rng, kills, units = random.Random(0), 0, plan_workspace(workspace).for_target("dataset")

    def stamps():
        paths = (stamp_path(unit.output) for unit in units)
        return {path: path.stat().st_mtime_ns for path in paths if path.exists()}

    while kills < 20:
        before = stamps()
        process = spawn("hoc", "-C", workspace.root, "build", "dataset")
        if rng.random() < 0.7:  # otherwise it dies while it starts up
            wait_for(lambda: len(stamps()) > len(before) or process.poll() is not None)  # noqa: B023
        time.sleep(rng.uniform(0, 2))
        if process.poll() is None:
            (os.kill, os.killpg)[kills % 2](process.pid, signal.SIGKILL)
            kills += 1
        process.wait()
        wait_for(lambda: not alive_in_group(process.pid), 20)  # noqa: B023
        assert before.items() <= stamps().items()
        if process.returncode == 0:
            assert dataset_bytes(workspace) == dataset_bytes(built)
            shutil.rmtree(workspace.data)
    hoc(workspace, "build", "dataset")
    assert dataset_bytes(workspace) == dataset_bytes(built)


@pytest.mark.slow
def test_a_full_disk(built, workspace, tmp_path):
    disk = tmp_path / "small disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root")
    try:
        shutil.rmtree(workspace.data / "renders")
        small = type(workspace)(shutil.copytree(workspace.root, disk / "workspace"))
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 400_000))
        result = hoc(small, "build", "dataset", check=False)
        assert result.returncode == 1
        assert "No space left" in result.stderr or "disk is full" in result.stderr
        kept = finished_shards(small)
        (disk / "filler").unlink()
        hoc(small, "build", "dataset")
        assert kept.items() <= finished_shards(small).items()
        assert dataset_bytes(small) == dataset_bytes(built)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
