"""Where a grasp meets the body's arm."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hoc_pipeline.geometry.pose import normalized, pose_matrix
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.points import points_on_faces
from hoc_pipeline.people.skeleton import Side

# The hand, and the forearm up to this far behind the wrist, are the grasp's own vertices. Beyond, the forearm untwists.
RIGID_M = 0.06
# The wrist frame has the forearm bone's axes. The arms' own forearm frame has x to the little finger and y out of the
# back of the hand, which for a left arm is a reflection.
FOREARM_FROM_WRIST = {
    side: pose_matrix(np.array([(0, -1, 0), (outwards, 0, 0), (0, 0, 1)]), np.zeros(3))
    for side, outwards in (("left", -1), ("right", 1))
}
_SAMPLES = 8000
_HAND_LENGTHS_M = np.arange(0.1, 0.23, 0.005)  # from the farthest fingertip to the wrist, closed or open
_SLICE_M = 0.006
_OVERLAP_M = 0.05  # how much of a user's mesh is left behind its wrist, if it has as much, for the cuff to close on


@dataclass(frozen=True, eq=False)
class Wrist:
    grasp_from_wrist: np.ndarray  # (4, 4)
    radius_m: float  # the most that the mesh reaches from the forearm's axis where a cuff goes


def grasp_side(grasp: Grasp) -> Side:
    return "left" if grasp.name.startswith("left") else "right"


def grasp_from_wrist(grasp: Grasp) -> np.ndarray:
    """A (4, 4) pose, never a reflection: the forearm bone's axes, at the wrist. The elbow is along its +z."""
    if grasp.grasp_from_forearm is None:
        return estimated_wrist(grasp).grasp_from_wrist
    return grasp.grasp_from_forearm @ FOREARM_FROM_WRIST[grasp_side(grasp)]


@lru_cache(maxsize=12)
def estimated_wrist(grasp: Grasp) -> Wrist:
    """For a user's mesh: its narrowest place a hand's length from the fingertips, with the palm to the container."""
    samples, z = points_on_faces(grasp.vertices, grasp.faces, _SAMPLES), -grasp.forearm.astype(float)
    along_m = samples @ z
    stations_m = np.minimum(along_m.min() + _HAND_LENGTHS_M, along_m.max() - _OVERLAP_M)

    def section(station_m: float) -> tuple[float, np.ndarray]:
        ring = samples[
            np.argsort(np.abs(along_m - station_m))[: max(24, (np.abs(along_m - station_m) < _SLICE_M).sum())]
        ]
        ring = ring + np.outer(station_m - ring @ z, z)
        centre = ring.mean(axis=0)
        return float(np.linalg.norm(ring - centre, axis=1).max()), centre

    # The cuff sits `_OVERLAP_M` behind the wrist at most, so that is where the arm must be centred.
    sections = [section(station_m + 0.8 * _OVERLAP_M) for station_m in stations_m]
    radius_m, centre = min(sections, key=lambda found: found[0])
    back = normalized(centre - z * (centre @ z) + 1e-9)
    x = back if grasp_side(grasp) == "right" else -back
    return Wrist(pose_matrix(np.stack([x, np.cross(z, x), z], axis=1), centre - 0.8 * _OVERLAP_M * z), radius_m)
