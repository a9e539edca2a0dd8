"""The baked builds: each one's joints and bulk, which is all that placing a person needs."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.people.skeleton import BONES, SIDES
from hoc_pipeline.storage.files import require_format

ASSETS = Path(__file__).parent / "assets"
FORMAT_VERSION = 1
LIMB_CAPSULES = ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
_TRUNK_CAPSULES = {"hips": "pelvis", "belly": "waist", "chest": "chest", "head": "head"}
CAPSULES = (*_TRUNK_CAPSULES, *(f"{side}_{name}" for side in SIDES for name in LIMB_CAPSULES))
CAPSULE_BONES = [BONES[_TRUNK_CAPSULES.get(name, name)] for name in CAPSULES]


@dataclass(frozen=True, eq=False)
class Build:
    arm: int  # which of the baked arms it has, on both sides
    female: bool
    age_years: float
    height_m: float  # in shoes
    joints: np.ndarray  # (bones, 3) in the zero pose
    eyes: np.ndarray  # (3,) between the eyes, in the head's frame
    seat_m: float  # how far the hip joints are above a seat
    hang_rad: float  # how far out an arm must hang to clear the hips
    capsule_ends: np.ndarray  # (capsules, 2, 3), each in its bone's frame
    capsule_radii: np.ndarray  # (capsules,)


@cache
def baked_arrays() -> dict[str, np.ndarray]:
    path = ASSETS / "bodies.npz"
    with np.load(path) as archive:
        stored = dict(archive)
    require_format(path, int(stored["format"]), FORMAT_VERSION)
    return stored


@cache
def load_builds() -> tuple[Build, ...]:
    columns = [baked_arrays()[field.name] for field in fields(Build)]
    rows = zip(*(column.tolist() if column.ndim == 1 else column.astype(float) for column in columns), strict=True)
    return tuple(Build(*row) for row in rows)


def builds_for(arm: int | None) -> list[int]:
    """The builds that a grasp by this arm fits. A user's mesh, which has no arm of ours, fits any."""
    return [index for index, build in enumerate(load_builds()) if arm in (None, build.arm)]


def capsules(build: Build, bones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dressed body's bulk at (..., bones, 4, 4) poses, as (..., capsules, 2, 3) ends and (capsules,) radii."""
    return transform_points(bones[..., CAPSULE_BONES, :, :], build.capsule_ends), build.capsule_radii
