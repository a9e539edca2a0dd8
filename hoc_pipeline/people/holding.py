"""Where a grasp meets the body's arm."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix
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
_CUFFS_M = np.arange(0.13, 0.26, 0.005)  # from the farthest fingertip to where a cuff may go, in a closed or open hand
_NARROWEST_M = 0.028  # how far behind the wrist joint that place is taken to be
_SLICE_M = 0.006
_OVERLAP_M = 0.018  # of a user's mesh that is left behind that place, for the cuff to close on
_LEAST_SPREAD_M2 = 1e-9  # gives even a section of one point a widest direction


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
    """For a user's mesh: near its narrowest place a hand's length from the fingertips.

    A wrist is thinnest from palm to back, and the palm is on the container's side.
    """
    z = -grasp.forearm.astype(float)
    samples = points_on_faces(grasp.vertices, grasp.faces, _SAMPLES)
    along_m = samples @ z

    def section(station_m: float) -> tuple[np.ndarray, np.ndarray]:
        """Its centre, and (N, 3) spokes from there."""
        gaps_m = np.abs(along_m - station_m)
        ring = samples[gaps_m < gaps_m.min() + _SLICE_M]
        ring = ring + np.outer(station_m - ring @ z, z)
        return ring.mean(axis=0), ring - ring.mean(axis=0)

    sections = map(section, np.minimum(along_m.min() + _CUFFS_M, along_m.max() - _OVERLAP_M))
    centre, spokes = min(sections, key=lambda found: np.linalg.norm(found[1], axis=1).max())
    wide = np.linalg.eigh(spokes.T @ spokes + _LEAST_SPREAD_M2 * (np.eye(3) - np.outer(z, z)))[1][:, 2]
    back = np.cross(wide, z)
    x = back if (back @ centre > 0) == (grasp_side(grasp) == "right") else -back
    pose = pose_matrix(np.stack([x, np.cross(z, x), z], axis=1), centre - _NARROWEST_M * z)
    return Wrist(pose, float(np.linalg.norm(spokes, axis=1).max()))
