import os
import signal
import socket
import subprocess
from contextlib import suppress

import pytest

from tests.workspaces import BIN


@pytest.fixture
def spawn(tmp_path):
    """Starts one of the environment's programs in a process group of its own, and ends the group afterwards."""
    started = []

    def start(program, *args, cwd=None):
        log = tmp_path / f"{program}-{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [BIN / program, *map(str, args)],
                cwd=cwd,
                stdout=file,
                stderr=file,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(
                    signal.SIGINT, signal.SIG_DFL
                ),  # as at a terminal, even if the tests run in the background
            )
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
