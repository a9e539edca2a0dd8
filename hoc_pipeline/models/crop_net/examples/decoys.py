"""Places in a backdrop that stand out in colour or depth, where a finder's mistakes fall: the hard negatives."""

import cv2
import numpy as np

from hoc_pipeline.models.crop_net.examples.layers import DEPTH_UNIT_M, IGNORED, LABEL, SENSOR, Layer

_ANGULAR_RADII = (0.025, 0.04, 0.065, 0.1, 0.16, 0.25)
_PER_RADIUS = 24
_RADIUS_CELLS = 3.0  # the backdrop is shrunk until a decoy's radius is this many pixels
_CLEAR_CONTRAST = 50.0  # in 8-bit levels: counts as much as standing a whole radius in front of the surroundings


def find_decoys(backdrop: Layer) -> np.ndarray:
    """(N, 4): each one's ray (x, y, 1) and angular radius. Ignored things come last, so they are seldom among them."""
    decoys = []
    for radius in _ANGULAR_RADII:
        shrink = _RADIUS_CELLS / (radius * backdrop.camera.fx)
        size = tuple(max(2, round(side * shrink)) for side in (backdrop.camera.width, backdrop.camera.height))
        color = cv2.resize(backdrop.rgba, size, interpolation=cv2.INTER_AREA)[..., :3].astype(np.float32)
        marks = cv2.resize(backdrop.marks, size, interpolation=cv2.INTER_NEAREST_EXACT)
        valid = (marks[..., SENSOR] > 0).astype(np.float32)
        depth_m = marks[..., SENSOR] * np.float32(DEPTH_UNIT_M)
        inner_m, outer_m = ((_blurred(depth_m, radii) + 1e-3) / (_blurred(valid, radii) + 1e-3) for radii in (0.4, 1))
        score = np.linalg.norm(_blurred(color, 0.4) - _blurred(color, 1), axis=2) / _CLEAR_CONTRAST
        score += np.clip((outer_m / inner_m - 1) / radius, 0, 1)
        score *= (score == cv2.dilate(score, np.ones((3, 3), np.uint8))) & (marks[..., LABEL] != IGNORED)
        rays = backdrop.camera.resized(*size).rays().reshape(-1, 3)
        decoys += [(*rays[cell], radius) for cell in np.argsort(-score.ravel(), kind="stable")[:_PER_RADIUS]]
    return np.array(decoys)


def _blurred(image: np.ndarray, radii: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), radii * _RADIUS_CELLS)
