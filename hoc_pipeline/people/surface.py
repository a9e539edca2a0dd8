"""The one surface that all builds share, from the scalp to the wrists and ankles. Skin and clothes are cut from it.

It is stored as its right half, in the bind pose: arms out and a little bent, legs apart.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.people.builds import baked_arrays
from hoc_pipeline.people.skeleton import BONES, MIRROR, OPPOSITES, SIDES, Side

STORED_UNIT_M = 1e-4
# The skull is a grid. Its first rows run from the crown to eye level, and the rest lie below the eyes by these
# multiples of the crown's height above them. Its columns run from the nose to the nape.
CROWN_ROWS, SKULL_DEPTHS, SKULL_COLUMNS = 10, (0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.45, 1.75, 2.1, 2.5), 21
# The face's texture covers half of the head, unrolled about an upright axis behind the eyes.
FACE_PX = (176, 128)
FACE_HEIGHTS_M = (-0.17, 0.13)  # from eye level
FACE_AXIS_M = -0.07
FACE_STRETCH = 0.7  # u is the turn from the nose to this power, which gives the features most of the texels
_ARM = ("upper_arm", "forearm", "hand")
_ELBOW_M = 0.08  # the length of arm over which the upper arm becomes the forearm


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


def _mirrored_to_full(right: np.ndarray) -> np.ndarray:
    """(..., half, 3) to (..., V, 3)."""
    return np.concatenate([right, right[..., _images()[0], :] * MIRROR], axis=-2).astype(np.float32)


@cache
def _faces() -> np.ndarray:
    right = baked_arrays()["faces"]
    return np.vstack([right, _images()[1][right[:, ::-1]]]).astype(np.int32)


@cache
def load_form(build: int) -> Form:
    stored = {name: baked_arrays()[name][build] for name in ("layers", "bind", "eye", "skull", "shoe")}
    skin, close, loose = _mirrored_to_full(stored["layers"] * STORED_UNIT_M)
    bare, clothed = (vertex_normals(layer, _faces()).astype(np.float32) for layer in (skin, skin + (close + loose) / 2))
    eye, bind = stored["eye"], stored["bind"].astype(float)
    return Form(skin, close, loose, bare, clothed, bind, eye[:3], float(eye[3]), stored["skull"], stored["shoe"])


def _arm_coordinates(points: np.ndarray, on_arm: np.ndarray, bind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Atlas.reach` and `Atlas.around_arm`."""
    right = np.c_[np.abs(points[:, 0]), points[:, 1:]]
    chain = bind[[BONES[f"right_{name}"] for name in _ARM], :3, 3]
    shoulder, elbow, wrist = chain
    upper, lower = (
        (right - start) @ span / (span @ span) for start, span in zip(chain[:2], np.diff(chain, axis=0), strict=True)
    )
    past_elbow = np.clip(0.5 + (right - elbow) @ normalized(wrist - shoulder) / _ELBOW_M, 0, 1)
    off_trunk = np.interp(on_arm, (0, 0.5, 0.9, 1), (-0.3, 0.2, 1, 3))
    reach = np.minimum(upper + past_elbow * (1 + lower - upper), off_trunk)
    spokes = right - np.stack([np.interp(reach, (0, 1, 2), coordinate) for coordinate in chain.T], axis=1)
    # The elbow's axis is square to both bones, so it marks the arm's top all the way down.
    return reach, np.arccos(np.clip(normalized(spokes) @ bind[BONES["right_upper_arm"], :3, 0], -1, 1))


@cache
def load_atlas() -> Atlas:
    stored, (sided, images) = baked_arrays(), _images()
    skin, _, loose = _mirrored_to_full(stored["layers"].mean(axis=0) * STORED_UNIT_M)
    bind, of_arm = stored["bind"].mean(axis=0), stored["of_arm"].astype(int)
    weights = np.vstack([stored["weights"], stored["weights"][sided][:, OPPOSITES]]).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    on_arm = weights[:, [BONES[f"{side}_{name}"] for side in SIDES for name in _ARM]].sum(axis=1)
    reach, around_arm = _arm_coordinates(skin, on_arm, bind)
    return Atlas(
        faces=_faces(),
        weights=weights,
        points=skin,
        normals=vertex_normals(skin + loose, _faces()),
        joints={name: bind[bone, :3, 3] for name, bone in BONES.items()},
        eyes=bind[BONES["head"], :3, 3] + stored["eyes"].mean(axis=0),
        on_arm=on_arm,
        reach=reach,
        around_arm=around_arm,
        of_arm={"left": np.where(of_arm < 0, -1, images[of_arm]), "right": of_arm},
    )
