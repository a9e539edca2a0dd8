"""Weights and a frame that are made from names alone, so that any release can be given the very same ones.

`first_release.json` is what the first release predicted from them: this file's output, run on that release's source.
"""

import json
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import torch

from hoc_pipeline import load_predictor
from hoc_pipeline.models.tensor_files import write_tensors
from hoc_pipeline.models.weights import model_class

PRIORS_M = {"box": 0.25, "nonstem": 0.15, "stem": 0.2}
CONFIGS = {
    "crop_net": {"backbone": False},
    "nocs_rcnn": {"backbone": "resnet18", "channels": 32, "long_side": 80, "learning_rate": 0.001},
}
# Untrained, but made to see containers, to cover them with a mask, and to have a clear idea of their axes.
_BIASES = {
    "finder.head.bias": {0: 3.5, 3: -0.8},
    "poser.dense_head.bias": dict.fromkeys(range(4), 5),
    "poser.whole_head.bias": {0: 2.5, 1: 2.9, 3: -3, 5: -4, 6: -3, 16: -0.25, 17: -1},
    "network.roi_heads.box_predictor.cls_score.bias": {3: 3},
    "network.roi_heads.mask_predictor.mask_fcn_logits.bias": {3: 50},
}
_CALM = 0.2  # keeps sizes and distances near those of real containers


def made_state(model):
    state = {}
    for name, tensor in model.state_dict().items():
        noise = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(tensor.shape)
        if tensor.ndim > 1:
            values = noise / np.sqrt(tensor[0].numel()) * (_CALM if name.endswith("_head.weight") else 1)
        else:
            values = 0.1 * noise + name.endswith(("weight", "running_var"))
        for index, bias in _BIASES.get(name, {}).items():
            values[index] = bias
        state[name] = torch.tensor(values).to(tensor.dtype)
    return state


def write_first_release_weights(path, name):
    model = model_class(name)(CONFIGS[name] | {"traits": False, "crop_backbone": False}, PRIORS_M)
    header = {"format": 1, "model": name, "config": CONFIGS[name], "prior_diagonals_m": PRIORS_M}
    write_tensors(path, made_state(model), header)
    return path


def made_frame():
    """The predictor's arguments for coloured blocks on a slope."""
    rng = np.random.default_rng(0)
    rgb, depth_m = np.full((120, 160, 3), 120, np.uint8), np.linspace(1.2, 0.8, 120)[:, None] * np.ones(160)
    for top, left in rng.integers(0, (90, 130), (6, 2)):
        rgb[top : top + 30, left : left + 22] = rng.integers(0, 256, 3)
        depth_m[top : top + 30, left : left + 22] -= 0.08
    return rgb, depth_m, np.array([[150, 0, 80], [0, 150, 60], [0, 0, 1]])


def first_release_answers(folder, name):
    """The surest few for each way of solving. `nocs_rcnn`'s made NOCS fit no pose, so its detections stand for them."""
    predictor = load_predictor(write_first_release_weights(folder / name, name), "cpu", min_confidence=0)
    rgb, depth_m, intrinsics = made_frame()
    if name == "nocs_rcnn":
        from hoc_pipeline.geometry.camera import Camera

        return [
            [found.category, found.score, *vars(found.window).values(), *found.nocs.mean(axis=0).tolist()]
            for found in predictor.detector.detect(rgb, depth_m, Camera.from_matrix(intrinsics, 160, 120))[:4]
        ]
    return [
        [found.category, found.confidence, *_up_to_a_half_turn(found.pose), *found.size.tolist()]
        for depth in (depth_m, None)
        for found in predictor(rgb, depth, intrinsics)[:4]
    ]


def _up_to_a_half_turn(pose):
    """Of a box's two equal poses, the first release took the one that rounding favoured."""
    return (pose[:3] * np.sign([pose[0, 0], pose[0, 0], 1, 1])).ravel().tolist()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        answers = {name: first_release_answers(Path(scratch), name) for name in CONFIGS}
    rounded = json.loads(json.dumps(answers), parse_float=lambda text: round(float(text), 5))
    sys.stdout.write(json.dumps(rounded).replace("], [", "],\n [") + "\n")
