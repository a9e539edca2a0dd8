import shutil

import pytest
from distributed import Client

from hoc_pipeline import HocError
from tests.workspaces import build, dataset_bytes, set_params


def test_a_scheduler_and_two_workers_build_the_same_dataset(built, workspace, spawn, port):
    address, private = f"tcp://127.0.0.1:{port}", ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
    spawn("dask", "scheduler", "--port", port, "--no-dashboard", *private)
    for number in range(2):
        spawn("dask", "worker", address, "--nthreads", 1, "--name", f"node-{number}", "--no-dashboard", *private)
    shutil.rmtree(workspace.data / "renders")
    set_params(workspace, {"cluster.scheduler": address})

    with Client(address, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
        build(workspace)
        assert list(client.run(lambda dask_worker: dask_worker.state.executed_count > 0).values()) == [True, True]
    assert dataset_bytes(workspace) == dataset_bytes(built)


def test_a_wrong_address_is_named(workspace):
    shutil.rmtree(workspace.data / "renders")
    set_params(workspace, {"cluster.scheduler": "htp://127.0.0.1:1"})
    with pytest.raises(HocError, match=r"params\.yaml: cluster\.scheduler"):
        build(workspace)
