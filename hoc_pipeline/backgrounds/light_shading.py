"""Evidence about the main light from how brightness changes where a surface of one colour turns."""

import cv2
import numpy as np

from hoc_pipeline.backgrounds.light_probes import Probes
from hoc_pipeline.backgrounds.light_rig import LUMINANCE

# Two pixels are compared if they are this far apart, as shares of the long side, and seem to be the same paint.
PAIR_GAPS = (0.012, 0.025)
MAX_COLOR_CHANGE = 0.15
MIN_TURN_DEG = 25
MAX_PAIRS = 3000
# Ambient light beside a main light of strength 1.
AMBIENT = 0.45
# Errors in log luminance beyond this are print or highlights, and count for little more.
ERROR_SCALE = 0.25
# Neighbouring pairs say the same thing, so a few of them are worth little.
DOUBT_PAIRS = 300


def shading_scores(linear: np.ndarray, probes: Probes, directions: np.ndarray) -> np.ndarray:
    """(N,) higher for the (N, 3) directions, in the surface's frame, that explain the shading better."""
    first, second, change = _pairs(linear, probes)
    towards = directions.T.astype(np.float32)
    lit = [AMBIENT * (0.75 + 0.25 * n[:, 2:]) + np.maximum(n @ towards, 0) for n in (first, second)]
    errors = (np.log(lit[0] / lit[1]) - change[:, None]) / ERROR_SCALE
    return -np.log1p(errors**2).sum(axis=0) / (len(change) + DOUBT_PAIRS)


def _pairs(linear: np.ndarray, probes: Probes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two (P, 3) normals in the surface's frame, and (P,) how much brighter the first pixel is, in log units."""
    step, normals, depth_m = probes.step, probes.normals, probes.depth_m
    colors = cv2.blur(linear, (step | 1, step | 1))[::step, ::step]
    logs = np.log(colors + 0.004)
    brightness, chroma = logs @ LUMINANCE, logs - logs.mean(axis=2, keepdims=True)
    usable = probes.standing & normals.any(axis=2) & (colors.max(axis=2) > 0.015) & (colors.min(axis=2) < 0.95)
    # A normal whose window spans a step in depth belongs to neither side.
    usable &= cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) < 0.05 * depth_m

    rows, columns = np.nonzero(usable)
    found = []
    for share in PAIR_GAPS:
        gap = max(1, round(share * max(usable.shape)))
        for down, right in ((0, gap), (gap, 0), (gap, gap), (gap, -gap)):
            a, b = (
                (rows, columns),
                (np.minimum(rows + down, len(usable) - 1), np.clip(columns + right, 0, usable.shape[1] - 1)),
            )
            keep = usable[b] & (np.linalg.norm(chroma[a] - chroma[b], axis=1) < MAX_COLOR_CHANGE)
            keep &= (normals[a] * normals[b]).sum(axis=1) < np.cos(np.radians(MIN_TURN_DEG))
            keep &= np.abs(depth_m[a] - depth_m[b]) < 3 * share * depth_m[a]
            found.append(np.column_stack([normals[a], normals[b], brightness[a] - brightness[b]])[keep])
    pairs = np.concatenate(found)
    pairs = pairs[:: 1 + len(pairs) // MAX_PAIRS]
    return pairs[:, :3], pairs[:, 3:6], pairs[:, 6]
