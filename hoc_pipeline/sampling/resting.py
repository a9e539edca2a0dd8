"""The ways in which a solid rests on a level surface, and how often each is seen."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from hoc_pipeline.geometry.pose import frame_with_z, normalized

# Of containers that can rest in all three ways.
UPRIGHT_SHARE, LYING_SHARE, UPSIDE_DOWN_SHARE = 0.6, 0.28, 0.12
# A rest must survive a nudge of half this. That rules out a rounded edge or a bottle's narrow cap.
_NUDGE_RAD = np.radians(22)
_NUDGES = np.stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)], axis=1)
_ROLLING_DROP = 0.006  # of the centre of mass's height: a faceted cylinder's falls by less as it rolls
_END_COS = np.cos(np.radians(25))
_LYING_COS = np.cos(np.radians(60))  # a conical bowl can lean on its wall, but nobody leaves it so
_MOST_TESTED = 48  # a round container has a rest on each facet


@dataclass(frozen=True, eq=False)
class Rests:
    """Other than upright, which every container can be."""

    ups: np.ndarray  # (N, 3) unit, in the object frame: what then points up
    weights: np.ndarray  # (N,) beside `UPRIGHT_SHARE`

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """(3, 3) level_from_object, upright or not."""
        weights = np.append(self.weights, UPRIGHT_SHARE)
        index = rng.choice(len(weights), p=weights / weights.sum())
        return np.eye(3) if index == len(self.ups) else frame_with_z(self.ups[index]).T


def stable_rests(hull: ConvexHull, centre_of_mass: np.ndarray) -> Rests:
    """The hull's facets that have the centre of mass above them, and from which a nudge does not topple it."""
    downs = hull.equations[:, :3]
    corners = hull.points[hull.simplices] - centre_of_mass
    turns = np.einsum("fkd,fd->fk", np.cross(corners, np.roll(corners, -1, axis=1)), downs)
    above = (turns >= -1e-12).all(axis=1) | (turns <= 1e-12).all(axis=1)
    downs = downs[above & (downs[:, 2] > -_LYING_COS)]
    downs = downs[np.unique(downs.round(3), axis=0, return_index=True)[1]]
    on_end = downs[:, 2] > _END_COS
    downs = np.vstack([downs[on_end][:_MOST_TESTED], downs[~on_end][:: 1 + len(downs) // _MOST_TESTED]])

    points = hull.points[hull.vertices] - centre_of_mass
    heights_m = (downs @ points.T).max(axis=1)
    across = normalized(np.cross(downs, np.eye(3)[np.abs(downs).argmin(axis=1)]))
    sideways = _NUDGES @ np.stack([across, np.cross(downs, across)], axis=1)
    nudged_m = (normalized(downs[:, None] + np.tan(_NUDGE_RAD) * sideways) @ points.T).max(axis=2)
    stable = nudged_m.min(axis=1) >= (1 - _ROLLING_DROP) * heights_m
    downs, heights_m = downs[stable], heights_m[stable]

    weights = heights_m**-2  # a box lies on its broad side more often than on its narrow one
    on_end = downs[:, 2] > _END_COS
    for kind, share in ((on_end, UPSIDE_DOWN_SHARE), (~on_end, LYING_SHARE)):
        weights[kind] *= share / max(weights[kind].sum(), 1e-12)
    return Rests(-downs, weights)
