"""How long a user waits for Dagster's UI, in Chromium. See docs/scale.md."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import click
import psutil
from playwright.sync_api import Page, sync_playwright

from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.settings.params_file import update_params_file
from hoc_pipeline.storage.workspace import Workspace

_PATIENCE_SECONDS = 90
_IDLE_SECONDS = 60  # in which the status sensor makes one plan


@click.command()
@click.argument("workspaces", nargs=-1, type=Workspace.at)
@click.option("--port", default=3911)
def main(workspaces: Sequence[Workspace], port: int) -> None:
    """Seconds by the clock. Each workspace has nothing stale. Its `generation` is changed, and then put back."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for workspace in workspaces:
            print(f"{len(open_dataset(workspace)):,} frames")
            page = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport={"width": 1600, "height": 1000})
            page.set_default_timeout(_PATIENCE_SECONDS * 1000)
            with _serving(workspace, port) as server:
                _walk(page, workspace)
                page.close()
                _idle(server)


def _walk(page: Page, workspace: Workspace) -> None:
    def see(path: str, text: str) -> None:
        page.goto(path)
        page.get_by_text(text).first.wait_for()

    _timed("the graph", lambda: see("/locations/hoc/asset-groups/dataset", "render_shards"))
    _timed("an asset's partitions", lambda: see("/assets/render_shards?view=partitions", "starter_00"))
    _timed("its check", lambda: see("/assets/render_shards?view=checks", "Up to date"))
    saved = workspace.params_file.read_bytes()
    try:
        update_params_file(workspace.params_file, {"generation": read_params(workspace).generation + 1})
        _timed("an edit shows there", page.get_by_text("out of date").first.wait_for)
    finally:
        workspace.params_file.write_bytes(saved)
    see("/locations/hoc/jobs/rebuild/playground", "Launch Run")
    page.get_by_role("button", name="Launch Run").first.click()
    _timed("`rebuild` with nothing stale", page.get_by_text("Success", exact=True).first.wait_for)


@contextmanager
def _serving(workspace: Workspace, port: int) -> Iterator[psutil.Process]:
    command = [sys.executable, "-m", "hoc_pipeline", "-C", workspace.root, "ui", "--port", str(port)]
    server = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)

    def until_it_answers() -> None:
        while server.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/server_info"):
                return
            time.sleep(0.1)
        raise click.ClickException(f"`hoc ui` stopped in {workspace.root}.")

    try:
        _timed("`hoc ui` answers", until_it_answers)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGINT)
        server.wait()


def _idle(server: psutil.Process) -> None:
    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children(recursive=True)))

    time.sleep(_IDLE_SECONDS / 2)  # for the run's process to end, and the sensor to catch up with it
    before = cpu_seconds()
    time.sleep(_IDLE_SECONDS)
    print(f"  {'idle, share of a core':32}{(cpu_seconds() - before) / _IDLE_SECONDS:6.0%}", flush=True)


def _timed(what: str, wait: Callable[[], object]) -> None:
    started = time.perf_counter()
    wait()
    print(f"  {what:32}{time.perf_counter() - started:6.1f}", flush=True)


if __name__ == "__main__":
    main()
