"""What an arm does when it holds no container: where each gesture would put the hand, a batch of tries at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hoc_pipeline.geometry.pose import invert_pose, normalized, rotation_about, transform_points
from hoc_pipeline.people.hand_shapes import HANDHELD_SIZES_M, hand_points
from hoc_pipeline.people.skeleton import BONES, Side
from hoc_pipeline.sampling.limbs import limb_lengths_m
from hoc_pipeline.sampling.postures import Postures, side_mirror
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.shape import Shape

TRIES = 16
TOUCH_M = 0.002  # a hand's points miss this much of its skin
_UP = np.array([0, 0, 1.0])
_PALM_M = 0.085  # from the wrist to where a flat hand bears
_HOVER_M, _BEARING_SHARE = 0.04, 0.12
_SPOTS_SEEN = 300  # of which a resting hand takes the nearest
_LAP_M = 0.105  # from the thigh bone to a wrist that lies on it


@dataclass(frozen=True, eq=False)
class Aim:
    """In the level frame."""

    hand: str  # one of `HAND_SHAPES`
    wrists_m: np.ndarray  # (K, 3)
    hands: np.ndarray | None = None  # (K, 3, 3) rotations of the hand bone; None leaves the wrist loose
    touches: bool = False  # so it must be exactly there
    elbow: np.ndarray = field(default_factory=lambda: np.array([0.45, -0.4, -0.8]))  # where the right one points

    def only(self, chosen: np.ndarray) -> "Aim":
        return replace(self, wrists_m=self.wrists_m[chosen], hands=None if self.hands is None else self.hands[chosen])


@dataclass(frozen=True, eq=False)
class FreeArm:
    room: Room
    posture: Postures  # just one, in the level frame
    side: Side
    container: Shape  # the main one
    level_from_container: np.ndarray
    rng: np.random.Generator

    def joint_m(self, name: str) -> np.ndarray:
        return self.posture.joints_m[0, BONES[f"{self.side}_{name}"]]

    @cached_property
    def lengths_m(self) -> np.ndarray:
        return limb_lengths_m(self.posture.build.joints, BONES[f"{self.side}_upper_arm"])

    def facing(self, vectors: np.ndarray | tuple[float, ...]) -> np.ndarray:
        """(..., 3) outwards, forwards and up, as the person stands, to the level frame."""
        return np.asarray(vectors @ self._axes)

    @cached_property
    def _axes(self) -> np.ndarray:
        right = self.posture.from_body[0, :3, 0]
        return np.stack([right * side_mirror(self.side)[0], np.cross(_UP, right), _UP])

    def around(self, mean: tuple[float, ...], spread: tuple[float, ...] | float) -> np.ndarray:
        return self.facing(self.rng.normal(mean, spread, (TRIES, 3)))

    def hand_rotations(self, fingers: np.ndarray, palm: np.ndarray) -> np.ndarray:
        """(K, 3, 3) with the palm facing along `palm`, and the fingers as near to `fingers` as that allows."""
        x = np.broadcast_to(-side_mirror(self.side)[0] * normalized(palm), fingers.shape)
        z = -normalized(fingers - x * (fingers * x).sum(axis=1, keepdims=True))
        return np.stack([x, np.cross(z, x), z], axis=-1)

    def points_of(self, hand: str, rotations: np.ndarray) -> np.ndarray:
        """(K, N, 3) from the wrist."""
        return hand_points(self.posture.build, self.side, hand) @ np.swapaxes(rotations, 1, 2)


def hanging(arm: FreeArm) -> Aim:
    down = normalized(arm.around((np.tan(arm.posture.build.hang_rad) + 0.06, 0.08, -1), (0.06, 0.14, 0)))
    reach_m = arm.lengths_m.sum() * arm.rng.uniform(0.93, 0.995, (TRIES, 1))
    hand = "relaxed" if arm.rng.random() < 0.85 else "fist"
    return Aim(hand, arm.joint_m("upper_arm") + reach_m * down, elbow=np.array([0.3, -1, 0]))


def in_lap(arm: FreeArm) -> Aim:
    thigh = arm.joint_m("shin") - arm.joint_m("thigh")
    wrists_m = arm.joint_m("thigh") + arm.rng.uniform(0.35, 0.7, (TRIES, 1)) * thigh + _LAP_M * _UP
    return Aim("relaxed", wrists_m, arm.hand_rotations(thigh + arm.around((-0.05, 0, 0), 0.04), -_UP))


def on_table(arm: FreeArm) -> Aim:
    shoulder_m = arm.joint_m("upper_arm")
    hand = "flat" if arm.rng.random() < 0.6 else "relaxed"
    spots_m = transform_points(arm.room.level_from_camera, arm.room.draw_spots(arm.rng, _SPOTS_SEEN))
    nearest = np.argsort(np.linalg.norm(spots_m - shoulder_m - arm.facing((0, 0.15, 0)), axis=1))[:TRIES]
    wrists_m = spots_m[nearest] + arm.around((0, -_PALM_M / 2, 0), (0.03, 0.03, 0))
    hands = arm.hand_rotations(wrists_m - shoulder_m + arm.around((-0.08, 0, 0), 0.06), -_UP)
    points_m = arm.points_of(hand, hands)
    wrists_m[:, 2] = TOUCH_M - points_m[..., 2].min(axis=1)
    palms_m = wrists_m - _PALM_M * hands[..., 2]
    supported = arm.room.supports(transform_points(arm.room.camera_from_level, palms_m[:, None]))
    return Aim(hand, wrists_m, hands, touches=True).only(supported)


def _towards(arm: FreeArm, hand: str, shares: tuple[float, float], palm: tuple[float, float, float]) -> Aim:
    """Towards the main container, or some spot on the surface."""
    targets_m = transform_points(arm.room.level_from_camera, arm.room.draw_spots(arm.rng, TRIES, nearer=True))
    targets_m[::2] = arm.level_from_container[:3, 3]
    targets_m[:, 2] += arm.rng.uniform(0.03, 0.25, TRIES)
    shoulder_m = arm.joint_m("upper_arm")
    distances_m = np.linalg.norm(targets_m - shoulder_m, axis=1, keepdims=True)
    along = (targets_m - shoulder_m) / distances_m
    reach_m = np.minimum(arm.lengths_m.sum() * arm.rng.uniform(*shares, (TRIES, 1)), distances_m - 0.25)
    palms = arm.around(palm, 0.3)
    hands = arm.hand_rotations(along, palms - along * (palms * along).sum(axis=1, keepdims=True))
    return Aim(hand, shoulder_m + reach_m * along, hands)


def reaching(arm: FreeArm) -> Aim:
    return _towards(arm, "reaching", (0.7, 0.98), (-1, 0, -0.5))


def pointing(arm: FreeArm) -> Aim:
    return _towards(arm, "pointing", (0.75, 0.99), (-0.6, 0, -1))


def with_a_thing(arm: FreeArm) -> Aim:
    hand = str(arm.rng.choice(list(HANDHELD_SIZES_M)))
    wrists_m = arm.joint_m("upper_arm") + arm.around((-0.04, 0.3, -0.2), (0.07, 0.07, 0.08))
    palms = arm.around((-1, 0, -0.6) if hand == "pen" else (-0.6, -0.2, 1), 0.35)
    return Aim(hand, wrists_m, arm.hand_rotations(arm.around((-0.4, 1, 0.2), 0.2), palms))


def on_container(arm: FreeArm) -> Aim:
    """The palm comes up to one of its sides, or from below, until some part of the hand touches."""
    rotation, centre_m = arm.level_from_container[:3, :3], arm.level_from_container[:3, 3]
    if arm.container.is_round:
        rotation = rotation @ rotation_about(2, arm.rng.uniform(0, np.pi))
    sides = np.vstack([rotation.T, -rotation.T])
    outs = sides[(arm.around((1, 0, -0.6), 0.7) @ sides.T).argmax(axis=1)]
    elbows_m = arm.joint_m("upper_arm") + arm.around((0.06, 0.1, -0.2), 0.06)
    hands = arm.hand_rotations(centre_m - elbows_m, -outs)
    afar_m = centre_m + _PALM_M * hands[..., 2] + np.linalg.norm(arm.container.size) * outs
    afar_m += arm.rng.normal(0, 0.008, (TRIES, 3))
    container_from_level = invert_pose(arm.level_from_container)
    points_m = transform_points(container_from_level, afar_m[:, None] + arm.points_of("cupped", hands))
    travels_m = arm.container.triangles.cast(points_m, (-outs @ container_from_level[:3, :3].T)[:, None])["t_hit"]
    # A stem or a rim could slip between the rays, so much of the hand must have the container close under it.
    near = (travels_m < travels_m.min(axis=1, keepdims=True) + _HOVER_M).mean(axis=1) > _BEARING_SHARE
    wrists_m = afar_m[near] - (travels_m[near].min(axis=1, keepdims=True) - TOUCH_M) * outs[near]
    return Aim("cupped", wrists_m, hands[near], touches=True)


Gesture = Callable[[FreeArm], Aim]
# How likely each is to be tried before the others. The first that fits is taken, and hanging nearly always fits.
_HOLDER: dict[Gesture, float] = {
    on_table: 8,
    on_container: 5,
    hanging: 2.5,
    reaching: 0.7,
    pointing: 0.5,
    with_a_thing: 0.8,
}
_BYSTANDER: dict[Gesture, float] = {on_table: 8, hanging: 2.5, reaching: 1, pointing: 0.7, with_a_thing: 1.5}
_SEATED: dict[Gesture, float] = {in_lap: 3}


def gestures_in_turn(holds: bool, seated: bool, rng: np.random.Generator) -> list[Gesture]:
    """`holds`: the other hand has the main container."""
    weights = (_HOLDER if holds else _BYSTANDER) | (_SEATED if seated else {})
    return sorted(weights, key=lambda gesture: rng.exponential() / weights[gesture])
