"""The one surface that all builds share, from the scalp to the wrists and ankles. Skin and clothes are cut from it.

It is stored as its right half, in the bind pose: arms out and a little bent, legs apart.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hoc_pipeline.geometry.pose import invert_pose, normalized, transform_points
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.people.builds import baked_arrays
from hoc_pipeline.people.skeleton import BONES, MIRROR, SIDES, Side

STORED_UNIT_M = 1e-4
# The skull is a grid. Its first rows run from the crown to eye level, and the rest lie below the eyes by these
# multiples of the crown's height above them. Its columns run from the nose to the nape.
CROWN_ROWS, SKULL_DEPTHS, SKULL_COLUMNS = 10, (0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.45, 1.75, 2.1, 2.5), 21
# The face's texture covers half of the head, unrolled about an upright axis behind the eyes.
FACE_PX = (176, 128)
FACE_HEIGHTS_M = (-0.17, 0.13)  # from eye level
FACE_AXIS_M = -0.07
FACE_STRETCH = 0.7  # u is the turn from the nose to this power, which gives the features most of the texels


@dataclass(frozen=True, eq=False)
class Form:
    """One build's surface in the bind pose."""

    skin: np.ndarray  # (V, 3) float32
    close: np.ndarray  # (V, 3) from the skin to close cloth
    loose: np.ndarray  # (V, 3) from the skin to loose cloth
    skin_normals: np.ndarray  # (V, 3)
    cloth_normals: np.ndarray  # (V, 3)
    bind: np.ndarray  # (bones, 4, 4) body_from_bone
    eye: np.ndarray  # (3,) the right eye's centre in the head's frame
    eye_radius_m: float
    skull: np.ndarray  # (rows, SKULL_COLUMNS, 3) the right half, in the head's frame
    shoe: np.ndarray  # (rings, columns, 3) from the sole up, in the right foot's frame


@dataclass(frozen=True, eq=False)
class Atlas:
    """What the builds share. Places are on their mean, so a cut that is made there fits them all."""

    faces: np.ndarray  # (F, 3)
    weights: np.ndarray  # (V, bones)
    points: np.ndarray  # (V, 3)
    normals: np.ndarray  # (V, 3)
    joints: dict[str, np.ndarray]
    eyes: np.ndarray  # (3,) between them
    on_arm: np.ndarray  # (V,) 0..1
    reach: np.ndarray  # (V,) 0 at the shoulder, 1 at the elbow and 2 at the wrist; under 0 on the trunk
    around_arm: np.ndarray  # (V,) the turn from the arm's top, 0 to pi either way
    of_arm: dict[Side, np.ndarray]  # for each vertex of an `Arm` before its dome, the surface's; -1 on the hand


def face_uv(points_m: np.ndarray) -> np.ndarray:
    """(N, 2) for (N, 3) points, counted from between the eyes."""
    turn = np.arctan2(np.abs(points_m[:, 0]), points_m[:, 1] - FACE_AXIS_M) / np.pi
    return np.clip(np.c_[turn**FACE_STRETCH, np.interp(points_m[:, 2], FACE_HEIGHTS_M, (0, 1))], 0.004, 0.996)


@cache
def _images() -> tuple[np.ndarray, np.ndarray]:
    """Which of the stored vertices lie off the midline, and the number of each one's image on the left."""
    sided = np.abs(baked_arrays()["layers"][:, 0, :, 0]).max(axis=0) > 0
    return sided, np.where(sided, len(sided) + np.cumsum(sided) - 1, np.arange(len(sided)))


def _whole(right: np.ndarray) -> np.ndarray:
    """(..., half, 3) to (..., V, 3)."""
    return np.concatenate([right, right[..., _images()[0], :] * MIRROR], axis=-2).astype(np.float32)


@cache
def _faces() -> np.ndarray:
    right = baked_arrays()["faces"]
    return np.vstack([right, _images()[1][right[:, ::-1]]]).astype(np.int32)


@cache
def load_form(build: int) -> Form:
    stored = {name: baked_arrays()[name][build] for name in ("layers", "bind", "eye", "skull", "shoe")}
    skin, close, loose = _whole(stored["layers"] * STORED_UNIT_M)
    bare, clothed = (vertex_normals(layer, _faces()).astype(np.float32) for layer in (skin, skin + (close + loose) / 2))
    eye, bind = stored["eye"], stored["bind"].astype(float)
    return Form(skin, close, loose, bare, clothed, bind, eye[:3], float(eye[3]), stored["skull"], stored["shoe"])


@cache
def load_atlas() -> Atlas:
    stored, (sided, images) = baked_arrays(), _images()
    skin, _, loose = _whole(stored["layers"].mean(axis=0) * STORED_UNIT_M)
    bind = stored["bind"].mean(axis=0)
    swap = dict(zip(SIDES, reversed(SIDES), strict=True))
    opposite = [BONES[swap.get(side, side) + gap + rest] for side, gap, rest in (n.partition("_") for n in BONES)]  # type: ignore[call-overload]
    weights = np.vstack([stored["weights"], stored["weights"][sided][:, opposite]]).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)

    arm_bones = [BONES[f"{side}_{name}"] for side in SIDES for name in ("upper_arm", "forearm", "hand")]
    on_arm, right = weights[:, arm_bones].sum(axis=1), np.c_[np.abs(skin[:, 0]), skin[:, 1:]]
    shoulder, elbow, wrist = bind[arm_bones[3:], :3, 3]
    upper, lower = (
        (right - start) @ (end - start) / np.square(end - start).sum()
        for start, end in ((shoulder, elbow), (elbow, wrist))
    )
    beyond = np.clip(0.5 + (right - elbow) @ normalized(wrist - shoulder) / 0.08, 0, 1)
    reach = upper + beyond * (1 + lower - upper)
    reach = np.minimum(reach, np.interp(on_arm, (0, 0.5, 0.9, 1), (-0.3, 0.2, 1, 3)))
    # The elbow's axis is square to both bones, so it tells the arm's top all the way down.
    spokes = right - np.stack([np.interp(reach, (0, 1, 2), axis) for axis in bind[arm_bones[3:], :3, 3].T], axis=1)
    around_arm = np.arccos(
        np.clip(transform_points(invert_pose(bind[arm_bones[3]]), shoulder + normalized(spokes))[:, 0], -1, 1)
    )
    of_arm = stored["of_arm"].astype(int)
    return Atlas(
        _faces(),
        weights,
        skin,
        vertex_normals(skin + loose, _faces()),
        {name: bind[bone, :3, 3] for name, bone in BONES.items()},
        bind[BONES["head"], :3, 3] + stored["eyes"].mean(axis=0),
        on_arm,
        reach,
        around_arm,
        {"left": np.where(of_arm < 0, -1, images[of_arm]), "right": of_arm},
    )
