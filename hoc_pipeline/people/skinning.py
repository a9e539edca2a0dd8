"""Moves the surface with the bones, by dual quaternions, which keep a bent elbow or knee from collapsing."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.pose import invert_pose, normalized, pose_matrix, rotation_about
from hoc_pipeline.people.skeleton import BONES, PARENTS, SIDES, angles_of
from hoc_pipeline.people.surface import Form, load_atlas

# A limb's twist is spread along it, by sharing its skin with a copy of its bone that does not twist. The copy's share
# falls from the first value of `reach` to the second. The forearm's ends short of what a grasp holds rigid.
_UNTWISTED = {"upper_arm": ((0.0, 0.8), 0.65), "forearm": ((1.0, 1.62), 0.9)}
_LAP_SHARE, _LAP_M = 0.55, (-0.16, -0.1, -0.01, 0.13)  # of its weight, and its span above the hip joints
_TWISTING = [BONES[f"{side}_{name}"] for side in SIDES for name in _UNTWISTED]
_PARENTS = [*PARENTS, *_TWISTING]


def _products() -> np.ndarray:
    """(4, 4, 4): the product of quaternions p and q, each (x, y, z, w), is the sum of p[i] q[j] table[i, j]."""
    table = np.zeros((4, 4, 4), np.float32)
    table[3], table[:, 3] = np.eye(4), np.eye(4)
    table[:3, :3, :3], table[:3, :3, 3] = np.cross(np.eye(3)[:, None], np.eye(3)), -np.eye(3)
    return table


_PRODUCT = _products()
_CONJUGATE = np.array([-1, -1, -1, 1], np.float32)
# These take the outer products of (real, real) to a rotation's entries, and of (dual, real) to a translation.
_ROTATION = np.einsum("icm,mjr,j->rcij", _PRODUCT[:, :3], _PRODUCT[..., :3], _CONJUGATE).reshape(9, 16)
_TRANSLATION = 2 * np.einsum("ijr,j->rij", _PRODUCT[..., :3], _CONJUGATE).reshape(3, 16)


@dataclass(frozen=True, eq=False)
class Motion:
    """Each vertex's motion from the bind pose to the camera frame."""

    rotations: np.ndarray  # (3, 3, V); they shrink a little where bones are blended
    translations: np.ndarray  # (3, V)

    def turned(self, vectors: np.ndarray) -> np.ndarray:
        """(V, 3), one for each vertex."""
        return np.einsum("ijv,jv->vi", self.rotations, np.ascontiguousarray(vectors.T, np.float32))

    def normals(self, normals: np.ndarray) -> np.ndarray:
        return normalized(self.turned(normals))

    def moved(self, points: np.ndarray) -> np.ndarray:
        return self.turned(points) + self.translations.T


@cache
def _weights() -> np.ndarray:
    """(bones and their copies, V). The hands are not part of the surface, so the forearms take their weight."""
    atlas = load_atlas()
    weights, copies = atlas.weights.T.copy(), []
    # The foot of the belly rises with the thighs, or a seated person's top would hang down between them.
    thighs = [BONES[f"{side}_thigh"] for side in SIDES]
    _, ahead_m, above_m = (atlas.points - atlas.joints["right_thigh"]).T
    in_lap = _LAP_SHARE * np.interp(ahead_m, (0.03, 0.08), (0, 1)) * np.interp(above_m, _LAP_M, (0, 1, 1, 0))
    in_lap *= 1 - atlas.on_arm
    on_thighs = weights[thighs].sum(axis=0)
    taken = np.maximum(in_lap - on_thighs, 0) / np.maximum(1 - on_thighs, 1e-6)
    weights *= 1 - taken
    weights[thighs] += taken / 2
    for side in SIDES:
        weights[BONES[f"{side}_forearm"]] += weights[BONES[f"{side}_hand"]]
        weights[BONES[f"{side}_hand"]] = 0
        for name, (span, most) in _UNTWISTED.items():
            copies.append(weights[BONES[f"{side}_{name}"]] * np.interp(atlas.reach, span, (most, 0)))
            weights[BONES[f"{side}_{name}"]] -= copies[-1]
    return np.vstack([weights, copies], dtype=np.float32)


@cache
def _linear_shares() -> np.ndarray:
    """(V,): how far each vertex goes by linear blending instead. Dual quaternions alone swell shoulders and hips."""
    return np.interp(load_atlas().reach, (0.4, 0.9, 1.2), (0.75, 0.3, 0)).astype(np.float32)


def _twists_rad(bones: np.ndarray) -> np.ndarray:
    parents = [PARENTS[bone] for bone in _TWISTING]
    return angles_of(bones[parents, :3, :3].swapaxes(1, 2) @ bones[_TWISTING, :3, :3])[:, 2]


def surface_motion(form: Form, bones: np.ndarray) -> Motion:
    """For (bones, 4, 4) camera_from_bone."""
    untwist = pose_matrix(rotation_about(2, _twists_rad(form.bind) - _twists_rad(bones)), np.zeros(3))
    unbind = invert_pose(form.bind)
    moves = np.vstack([bones @ unbind, bones[_TWISTING] @ untwist @ unbind[_TWISTING]])
    real = Rotation.from_matrix(moves[:, :3, :3]).as_quat()
    for bone, parent in enumerate(_PARENTS[1:], start=1):  # q and -q are one turn, but blend differently
        if real[bone] @ real[parent] < 0:
            real[bone] *= -1
    dual = np.einsum("bi,bj,ijk->bk", moves[:, :3, 3], real, _PRODUCT[:3]) / 2
    blended = np.hstack([real, dual], dtype=np.float32).T @ _weights()
    blended /= np.linalg.norm(blended[:4], axis=0)
    outer = (blended[:, None] * blended[:4]).reshape(2, 16, -1)
    rigid = np.concatenate([(_ROTATION @ outer[0]).reshape(3, 3, -1), (_TRANSLATION @ outer[1])[:, None]], axis=1)
    linear = (moves[:, :3].reshape(-1, 12).T.astype(np.float32) @ _weights()).reshape(3, 4, -1)
    mixed = rigid + _linear_shares() * (linear - rigid)
    return Motion(mixed[:, :3], mixed[:, 3])
