"""The right arm's hinges. The palm is the root, so the forearm hangs from the wrist like a sixth digit.

The hand frame has its origin at the wrist, y towards the middle knuckle, z out of the back of the hand and x towards
the little finger. Angles count from the baked rest pose, which is already a little bent and spread.
"""

from dataclasses import dataclass

import numpy as np

FINGERS = ("index", "middle", "ring", "little")
PALM = "palm"
TOGETHER_DEG = (-7, 4, 10, 10)  # the spread that lays the fingers side by side


@dataclass(frozen=True)
class Hinge:
    name: str
    parent: str
    range_deg: tuple[float, float]


def _finger(name: str, parent: str) -> tuple[Hinge, ...]:
    return (
        Hinge(f"{name}_base", parent, (-30, 65)),
        Hinge(f"{name}_spread", f"{name}_base", (-14, 22)),  # towards the thumb
        Hinge(f"{name}_mid", f"{name}_spread", (-6, 85)),
        Hinge(f"{name}_tip", f"{name}_mid", (-10, 60)),
    )


# Parents come before their children.
HINGES = (
    Hinge("wrist_extend", PALM, (-38, 45)),
    Hinge("wrist_deviate", "wrist_extend", (-22, 22)),
    Hinge("thumb_oppose", PALM, (-20, 55)),
    Hinge("thumb_open", "thumb_oppose", (-35, 22)),
    Hinge("thumb_twist", "thumb_open", (-10, 40)),
    Hinge("thumb_mid", "thumb_twist", (-20, 45)),
    Hinge("thumb_spread", "thumb_mid", (-18, 18)),
    Hinge("thumb_tip", "thumb_spread", (-25, 60)),
    Hinge("ring_cup", PALM, (-2, 8)),
    Hinge("little_cup", "ring_cup", (-2, 10)),
    *_finger("index", PALM),
    *_finger("middle", PALM),
    *_finger("ring", "ring_cup"),
    *_finger("little", "little_cup"),
)
# Bone i is what hinge i turns. The palm is the last bone.
BONES = {name: index for index, name in enumerate([*(hinge.name for hinge in HINGES), PALM])}
PARENTS = [BONES[hinge.parent] for hinge in HINGES]
FOREARM_BONE = BONES["wrist_deviate"]
LOWEST_RAD, HIGHEST_RAD = np.radians([hinge.range_deg for hinge in HINGES]).T

# (5, 3): each digit's bones from the palm outwards. The thumb's first is its metacarpal.
DIGIT_BONES = np.array(
    [[BONES["thumb_twist"], BONES["thumb_spread"], BONES["thumb_tip"]]]
    + [[BONES[f"{finger}_{hinge}"] for hinge in ("spread", "mid", "tip")] for finger in FINGERS]
)


def _moved_by() -> np.ndarray:
    moved = np.eye(len(BONES), len(HINGES))
    for bone, parent in enumerate(PARENTS):
        moved[bone] += moved[parent]
    return moved


MOVED_BY = _moved_by()  # (bones, hinges): 1 where the hinge moves the bone


def angles_from_degrees(degrees: dict[str, float]) -> np.ndarray:
    """(hinges,) radians. Hinges that are not named stay at rest."""
    angles = np.zeros(len(HINGES))
    angles[[BONES[name] for name in degrees]] = np.radians(list(degrees.values()))
    return angles


def hand_shape(thumb: tuple[float, ...], base: tuple[float, ...], mid: tuple[float, ...], fan: float) -> np.ndarray:
    """(hinges,) radians, from degrees. `fan` is 0 for fingers side by side and 1 for the rest pose's spread."""
    degrees = dict(zip((f"thumb_{h}" for h in ("oppose", "open", "twist", "mid", "tip")), thumb, strict=True))
    for finger, at_base, at_mid, together in zip(FINGERS, base, mid, TOGETHER_DEG, strict=True):
        degrees |= {f"{finger}_base": at_base, f"{finger}_spread": (1 - fan) * together}
        degrees |= {f"{finger}_mid": at_mid, f"{finger}_tip": 0.5 * at_mid}
    return angles_from_degrees(degrees)
