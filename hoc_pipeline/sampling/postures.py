"""How people stand and sit, and how the arm reaches a grasp, before it is known where they are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.pose import pose_matrix, rotation_about
from hoc_pipeline.people.builds import Build, load_builds
from hoc_pipeline.people.skeleton import BONES, MIRROR, MIRROR_ANGLES, SIDES, Side, bone_poses, rotations_of
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bulk import body_balls
from hoc_pipeline.sampling.limbs import (
    KNEE,
    angles_between,
    bent_limb,
    clamp_to_limits,
    limb_lengths_m,
    rotation_through,
    within_limits,
)
from hoc_pipeline.sampling.proposals import heading_of, softmax_sample

SPINE = [BONES["waist"], BONES["chest"]]
SEATED_SHARE = 0.35
POSTURES = 14  # of one build, for each search for a place
_ARMS_TRIED = 256
_SEAT_OF_KNEE = (0.8, 1.0)  # a seat's height, of the knee's
# The most that the trunk leans forward, and the shares of that which the hips, the waist and the chest take.
_STANDING_LEAN = np.radians(62), np.array([0.6, 0.25, 0.15])
_SEATED_LEAN = np.radians(45), np.array([0, 0.6, 0.4])
# For the right arm: the shoulder's angles and the pronation at ease, and how far from there starts to be a strain.
_EASY_RAD, _STRAIN_RAD = np.radians([(25, -12, 15, 10), (55, 38, 45, 65)])
_INWARDS_RAD, _INWARDS_SPREAD_RAD = np.radians(12), np.radians(32)  # the forearm's heading, from straight ahead


@dataclass(frozen=True, eq=False)
class Postures:
    """K poses of one build. As drawn, each is on a floor at z = 0 and faces +y."""

    build_index: int
    from_body: np.ndarray  # (K, 4, 4)
    angles: np.ndarray  # (K, bones, 3)
    floor_m: np.ndarray  # (K,) z of the floor
    seat_m: float | None

    @property
    def build(self) -> Build:
        return load_builds()[self.build_index]

    @cached_property
    def bones(self) -> np.ndarray:
        return bone_poses(self.build.joints, self.from_body, self.angles)

    @property
    def joints_m(self) -> np.ndarray:
        """(K, bones, 3)."""
        return self.bones[..., :3, 3]

    @cached_property
    def balls(self) -> Balls:
        return body_balls(self.build, self.bones)

    def __len__(self) -> int:
        return len(self.angles)

    def __getitem__(self, chosen: np.ndarray | list[int]) -> "Postures":
        return replace(self, from_body=self.from_body[chosen], angles=self.angles[chosen], floor_m=self.floor_m[chosen])

    def moved(self, poses: np.ndarray) -> "Postures":
        """By (K, 4, 4) turns about z and shifts."""
        return replace(self, from_body=poses @ self.from_body, floor_m=self.floor_m + poses[:, 2, 3])


def for_side(right_angles_rad: np.ndarray, side: Side) -> np.ndarray:
    return right_angles_rad if side == "right" else right_angles_rad * MIRROR_ANGLES


def side_mirror(side: Side) -> np.ndarray:
    """(3,) multiplies a point or a direction that was written for the right side."""
    return np.ones(3) if side == "right" else MIRROR


def idle_postures(build_index: int, seated: bool, count: int, rng: np.random.Generator) -> Postures:
    """Their arms are still to be posed."""
    return _on_its_feet(build_index, *_trunks(seated, count, rng), seated, rng)


def holding_postures(
    build_index: int,
    seated: bool,
    side: Side,
    grasp_from_wrist: np.ndarray,
    tilt_rad: float,
    count: int,
    rng: np.random.Generator,
) -> Postures:
    """Up to `count` in which the forearm is the grasp's and the container is tilted so, the easier the likelier.

    The grasp and the tilt leave the forearm two free turns. With the elbow's two angles, they decide the shoulder's.
    """
    collar, upper, forearm = (BONES[f"{side}_{name}"] for name in ("collar", "upper_arm", "forearm"))
    roots, angles = _trunks(seated, _ARMS_TRIED, rng)
    tilted = rotation_about(0, tilt_rad) @ rotation_about(2, rng.uniform(0, 2 * np.pi, _ARMS_TRIED))
    tilted = tilted @ grasp_from_wrist[:3, :3]
    heading = np.pi / 2 + side_mirror(side)[0] * rng.normal(_INWARDS_RAD, _INWARDS_SPREAD_RAD, _ARMS_TRIED)
    forearms = rotation_about(2, heading - heading_of(-tilted[..., 2])) @ tilted

    angles[:, forearm] = np.radians(rng.uniform((8, 0, -85), (125, 0, 85), (_ARMS_TRIED, 3)))
    angles[:, collar] = for_side(np.radians(rng.uniform((0, -10, -4), (0, 3, 16), (_ARMS_TRIED, 3))), side)
    uppers = forearms @ np.swapaxes(rotations_of(angles[:, forearm]), 1, 2)
    angles[:, upper] = angles_between(rotation_through(roots, angles, [*SPINE, collar]), uppers)

    felt = np.column_stack([for_side(angles[:, upper], side), for_side(angles[:, forearm], side)[:, 2]])
    ease = -(((felt - _EASY_RAD) / _STRAIN_RAD) ** 2).sum(axis=1)
    chosen = softmax_sample(within_limits(angles), ease, count, rng)
    return _on_its_feet(build_index, roots[chosen], angles[chosen], seated, rng)


def _trunks(seated: bool, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The pelvis's (K, 3, 3) rotation, and (K, bones, 3) angles with only the spine's set."""
    most_rad, shares = _SEATED_LEAN if seated else _STANDING_LEAN
    leans = most_rad * rng.random((count, 1)) ** 2 * shares
    angles = np.zeros((count, len(BONES), 3))
    spine = np.radians(rng.normal(0, [(2, 3, 4), (2, 3, 10)], (count, 2, 3)))
    spine[..., 0] -= leans[:, 1:]
    angles[:, SPINE] = clamp_to_limits(spine, SPINE)
    return rotation_about(0, -leans[:, 0]), angles


