"""The baked right arms, and how they are posed by linear blend skinning."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from hoc_pipeline.hands.skeleton import BONES, PARENTS
from hoc_pipeline.storage.files import require_format

ASSETS = Path(__file__).parent / "assets"
FORMAT_VERSION = 1
# The fit sees the skin as overlapping balls that lie just under it. Unlike bare vertices, they let no rim or corner
# slip between them. The radius fits inside the smallest fingertip.
BALL_RADIUS_M = 0.005
# Reshaped, `v @ _CROSS` is the matrix of `v x`.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)


@dataclass(frozen=True, eq=False)
class Arm:
    """A right hand and forearm at rest in the hand frame. All the arms share their faces, weights and skin maps."""

    vertices: np.ndarray  # (V, 3), a closed surface
    faces: np.ndarray  # (F, 3)
    weights: np.ndarray  # (V, bones)
    axes: np.ndarray  # (hinges, 3) unit
    pivots: np.ndarray  # (hinges, 3)
    joints: np.ndarray  # (21, 3): the wrist, then thumb to little finger, base to tip
    balls: np.ndarray  # (B, 3) centres
    ball_weights: np.ndarray  # (B, bones)
    ball_palmar: np.ndarray  # (B,) bool: on the side that grips
    pads: np.ndarray  # (5, 3): the centre of the ball under each fingertip's pad
    pad_normals: np.ndarray  # (5, 3)
    digit_radii: np.ndarray  # (5, 3): half the width of each digit's bones
    hand_from_forearm: np.ndarray  # (4, 4). The forearm frame starts at the wrist, and its z runs to the elbow.
    forearm_stations: np.ndarray  # (S,) z in that frame, up to where the rounded end begins
    forearm_radii: np.ndarray  # (S, A): of the skin, at A equal turns about z
    outline: np.ndarray  # (N,) evenly spread vertices of the hand
    palmar: np.ndarray  # (V,) 0..1: the paler skin of the palm
    flush: np.ndarray  # (V,) 0..1: the redder skin of knuckles and tips
    nail_faces: np.ndarray  # (F,) bool
    uv: np.ndarray  # (U, 2) in skin.png
    uv_vertices: np.ndarray  # (U,) the vertex of each uv
    uv_faces: np.ndarray  # (F, 3)


@cache
def load_arms() -> tuple[Arm, ...]:
    """From the smallest hand to the largest."""
    path = ASSETS / "arms.npz"
    with np.load(path) as archive:
        stored = dict(archive)
    require_format(path, int(stored["format"]), FORMAT_VERSION)
    names = [field.name for field in fields(Arm)]
    return tuple(
        Arm(**{name: stored[name] if name in stored else stored[f"each_{name}"][index] for name in names})
        for index in range(len(stored["each_vertices"]))
    )


def cross_matrices(vectors: np.ndarray) -> np.ndarray:
    """(N, 3) to (N, 3, 3) matrices that take the cross product with each. Many times quicker than `np.cross`."""
    return (vectors @ _CROSS).reshape(-1, 3, 3)


def bone_poses(arm: Arm, object_from_hand: np.ndarray, angles_rad: np.ndarray) -> np.ndarray:
    """(bones, 4, 4): each takes rest points in the hand frame to posed points in the object frame."""
    cross = cross_matrices(arm.axes)
    change = np.sin(angles_rad)[:, None, None] * cross + (1 - np.cos(angles_rad))[:, None, None] * (cross @ cross)
    poses = np.tile(np.eye(4), (len(BONES), 1, 1))
    poses[:-1, :3, :3] += change
    poses[:-1, :3, 3:] = -change @ arm.pivots[..., None]
    poses[-1] = object_from_hand
    for bone, parent in enumerate(PARENTS):
        poses[bone] = poses[parent] @ poses[bone]
    return poses


def skinned(poses: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(N, 3) rest points with (N, bones) weights, posed."""
    blended = (weights @ poses[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    return np.einsum("nij,nj->ni", blended[..., :3], points) + blended[..., 3]
