import json
import os
import subprocess

import pytest

from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending
from hoc_pipeline.storage.workspace import Workspace
from tests.workspaces import BIN, dataset_bytes, set_params

ENVIRONMENT = os.environ | {
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    **{f"GIT_{who}_{what}": "hoc@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


def run(folder, *commands):
    for command in commands:
        result = subprocess.run(command.split(), cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
        assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@pytest.fixture
def versioned(workspace, tmp_path, monkeypatch):
    """Under the git settings of many a Windows machine and C++ programmer."""
    (tmp_path / "ignored").write_text("*.obj\n*.stl\n")
    (tmp_path / "gitconfig").write_text(f"[core]\nautocrlf = true\nexcludesFile = {tmp_path / 'ignored'}\n")
    monkeypatch.setitem(ENVIRONMENT, "GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    run(workspace.root, f"dvc remote add -d store {tmp_path / 'remote'}", "dvc repro")
    run(workspace.root, "git add -A", "git commit -m first", "git tag first", "dvc push")
    return workspace


def test_a_commit_brings_its_dataset_back(built, versioned, tmp_path):
    set_params(versioned, {"generation": 1})
    run(versioned.root, "dvc repro dataset", "git commit -am second")
    assert dataset_bytes(versioned) != dataset_bytes(built)

    run(versioned.root, "git checkout first", "dvc checkout", f"git clone . {tmp_path / 'clone'}")
    run(tmp_path / "clone", "dvc pull")
    for restored in (versioned, Workspace(tmp_path / "clone")):
        assert dataset_bytes(restored) == dataset_bytes(built)
        assert not pending(plan_workspace(restored))
        assert json.loads(run(restored.root, "dvc status --json")) == {}


@pytest.mark.slow
def test_experiments_metrics_and_plots(built, versioned):
    run(versioned.root, "dvc exp run -S train.steps=3")
    assert plan_workspace(versioned).params.train.steps == 3
    assert not pending(plan_workspace(versioned))
    assert dataset_bytes(versioned) == dataset_bytes(built)
    shown = run(versioned.root, "dvc metrics show")
    assert "test.15deg10cm" in shown and len(shown) < 1000
    every = json.loads(run(versioned.root, "dvc metrics diff --all --json --targets metrics.json"))
    assert "sensor.exact.umeyama.mean.iou50" in every["metrics.json"]
    assert "data/model/curves.csv" in json.loads(run(versioned.root, "dvc plots diff --json"))["data"]
