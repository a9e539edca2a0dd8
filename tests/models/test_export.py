"""`hoc export predictor`."""

import ast
import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from hoc_pipeline import HocError, load_predictor
from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.models.crop_net.model import CropNet
from hoc_pipeline.models.export import export_predictor, exported_sources
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.weights import save_weights
from tests.models.made_weights import made_frame, made_state, write_first_release_weights

USER_PROGRAM = """
import json, sys
import numpy as np
sys.modules.update(torch=None, scipy=None, hoc_pipeline=None)  # so that importing any of them fails
from hoc_predictor import load_predictor

rgb, depth_m, intrinsics = np.load("frame.npz").values()
predictor = load_predictor(min_confidence=0)
print(json.dumps([
    [found.category, found.held, int(found.hand_mask.sum()), found.pose.tolist(), found.size.tolist()]
    for depth in (depth_m, None) for found in predictor(rgb, depth, intrinsics)
]))
tracker = predictor.tracker()
print(json.dumps([
    sorted([found.track, found.category] for found in tracker(rgb, depth_m, intrinsics, time_s)) for time_s in (0, 0.03)
]))
"""


def test_the_carried_code_suits_python_3_10_and_imports_only_what_the_package_requires():
    imported = set()
    for path in exported_sources():
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 10))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    assert imported - sys.stdlib_module_names == {"hoc_pipeline", "numpy", "cv2", "onnxruntime", "threadpoolctl"}


def test_other_peoples_files_and_the_papers_model_are_refused(tmp_path):
    weights = write_first_release_weights(tmp_path / "weights", "nocs_rcnn")
    with pytest.raises(HocError, match="did not write"):
        export_predictor(weights, tmp_path)
    with pytest.raises(HocError, match="only a crop_net"):
        export_predictor(weights, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_exported_predictor_needs_no_torch_and_agrees(tmp_path):
    model = CropNet(CropNet.configure(TrainParams()), {"box": 0.25, "crème jar": 0.15, "stem": 0.2})
    model.load_state_dict(made_state(model))
    save_weights(tmp_path / "weights", "crop_net", model)
    out = tmp_path / "out"
    export_predictor(tmp_path / "weights", out)
    assert tomllib.loads((out / "pyproject.toml").read_text())["project"]["name"] == "hoc_predictor"
    assert not any(b"site-packages" in path.read_bytes() for path in out.rglob("*.onnx"))

    rgb, depth_m, intrinsics = made_frame()
    np.savez(out / "frame.npz", rgb, depth_m, intrinsics)
    printed = subprocess.check_output([sys.executable, "-c", USER_PROGRAM], cwd=out)
    answers, tracks = map(json.loads, printed.splitlines())
    predictor = load_predictor(tmp_path / "weights", "cpu", min_confidence=0)
    expected = [found for depth in (depth_m, None) for found in predictor(rgb, depth, intrinsics)]
    assert len(answers) > 3
    for (category, held, hand_px, pose, size), found in zip(answers, expected, strict=True):
        assert (category, held, hand_px) == (found.category, found.held, pytest.approx(found.hand_mask.sum(), abs=3))
        assert rotation_error_deg(np.array([pose])[:, :3, :3], found.pose[None, :3, :3], np.array([360]))[0] < 0.5
        np.testing.assert_allclose([np.array(pose)[:3, 3], size], [found.pose[:3, 3], found.size], atol=0.001)

    # Each look is aimed by the last, and untrained networks magnify its rounding, so tracks' poses are not compared.
    tracker = predictor.tracker()
    for time_s, theirs in zip((0, 0.03), tracks, strict=True):
        assert sorted([found.track, found.category] for found in tracker(rgb, depth_m, intrinsics, time_s)) == theirs
    assert len(tracks[1]) > 3
