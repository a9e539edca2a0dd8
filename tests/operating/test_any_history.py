"""Whatever happened to a workspace, a build leaves it equal to a clean build of the same inputs and splits."""

import os
import random
import shutil
import signal
import time

import pytest

from hoc_pipeline.storage.workspace import Workspace
from tests.workspaces import PHOTO, SUN, add_box, add_photo, build, dataset_bytes, set_params, stale, wait_for

EDITS = {
    "lights": lambda w, n: (w.inputs / "backgrounds" / PHOTO / "lights.yaml").write_text(SUN.replace("3", str(n + 1))),
    "photo": lambda w, n: add_photo(w, f"photo {n}", seed=n),
    "mesh": lambda w, n: add_box(w, f"mesh {n}", (0.08, 0.05, 0.12 + n / 1000)),
    "starter": lambda w, n: set_params(w, {"backgrounds.starter": 0}),
    "generation": lambda w, n: set_params(w, {"generation": n}),
    "companions": lambda w, n: set_params(w, {"scene.companions": n % 2}),
    "splits": lambda w, n: w.splits_file.write_text("val: [gen_box_00]\ntest: [gen_stem_00]\n"),
}


def copy_edits(source, destination):
    shutil.rmtree(destination / "inputs", ignore_errors=True)
    shutil.copytree(source / "inputs", destination / "inputs")
    for name in ("params.yaml", "splits.yaml"):
        shutil.copy(source / name, destination)
    return destination


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [0, 1])
def test_any_sequence_of_edits_undos_kills_and_builds(workspace, spawn, tmp_path, seed):
    rng, earlier = random.Random(seed), []
    set_params(workspace, {"poses.per_grasp": 0, "poses.on_table": 2})
    steps = ["edit"] * 7 + ["undo"] * 3 + ["kill"] * 3 + ["build"] * 4 + ["delete"]
    rng.shuffle(steps)
    for number, step in enumerate(steps):
        if step == "edit":
            earlier.append(copy_edits(workspace.root, tmp_path / f"before {number}"))
            rng.choice(list(EDITS.values()))(workspace, number)
        elif step == "undo" and earlier:
            copy_edits(earlier.pop(), workspace.root)
        elif step == "build":
            build(workspace, rng.choice(["dataset", "dataset", "sampled_poses"]))
        elif step == "delete":
            shutil.rmtree(rng.choice(sorted(workspace.data.glob("[lors]*/*/"))))
        elif step == "kill":
            before = stale(workspace, "dataset")
            process = spawn("hoc", "-C", workspace.root, "build", "dataset")
            wait_for(lambda: process.poll() is not None or stale(workspace, "dataset") != before)  # noqa: B023
            time.sleep(rng.uniform(0, 1))
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    build(workspace)
    clean = Workspace(copy_edits(workspace.root, tmp_path / "clean"))
    build(clean)
    assert dataset_bytes(workspace) == dataset_bytes(clean)
