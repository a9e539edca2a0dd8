import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from hoc_pipeline.storage.workspace import Workspace
from tests.workspaces import hoc, tiny_workspace

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real photos, meshes and format samples by other people, kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """A tiny workspace that `hoc build` has taken through to the report, once for all tests. Do not change it."""
    base = tmp_path_factory.getbasetemp()
    workspace = Workspace((base if worker_id == "master" else base.parent) / "built")
    with FileLock(workspace.root.with_suffix(".lock")):
        if not workspace.root.exists():
            hoc(tiny_workspace(workspace.root), "build")
    assert workspace.path("report").exists(), "the first build failed"
    return workspace


@pytest.fixture
def workspace(built, tmp_path):
    """A copy of `built`, in another place."""
    return Workspace(shutil.copytree(built.root, tmp_path / "work space", symlinks=True))


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is absent")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
