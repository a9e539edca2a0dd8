import re
import shlex
import shutil
from pathlib import Path

import psutil
import pytest
from distributed import Client

from hoc_pipeline import HocError
from hoc_pipeline.machine.workers import local_client
from tests.workspaces import build, dataset_bytes, set_params

PAGE = Path(__file__).parents[2] / "docs" / "cluster.md"
LOOPBACK = "127.0.0.1"


def commands_on_the_page(port):
    """Those of the scheduler, a machine's workers and a SLURM job, for one worker each on loopback."""
    interface = next(name for name, of in psutil.net_if_addrs().items() if LOOPBACK in (each.address for each in of))
    here = {"head-node": LOOPBACK, "ib0": interface, "8786": port, "--nworkers 16": "--nworkers 1", "$(hostname)": "a"}
    text = PAGE.read_text().replace("\\\n", " ")
    for there, value in here.items():
        text = text.replace(there, str(value))
    commands = re.findall(r"^(?:exec )?(dask .*)", text, re.MULTILINE)
    assert len(commands) == 3
    for command in commands:  # so that a slip on the page never opens this machine
        assert f"--host {LOOPBACK} " in command or f"--interface {interface} " in command
        assert f"--dashboard-address {LOOPBACK}:" in command
    return [shlex.split(command) for command in commands]


@pytest.fixture
def cluster(spawn, port):
    """(a client, the processes that the page's commands started)"""
    processes = [psutil.Process(spawn(*command).pid) for command in commands_on_the_page(port)]
    with Client(f"tcp://{LOOPBACK}:{port}", timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield client, processes


def test_the_pages_commands_listen_only_where_they_are_told(cluster):
    for process in cluster[1]:
        sockets = [socket for each in (process, *process.children(recursive=True)) for socket in each.net_connections()]
        listening = [socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN]
        assert len(listening) >= 2, "one for tasks and one for HTTP"
        assert set(listening) == {LOOPBACK}, process.cmdline()


def test_a_scheduler_and_two_workers_build_the_same_dataset(built, workspace, cluster):
    client, _ = cluster
    shutil.rmtree(workspace.data / "renders")
    set_params(workspace, {"cluster.scheduler": client.scheduler.address})

    build(workspace)
    assert list(client.run(lambda dask_worker: dask_worker.state.executed_count > 0).values()) == [True, True]
    assert dataset_bytes(workspace) == dataset_bytes(built)


def test_the_local_scheduler_refuses_a_client_without_its_key():
    with local_client(0) as client:
        address = client.scheduler.address
        assert address.startswith(f"tls://{LOOPBACK}:")
        with pytest.raises(OSError):
            Client(address.replace("tls:", "tcp:"), timeout=0.5, set_as_default=False)


def test_a_wrong_address_is_named(workspace):
    shutil.rmtree(workspace.data / "renders")
    set_params(workspace, {"cluster.scheduler": "htp://127.0.0.1:1"})
    with pytest.raises(HocError, match=r"params\.yaml: cluster\.scheduler"):
        build(workspace)
