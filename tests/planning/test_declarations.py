"""Dagster's graph, the plan and dvc.yaml all come from the stages' declarations."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import dagster as dg
import pytest

from assets_defs.definitions import defs
from assets_defs.instance import workspace_instance
from assets_defs.records import latest
from hoc_pipeline.building.produce import task_for
from hoc_pipeline.building.session import building
from hoc_pipeline.graph.job import UndeclaredError
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.stages.backgrounds import PHOTOS, backgrounds
from hoc_pipeline.stages.graph import ASSETS, STAGES
from hoc_pipeline.stages.lights import lights
from hoc_pipeline.storage.files import read_yaml
from tests.workspaces import PHOTO, set_params
from tools import stage_versions

ROOT = Path(__file__).parents[2]


def test_dagsters_graph_is_the_plans(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    definitions = defs()
    nodes = {node.key.to_user_string(): node for node in definitions.resolve_asset_graph().asset_nodes}
    parents = {name: {key.to_user_string() for key in node.parent_keys} for name, node in nodes.items()}
    planned, plan = {}, plan_workspace(workspace)
    for unit in plan.units.values():
        others = {other.stage.asset for other in unit.upstream} - {unit.stage.asset}
        planned.setdefault(unit.stage.asset, set()).update(others, unit.by_source)
    idle = ASSETS.keys() - planned.keys()
    assert {asset: parents[asset] - idle for asset in planned} == planned
    assert parents["plane_normals"] == {"backgrounds"}
    assert parents["backgrounds"] == {"photos", "params/seed", "params/backgrounds"}
    assert {name for name, node in nodes.items() if node.is_materializable} == ASSETS.keys()
    assert all(node.description and (node.code_version or name not in ASSETS) for name, node in nodes.items())
    running = [
        each.name for each in (*definitions.sensors, *definitions.schedules) if each.default_status.name == "RUNNING"
    ]
    assert running == ["workspace_status"]


def test_dvc_watches_all_that_the_plan_reads_and_holds_all_that_it_makes(workspace):
    stages = read_yaml(workspace.root / "dvc.yaml")["stages"]

    def covered(path, places):
        return any(path.is_relative_to(workspace.root / place) for place in places)

    for unit in plan_workspace(workspace).units.values():
        dvc = stages[unit.stage.target]
        outs = [path for out in dvc["outs"] for path in out]
        assert covered(unit.output, outs)
        assert all(covered(other.output, outs + dvc["deps"]) for other in unit.upstream)
        assert all(covered(path, dvc["deps"]) for found in unit.found.values() for path in found.files.values())
        assert {label.removeprefix("param:") for label in unit.inputs if label.startswith("param:")} <= {*dvc["params"]}
    assert all((workspace.root / path).exists() for stage in stages.values() for out in stage["outs"] for path in out)


def test_a_build_keeps_dvc_yaml_true_and_the_users_own_stage_in_it(workspace):
    path = workspace.root / "dvc.yaml"
    path.write_text(path.read_text().replace("stages:\n", "stages:\n  mine:  # keep me\n    cmd: echo\n"))
    (workspace.root / "start.safetensors").touch()
    set_params(workspace, {"train.pretrained": "start.safetensors"})
    with building(workspace):
        assert "start.safetensors" in read_yaml(path)["stages"]["train"]["deps"]
    assert "mine:  # keep me" in path.read_text()
    for text in ("stages: [a, b]", "<<<<<<< HEAD\nstages:\n  a: 1", "stages:\n  train:\n"):
        path.write_text(text)
        with building(workspace):
            assert path.read_text() == text


def test_a_stage_cannot_read_what_it_did_not_declare(workspace):
    with building(workspace) as build:
        build.to_make(build.plan.units.values())
        surface, shard = (
            task_for(build.plan, build.kept, build.plan.units[key], build.stamps).job
            for key in (("surfaces", PHOTO), ("renders", f"{PHOTO}/gen_box_00"))
        )
    assert surface.path(backgrounds) == workspace.path("backgrounds", PHOTO)
    assert shard.params.render.quality == "default"
    for read in (
        lambda: surface.path(lights, PHOTO),
        lambda: surface.path(backgrounds, "starter_00"),
        lambda: surface.workspace.inputs,
    ):
        with pytest.raises(UndeclaredError):
            read()
    with pytest.raises(KeyError):
        surface.read(PHOTOS)
    with pytest.raises(AttributeError):
        print(shard.params.poses)


def test_adding_an_asset_takes_the_file_and_the_line_in_contributing(workspace, tmp_path):
    for package in ("hoc_pipeline", "assets_defs"):
        shutil.copytree(ROOT / package, tmp_path / package)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    (tmp_path / "hoc_pipeline" / "stages" / "brightness.py").write_text(example)
    graph = tmp_path / "hoc_pipeline" / "stages" / "graph.py"
    graph.write_text(graph.read_text().replace('    "lights",\n', '    "lights",\n    "brightness",\n'))

    command = [sys.executable, "-m", "hoc_pipeline", "-C", workspace.root, "build", "photo_brightness"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
    assert (workspace.data / "brightness" / PHOTO / "brightness.json").exists()
    assert {"data/brightness": {"persist": True}} in read_yaml(workspace.root / "dvc.yaml")["stages"]["dataset"]["outs"]
    with workspace_instance(workspace) as instance:
        assert 100 < latest(instance, "photo_brightness", PHOTO).asset_materialization.metadata["mean"].value < 200


def test_no_stages_code_has_changed_without_a_word_on_its_version():
    now = stage_versions.current()
    assert now == json.loads(stage_versions.RECORD.read_text()), "run `python -m tools.stage_versions`"
    edited = now | {"renders": now["renders"] | {"code": "edited"}}
    assert stage_versions.undecided(now, edited) == ["renders"]
    assert not stage_versions.undecided(now, edited | {"renders": {"code": "edited", "version": 99}})


def test_a_raised_version_makes_outputs_stale_unless_the_old_one_stays_valid():
    stage = replace(STAGES["surfaces"], version=7, valid_since=None)
    assert [stage.accepts(version) for version in (6, 7, 8)] == [False, True, False]
    assert [replace(stage, valid_since=6).accepts(version) for version in (5, 6, 7)] == [False, True, True]


def test_only_dagsters_public_names_are_used():
    sources = "".join(path.read_text() for path in (ROOT / "assets_defs").glob("*.py"))
    assert set(re.findall(r"^\s*((?:from|import) dagster.*)", sources, re.MULTILINE)) == {"import dagster as dg"}
    assert all(name in dir(dg) for name in re.findall(r"\bdg\.(\w+)", sources))


def test_planning_loads_nothing_heavy(workspace):
    program = f"""
import sys
from hoc_pipeline.planning.status import status
from hoc_pipeline.planning.plan import Workspace, plan_workspace
status(plan_workspace(Workspace.at({str(workspace.root)!r})))
print(*{{"bpy", "open3d", "trimesh", "torch", "dagster", "distributed", "pandas", "scipy"}} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
