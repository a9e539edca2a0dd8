"""Moves a posed body's joints as little as it takes to bring a hand somewhere, a batch at a time."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from hoc_pipeline.people.skeleton import BONES, HIGHEST_RAD, LOWEST_RAD, Side, bone_poses
from hoc_pipeline.sampling.postures import Postures

Residuals = Callable[[np.ndarray], np.ndarray]  # (..., K, bones, 4, 4) poses to (..., K, N) metres that should be 0

LEVER_M = 0.15  # a miss of one radian counts as this many metres
EXACT_M = 0.0001
_STEPS = 24
_NUDGE_RAD = 1e-5
_LONGEST_STEP_RAD = 0.25
_DAMPING_M = 0.1  # times the miss: it steadies a step towards what is out of reach, and vanishes on arrival


def arm_joints(side: Side, *names: str) -> dict[str, float]:
    return {f"{side}_{name}": 1.0 for name in ("upper_arm", "forearm", *names)}


def solve_ik(postures: Postures, ease: Mapping[str, float], residuals: Residuals) -> tuple[Postures, np.ndarray]:
    """By damped least squares within the joints' limits, with the (K,) metres by which each still misses.

    `ease` names the bones that may move, each with how readily it does.
    """
    weights = np.zeros(LOWEST_RAD.shape)
    weights[[BONES[name] for name in ease]] = np.array([*ease.values()])[:, None]
    free = (weights > 0) & (HIGHEST_RAD > LOWEST_RAD)
    lowest, highest, angles = LOWEST_RAD[free], HIGHEST_RAD[free], postures.angles.copy()
    nudges = np.zeros((1 + free.sum(), 1, *free.shape))
    nudges[1:, 0, free] = _NUDGE_RAD * np.eye(free.sum())

    def residuals_at(tried: np.ndarray) -> np.ndarray:
        return residuals(bone_poses(postures.build.joints, postures.from_body, tried))

    for _ in range(_STEPS):
        nudged = residuals_at(angles + nudges)
        miss, now = nudged[0], angles[:, free]
        if np.abs(miss).max(initial=0) < EXACT_M / 10:
            break
        slopes = np.moveaxis(nudged[1:] - miss, 0, -1) / _NUDGE_RAD * weights[free]
        damping = (_DAMPING_M * np.linalg.norm(miss, axis=1) + 1e-9)[:, None, None] * np.eye(miss.shape[1])
        for _ in range(2):  # the second time, without the joints that would pass a limit
            across = np.swapaxes(slopes, 1, 2)
            step = -weights[free] * (across @ np.linalg.solve(slopes @ across + damping, miss[..., None]))[..., 0]
            slopes = slopes * ~((now <= lowest) & (step < 0) | (now >= highest) & (step > 0))[:, None]
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP_RAD, 1)
        angles[:, free] = np.clip(now + step, lowest, highest)
    return replace(postures, angles=angles), np.linalg.norm(residuals_at(angles), axis=1)
