"""A user's own grasp mesh, which is always used as it is."""

import numpy as np

from hoc_pipeline.geometry.pose import normalized, rotation_about
from hoc_pipeline.geometry.symmetry import HALF_TURN, QUARTER_TURN
from hoc_pipeline.hands.grasp import FreeTurn, Grasp, Measures
from hoc_pipeline.hands.points import farthest_points, points_on_faces
from hoc_pipeline.hands.quality import depth_in_skin_m
from hoc_pipeline.hands.solid import Solid

_SAMPLES, _ENVELOPE_POINTS = 6000, 350
_FLIP_TOLERANCE_MM = 0.5


def user_grasp(
    name: str, vertices: np.ndarray, faces: np.ndarray, solid: Solid, symmetry_deg: int
) -> tuple[Grasp, Measures]:
    """`solid` is not filled, since a user may well hook a finger over the rim."""
    vertices, faces = vertices.astype(np.float32), faces.astype(np.int32)
    samples = points_on_faces(vertices, faces, _SAMPLES)
    penetration_mm = _penetration_mm(vertices, faces, solid)
    free_turn: FreeTurn = "none"
    if symmetry_deg in (HALF_TURN, QUARTER_TURN):
        flipped_mm = _penetration_mm(vertices @ rotation_about(2, np.pi).T, faces, solid)
        free_turn = "half" if flipped_mm <= penetration_mm + _FLIP_TOLERANCE_MM else "none"
    envelope = samples[farthest_points(samples, _ENVELOPE_POINTS)]
    grasp = Grasp(name, vertices, faces, np.full((21, 3), np.nan), _forearm(samples), envelope, free_turn)
    return grasp, Measures(penetration_mm)


def _penetration_mm(vertices: np.ndarray, faces: np.ndarray, solid: Solid) -> float:
    sunk = vertices[solid.encloses(vertices)]
    skin_m = float(solid.distances(sunk).max()) if len(sunk) else 0.0
    return 1000 * max(skin_m, depth_in_skin_m(vertices, faces, solid))


def _forearm(samples: np.ndarray) -> np.ndarray:
    """From the end that is farthest from the container towards the middle of the mesh, which is about the wrist."""
    end = samples[np.linalg.norm(samples, axis=1).argmax()]
    count = len(samples)
    for _ in range(2):  # the first end is a point on the elbow's side, and the second is on its axis
        ordered = samples[np.argsort(np.linalg.norm(samples - end, axis=1), kind="stable")]
        end = ordered[: count // 4].mean(axis=0)
    return normalized(ordered[count * 2 // 5 : count * 3 // 5].mean(axis=0) - end)
