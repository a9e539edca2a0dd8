"""Trains, scores and predicts on a stored dataset. `.ci/newest-python` runs it in an empty folder."""

import json
import math
import platform
import shutil
import subprocess
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from hoc_pipeline import load_predictor, open_dataset
from hoc_pipeline.settings.params_file import update_params_file

ARCHIVE = Path(__file__).parents[1] / "first_release" / "workspace.tar.xz"
WORKSPACE, FRAMES = Path("workspace"), Path("frames")
MODELS = {
    "nocs_rcnn": {"steps": 3, "batch": 1, "rcnn_backbone": "resnet18", "rcnn_channels": 32, "rcnn_long_side": 128},
    "crop_net": {"steps": 4, "batch": 16},  # enough examples to meet each random augmentation
}


def hoc(*args, status=0):
    print("$ hoc", *args, flush=True)
    command = [Path(sys.executable).with_name("hoc"), "-C", WORKSPACE, *args]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == status and "Traceback" not in result.stdout, result.stdout
    return result.stdout


def unpack():
    """What a user copies to the machine that trains, and one photo to predict on."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(WORKSPACE, filter="data")
    photo = WORKSPACE / "inputs" / "backgrounds" / "desk"
    for kind in ("rgb", "depth"):
        (FRAMES / kind).mkdir(parents=True)
        shutil.copy(photo / f"{kind}.png", FRAMES / kind / "0.png")
    shutil.copy(photo / "camera.json", FRAMES)
    for folder in ("inputs", "generations", "data/model"):
        shutil.rmtree(WORKSPACE / folder)


def main():
    print(f"Python {platform.python_version()}, NumPy {np.__version__}")
    assert int(np.__version__.split(".")[0]) >= 2
    assert not find_spec("bpy") and not find_spec("open3d")
    unpack()
    frame = open_dataset(WORKSPACE, split="test")[0]

    for model, params in MODELS.items():
        values = {f"train.{key}": value for key, value in {"model": model, **params}.items()}
        update_params_file(WORKSPACE / "params.yaml", values)
        (WORKSPACE / "metrics.json").unlink()
        hoc("train")
        hoc("evaluate")
        assert json.loads((WORKSPACE / "metrics.json").read_text())
        hoc("predict", FRAMES, "--out", model)
        assert json.loads(Path(model, "hoc-predict.json").read_text())["frames"] == 1
        for found in load_predictor(WORKSPACE)(frame.rgb, frame.sensor_depth, frame.intrinsics):
            assert math.isfinite(found.confidence) and np.isfinite(found.pose).all()

    assert "need Open3D" in hoc("verify", status=1)
    print("Training, scoring and predicting work.")


if __name__ == "__main__":
    main()