def _on_its_feet(
    build_index: int, roots: np.ndarray, angles: np.ndarray, seated: bool, rng: np.random.Generator
) -> Postures:
    """With legs that put both soles flat on the floor. Those that no legs could manage are left out."""
    joints, count = load_builds()[build_index].joints, len(roots)
    lengths_m, ankle_m = limb_lengths_m(joints, BONES["right_thigh"]), joints[BONES["right_foot"], 2]
    hip_m = roots @ (joints[BONES["right_thigh"]] - joints[0])  # from the pelvis's joint
    seat_m = float((lengths_m[1] + ankle_m) * rng.uniform(*_SEAT_OF_KNEE)) if seated else None
    # Someone who bends over pushes their hips back, and keeps their weight over their feet.
    ahead_m = lengths_m[0] * (0.95 if seated else 0.5 * roots[:, 1, 2])
    apart = 0.0 if seated and load_builds()[build_index].female else 1.0  # a skirt keeps the knees together
    stride_m = rng.normal(0, 0.06, count)
    feet = {
        side: np.column_stack(
            [(rng.uniform(0, 0.08, count) * apart - 0.03 * (1 - apart)) * x, ahead_m + stride_m * x, np.zeros(count)]
        )
        for side, x in zip(SIDES, (-1, 1), strict=True)
    }
    if seat_m is None:
        spread_m = np.maximum(*(np.linalg.norm(foot, axis=1) for foot in feet.values()))
        drop_m = np.sqrt((lengths_m.sum() * rng.uniform(0.99, 0.999, count)) ** 2 - spread_m**2)
    else:
        drop_m = np.full(count, seat_m + load_builds()[build_index].seat_m - ankle_m)

    for side in SIDES:
        thigh, shin, foot = (BONES[f"{side}_{name}"] for name in ("thigh", "shin", "foot"))
        splay = rotation_about(2, -side_mirror(side)[0] * rng.uniform(0, 0.2, count) * apart)
        pole = splay[..., 1] + (0, 0, 1.0 * seated)
        thighs, angles[:, shin] = bent_limb(feet[side] - np.outer(drop_m, (0, 0, 1)), pole, lengths_m, KNEE)
        angles[:, thigh] = angles_between(roots, thighs)
        angles[:, foot] = angles_between(thighs @ rotations_of(angles[:, shin]), splay)
    pelvis_m = np.outer(ankle_m + drop_m - hip_m[:, 2], (0, 0, 1))
    postures = Postures(build_index, pose_matrix(roots, pelvis_m - roots @ joints[0]), angles, np.zeros(count), seat_m)
    return postures[within_limits(angles)]
