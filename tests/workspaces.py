"""Small real workspaces, and ways to build and compare them."""

import json
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.background import depth_to_stored
from hoc_pipeline.building.session import building
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending
from hoc_pipeline.settings.params_file import update_params_file
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.stages.graph import TARGETS
from hoc_pipeline.storage.stamps import checksum

BIN = Path(sys.executable).parent
PHOTO = "Café table, [left]...1"
HOSTILE = '<img src=x onerror=alert(1)> "é" & co'
SUN = "lights:\n  - type: sun\n    strength: 3\n    direction: [0.3, 1, 0.2]\n"
CAMERA = Camera(fx=250, fy=235, cx=133.5, cy=88.25, width=256, height=192)


def table_photo(camera=CAMERA, height_m=0.55, pitch_deg=35, seed=0):
    """(rgb, depth_m, the table's normal): a bare table with a wall behind it."""
    pitch = np.radians(pitch_deg)
    up, forward = np.array([0, -np.cos(pitch), -np.sin(pitch)]), np.array([0, -np.sin(pitch), np.cos(pitch)])
    rays = camera.rays()
    table, wall = height_m / np.maximum(-(rays @ up), 1e-6), 1.5 / np.maximum(rays @ forward, 1e-6)
    rgb = np.where((table < wall)[..., None], (170, 140, 110), (200, 200, 205))
    rgb = rgb + np.random.default_rng(seed).normal(0, 2, rgb.shape)
    return rgb.astype(np.uint8), np.minimum(table, wall).astype(np.float32), up


def add_photo(workspace, name, **how):
    folder = workspace.inputs / "backgrounds" / name
    folder.mkdir(parents=True)
    rgb, depth_m, _ = table_photo(**how)
    write_image(folder / "rgb.png", rgb)
    write_image(folder / "depth.png", depth_to_stored(depth_m))
    (folder / "camera.json").write_text(json.dumps(asdict(CAMERA) | {"depth_unit_m": 0.001}))
    return folder


def add_box(workspace, name, extents=(0.1, 0.05, 0.16)):
    import trimesh

    folder = workspace.inputs / "objects" / "box" / name
    folder.mkdir(parents=True)
    trimesh.creation.box(extents).export(folder / "box.stl")
    (folder / "object.yaml").write_text("up: z\n")
    return folder


def tiny_workspace(folder):
    """A starter scene and a photo, three generated containers and a mesh: 56 frames."""
    values = {
        "backgrounds.starter": 1,
        "backgrounds.long_side": 256,
        "objects.generated_per_category": 1,
        "objects.categories": ["box", "nonstem", "stem"],
        "scene.companions": 2,
        "poses.max_distance_m": 1.6,
        "train.steps": 2,
        "train.batch": 4,
        "train.pretrained": "none",
        "cluster.workers": 2,
    }
    workspace = init_workspace(folder, values=values)
    add_photo(workspace, PHOTO)
    add_box(workspace, HOSTILE)
    workspace.splits_file.write_text(f"val: [gen_stem_00]\ntest: [{json.dumps(HOSTILE)}]\n")
    return workspace


def set_params(workspace, values):
    update_params_file(workspace.params_file, values)


def hoc(workspace, *args, check=True):
    command = [BIN / "hoc", "-C", workspace.root, *args]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in result.stderr, result.stderr
    assert not check or result.returncode == 0, result.stderr
    return result


def build(workspace, target="dataset"):
    """Builds without Dagster, which saves seconds. Returns the (stage, name) of all that was made."""
    with building(workspace) as running:
        running.ensure(running.plan.for_target(target))
    return {unit.key for unit in running.made}


def stale(workspace, target=None):
    """The reason, by (stage, name)."""
    return {unit.key: verdict.reason for unit, verdict in pending(plan_workspace(workspace), target).items()}


def dataset_bytes(workspace):
    """Checksums of every file of the dataset, by path."""
    stages = {stage.name for stage in TARGETS["dataset"]}
    paths = (path.relative_to(workspace.data) for path in workspace.data.rglob("*") if path.is_file())
    return {path.as_posix(): checksum(workspace.data / path) for path in paths if path.parts[0].split(".")[0] in stages}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s"
        time.sleep(0.1)
    return found
