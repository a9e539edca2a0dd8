"""Sleeves, in the forearm frame: z runs from the wrist to the elbow."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.hands.rig import Arm, cross_matrices

NEAREST_CUFF_M = 0.028  # behind this the skin does not move with the hand
MIN_EASE_M = 0.002  # between skin and cloth
CUFF_EASE_M, MAX_EASE_M = 0.007, 0.013  # the most, at the wrist and from `_FULL_AT_M` on
_FULL_AT_M = 0.09
_BODY_RINGS, _END_RINGS = 26, 6
_END_TURNS = np.linspace(0, np.pi / 2, _END_RINGS + 1)[1:, None]


@dataclass(frozen=True)
class Cuff:
    """A sleeve's opening, as rings of (distance behind the edge, ease) in millimetres."""

    rings: tuple[tuple[float, float], ...]
    rib_mm: float  # how far every other column of the cuff stands out
    start_m: tuple[float, float]  # where the edge may be


CUFFS = {
    "ribbed": Cuff(((0, 2), (2, 3.2), (14, 3), (28, 3), (40, 3), (43, 2.4)), 0.9, (NEAREST_CUFF_M, 0.06)),
    "band": Cuff(((0, 5.5), (1, 6.5), (20, 6), (48, 5), (50, 5), (51, 3)), 0, (NEAREST_CUFF_M, 0.045)),
    "hem": Cuff(((0, 4), (1, 5.2), (9, 5.4), (17, 5), (19, 4), (21, 5)), 0, (NEAREST_CUFF_M, 0.15)),
    "rolled": Cuff(((0, 5), (3, 10), (12, 12), (27, 12), (34, 10), (36, 4)), 0, (0.095, 0.165)),
}


@dataclass(frozen=True, eq=False)
class Sleeve:
    """A grid of rings from inside the opening to the pole of the closed end. The last column repeats the first."""

    points: np.ndarray  # (R, C, 3)
    normals: np.ndarray  # (R, C, 3)
    run_m: np.ndarray  # (R,) length of cloth up to each ring
    shade: np.ndarray  # (R, C) 0..1: darker in seams, ribs and folds


def _skin_radii(arm: Arm, stations_m: np.ndarray) -> np.ndarray:
    """(S, A) at (S,) stations."""
    places = np.interp(stations_m, arm.forearm_stations, np.arange(len(arm.forearm_stations)))
    below = np.minimum(places.astype(int), len(arm.forearm_stations) - 2)
    share = (places - below)[:, None]
    return (1 - share) * arm.forearm_radii[below] + share * arm.forearm_radii[below + 1]


def _most_ease(stations_m: np.ndarray) -> np.ndarray:
    return np.interp(stations_m, (0.055, _FULL_AT_M), (CUFF_EASE_M, MAX_EASE_M))


def _tube(stations_m: np.ndarray, radii_m: np.ndarray) -> np.ndarray:
    """(S + _END_RINGS, A, 3): rings of the given (S, A) radii, and a dome on the last."""
    stations = np.concatenate([stations_m, stations_m[-1] + radii_m[-1].mean() * np.sin(_END_TURNS[:, 0])])
    radii = np.vstack([radii_m, radii_m[-1] * np.cos(_END_TURNS)])
    turns = np.linspace(0, 2 * np.pi, radii.shape[1], endpoint=False)
    return np.stack(np.broadcast_arrays(radii * np.cos(turns), radii * np.sin(turns), stations[:, None]), axis=-1)


@cache
def loosest_sleeve(arm: Arm) -> np.ndarray:
    """(N, 3) points on a surface that holds every sleeve."""
    stations = np.linspace(NEAREST_CUFF_M, arm.forearm_stations[-1], 11)
    tube = _tube(stations, _skin_radii(arm, stations) + _most_ease(stations)[:, None])
    return np.vstack([tube[[*range(len(stations)), -5, -3], ::2].reshape(-1, 3), tube[-1, :1]])


def inside_loosest_sleeve(arm: Arm, points: np.ndarray) -> np.ndarray:
    """(N,) bool. The sleeve is taken to be as wide as its widest all round, and flat at its end."""
    widest = arm.forearm_radii.max(axis=1) + _most_ease(arm.forearm_stations)
    along = points[:, 2]
    inside = (along >= NEAREST_CUFF_M) & (along <= arm.forearm_stations[-1] + widest[-1])
    x, y, z = points[inside].T
    inside[inside] = np.hypot(x, y) < np.interp(z, arm.forearm_stations, widest)
    return inside


def cut_sleeve(arm: Arm, cuff: Cuff, rng: np.random.Generator) -> Sleeve:
    end_m, columns = arm.forearm_stations[-1], arm.forearm_radii.shape[1]
    behind_m, cuff_ease_m = np.array(cuff.rings).T / 1000
    start_m = min(rng.uniform(*cuff.start_m), end_m - behind_m[-1] - 0.02)
    body = np.linspace(start_m + behind_m[-1] + 0.003, end_m, _BODY_RINGS)
    ribs = np.arange(columns) % 2 * (cuff.rib_mm / 1000)

    # Cloth leaves the cuff gathered, hangs loose, and lies smooth again over the elbow.
    loose_m = rng.uniform(0.004, 0.0105)
    fullness = np.minimum((body - body[0]) / 0.022 + 0.25, 1)[:, None]
    folds = _folds(body, columns, rng) * np.minimum((end_m - body) / 0.03, 1)[:, None]
    body_ease_m = MIN_EASE_M + fullness * (loose_m - MIN_EASE_M) * (0.8 + 0.55 * folds)
    stations = np.concatenate([start_m + behind_m, body])
    ease_m = np.clip(np.vstack([cuff_ease_m[:, None] + ribs, body_ease_m]), MIN_EASE_M, _most_ease(stations)[:, None])
    # The first ring is under the skin, so that the opening shows cloth and no gap.
    stations, ease_m = np.insert(stations, 0, start_m + 0.006), np.vstack([np.full(columns, -0.002), ease_m])
    points = _tube(stations, _skin_radii(arm, stations) + ease_m)

    around, along = np.roll(points, -1, axis=1) - np.roll(points, 1, axis=1), np.gradient(points, axis=0)
    normals = normalized((cross_matrices(around.reshape(-1, 3)) @ along.reshape(-1, 3, 1)).reshape(points.shape))
    normals[-1] = 0, 0, 1
    cuff_rings = len(behind_m) + 1
    shade = np.ones(points.shape[:2])
    shade[0], shade[cuff_rings - 1] = 0.25, 0.6
    shade[1 : cuff_rings - 1, ::2] -= 0.25 * cuff.rib_mm
    shade[cuff_rings:-_END_RINGS] += 0.2 * np.minimum(folds, 0)
    run_m = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=-1).mean(axis=1))
    closed = np.arange(columns + 1) % columns
    return Sleeve(points[:, closed], normals[:, closed], run_m, shade[:, closed])


def _folds(stations_m: np.ndarray, columns: int, rng: np.random.Generator) -> np.ndarray:
    """(S, A) in -1..1: creases that wind about the arm, each strongest on one side of it."""
    turns = np.linspace(0, 2 * np.pi, columns, endpoint=False)
    wavelength_m, phase, side = rng.uniform((0.028, 0, 0), (0.075, 7, 7), (5, 3)).T[..., None, None]
    winding = rng.integers(-3, 4, (5, 1, 1))
    waves = np.sin(2 * np.pi * stations_m[:, None] / wavelength_m + winding * turns + phase)
    return np.tanh((waves * (0.5 + 0.5 * np.cos(turns + side + 14 * stations_m[:, None]))).sum(axis=0))
