"""The "IoU" of the CHOC authors' released code, kept only to compare with published tables.

It is not an overlap. The least and greatest coordinates are taken along the wrong axis of the array of corners, so each
of the eight corners gives an interval from its own x, y and z, and the result is the IoU of eight-dimensional boxes.
"""

import numpy as np

from hoc_pipeline.geometry.boxes import Boxes
from hoc_pipeline.geometry.pose import box_corners

_TURNS = 20
_OPENGL_SIGNS = np.array([1.0, -1.0, -1.0])  # the measure depends on the camera's axes, and theirs are OpenGL's


def choc_iou(predicted: Boxes, true: Boxes, round_: np.ndarray) -> np.ndarray:
    """(N,) the measure for each pair; where `round_`, the best over 20 turns of the prediction about its z axis."""
    low, high = _intervals(true)
    best = _interval_iou(*_intervals(predicted), low, high)
    predicted, low, high = predicted[round_], low[round_], high[round_]
    for turn in np.arange(1, _TURNS) * 2 * np.pi / _TURNS:
        best[round_] = np.maximum(best[round_], _interval_iou(*_intervals(predicted.turned(turn)), low, high))
    return best


def _intervals(boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    corners = (box_corners(boxes.size) @ np.swapaxes(boxes.rotation, 1, 2) + boxes.translation[:, None]) * _OPENGL_SIGNS
    x, y, z = np.moveaxis(corners, 2, 0)
    return np.minimum(np.minimum(x, y), z), np.maximum(np.maximum(x, y), z)


def _interval_iou(low_a: np.ndarray, high_a: np.ndarray, low_b: np.ndarray, high_b: np.ndarray) -> np.ndarray:
    shared = np.maximum(np.minimum(high_a, high_b) - np.maximum(low_a, low_b), 0).prod(axis=1)
    joint = (high_a - low_a).prod(axis=1) + (high_b - low_b).prod(axis=1) - shared
    return np.divide(shared, joint, out=np.zeros_like(shared), where=joint > 0)
