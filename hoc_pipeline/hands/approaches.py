"""The ways in which a right hand can come to a container, each as a place and the directions that it closes in."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hoc_pipeline.geometry.pose import normalized, rotation_about
from hoc_pipeline.hands.outline import UP, Handle, Outline
from hoc_pipeline.hands.rig import BALL_RADIUS_M

Style = Literal["side", "end", "pinch", "clamp", "handle", "rim", "cradle"]
_WALL_M = 0.005  # a guess at a bowl's, which the fit corrects
_HALF_FINGER_M, _FINGER_PITCH_M = 0.008, 0.018  # half a finger's thickness, and from one finger to the next


@dataclass(frozen=True, eq=False)
class Approach:
    style: Style
    centre: np.ndarray  # (3,) midway between the pads of the thumb and of the first two fingers
    reach: np.ndarray  # (3,) unit: from the web of the thumb towards `centre`
    closing: np.ndarray  # (3,) unit: from the thumb towards the fingers
    width_m: float  # of the container along `closing`
    flat: bool  # the digits lie on a box's parallel faces
    on_edge: bool  # every pad must meet a rim or a foot at the height of `centre`
    slope_deg: float  # of the forearm, positive when the hand is above the elbow
    # (N, 3): where the thumb's pad and the first fingers go, on a grasp that is no plain pair of jaws. `reach` then
    # runs from the wrist to the knuckles, and `closing` out of the back of the hand.
    targets: np.ndarray | None = None

    @property
    def hooked(self) -> bool:
        """Whether the fingers' targets are for their middle bones, and not their pads."""
        return self.style in ("handle", "cradle")

    @property
    def in_hollow(self) -> tuple[int, ...]:
        """The digits, from the thumb (0), that reach over the rim."""
        return {"rim": (1, 2, 3, 4), "cradle": (0,)}.get(self.style, ())


def side(outline: Outline, height_m: float, flat: bool, rng: np.random.Generator, low: bool = False) -> Approach:
    """Around the wall. A hand that is `low` keeps its forearm from hanging under the base."""
    width_m, length_m = outline.width_at(height_m), outline.length_at(height_m)
    depth_m = min(rng.uniform(0.03, 0.045), 0.6 * length_m) if flat else _to_middle_m(outline, height_m)
    slope_deg = rng.uniform(-8, 4) if low else rng.uniform(-6, 12)
    # A right hand with its thumb up closes its fingers on the right of the container.
    centre = outline.point_at(height_m, depth_m)
    return Approach("side", centre, outline.heading, -outline.left, width_m, flat, False, slope_deg)


def end(
    outline: Outline, sign: int, height_m: float, flat: bool, rng: np.random.Generator, on_edge: bool = False
) -> Approach:
    """From below if `sign` is 1, and from above if it is -1."""
    centre = outline.point_at(height_m, outline.length_at(height_m) / 2 if flat else _to_middle_m(outline, height_m))
    closing = outline.left * rng.choice((-1, 1))
    slope_deg = rng.uniform(4, 14) if sign > 0 else rng.uniform(-26, -10)
    return Approach("end", centre, sign * UP, closing, outline.width_at(height_m), flat, on_edge, slope_deg)


def pinch(outline: Outline, height_m: float, rng: np.random.Generator) -> Approach:
    """On a stem."""
    width_m = outline.width_at(height_m)
    centre = outline.point_at(height_m, width_m / 2)
    return Approach("pinch", centre, outline.heading, -outline.left, width_m, False, False, rng.uniform(-6, 6))


def clamp(outline: Outline, overhand: bool, rng: np.random.Generator) -> Approach:
    """From the side, between the top and the base. The thumb is on top, unless it is `overhand`."""
    height_m, sign = (outline.bottom_m + outline.top_m) / 2, 1 if overhand else -1
    centre = outline.point_at(height_m, min(rng.uniform(0.03, 0.045), 0.55 * outline.length_at(height_m)))
    centre += rng.uniform(-0.5, 0.5) * max(outline.width_at(height_m) - 0.12, 0) * outline.left
    slope_deg = sign * rng.uniform(0, 14)
    return Approach(
        "clamp", centre, outline.heading, sign * UP, outline.top_m - outline.bottom_m, True, False, slope_deg
    )


def by_handle(handle: Handle, rng: np.random.Generator) -> Approach:
    """With two fingers hooked through the loop, and the thumb on its upper corner."""
    heights_m = handle.bar[-1, 2] - np.array([rng.uniform(-0.008, 0.002), 0.005, 0.005 + _FINGER_PITCH_M])
    on_bar = np.column_stack([*(np.interp(heights_m, handle.bar[:, 2], xy) for xy in handle.bar.T[:2]), heights_m])
    clear_m = handle.thickness_m / 2
    thumb = on_bar[0] + (clear_m + BALL_RADIUS_M) * normalized(handle.outward + 0.6 * UP)
    targets = np.vstack([thumb, on_bar[1:] - (clear_m + _HALF_FINGER_M) * handle.outward])
    reach = rotation_about(2, np.radians(rng.uniform(-20, 20))) @ -handle.outward
    closing, slope_deg = np.cross(reach, UP), rng.uniform(-6, 8)
    return Approach("handle", on_bar[1], reach, closing, handle.thickness_m, False, False, slope_deg, targets)


def over_rim(outline: Outline, rng: np.random.Generator) -> Approach:
    """From above, with the thumb outside the wall and three fingertips around it inside."""
    dip_m, clear_m = rng.uniform(0.011, 0.018), BALL_RADIUS_M + _WALL_M / 2
    # Pads that were all in one line would let the wall swing about it.
    places = [(0, 0, -1), (-0.005, -_FINGER_PITCH_M, 1), (0.008, 0, 1), (-0.003, _FINGER_PITCH_M, 1)]
    targets = np.array([_on_wall(outline, dip_m + down, around, sign * clear_m) for down, around, sign in places])
    pitch = np.radians(rng.uniform(10, 35))
    reach = np.cos(pitch) * outline.heading - np.sin(pitch) * UP
    closing, slope_deg = np.cross(reach, outline.left), rng.uniform(-22, -6)
    return Approach("rim", _on_wall(outline, dip_m, 0, 0), reach, closing, _WALL_M, False, False, slope_deg, targets)


def cradle(outline: Outline, low: bool, rng: np.random.Generator) -> Approach:
    """With the thumb hooked over the rim. The fingers lie around the wall, or reach under it if they are `low`."""
    turn = np.radians(rng.uniform(48, 68) if low else rng.uniform(78, 95))  # from down the wall to around it
    dip_m, ahead_m, aside_m = rng.uniform((0.008, 0.014, -0.012), (0.016, 0.026, -0.003))
    # The thumb presses between the first two fingers, behind their middle bones.
    down_m, around_m = np.array([(np.cos(turn), np.sin(turn)), (np.sin(turn), -np.cos(turn))]) @ np.array(
        [(ahead_m, ahead_m), (aside_m, aside_m + _FINGER_PITCH_M)]
    )
    fingers = [
        _on_wall(outline, max(dip_m + down, 0.004), around, -_HALF_FINGER_M - _WALL_M / 2)
        for down, around in zip(down_m, around_m, strict=True)
    ]
    targets = np.array([_on_wall(outline, dip_m, 0, BALL_RADIUS_M + _WALL_M / 2), *fingers])
    centre = _on_wall(outline, dip_m, 0, 0)
    outward = _on_wall(outline, dip_m, 0, -1) - centre
    along = np.cos(turn) * np.cross(outward, outline.left) - np.sin(turn) * outline.left
    cup = np.radians(rng.uniform(32, 50))  # the wrist is nearer to the bowl's middle than the knuckles are
    reach, closing = np.cos(cup) * along + np.sin(cup) * outward, np.cos(cup) * outward - np.sin(cup) * along
    return Approach("cradle", centre, reach, closing, _WALL_M, False, False, rng.uniform(-14, 4), targets)


def _on_wall(outline: Outline, down_m: float, around_m: float, inward_m: float) -> np.ndarray:
    """A point by the near wall of a round vessel: so far down it from the rim, to the right around it, and inside."""
    section = np.stack([outline.near + _WALL_M / 2 - outline.axis_m, outline.heights], axis=1)[::-1]
    section = np.vstack([section, (0, section[-1, 1])])
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(section, axis=0), axis=1))]
    around = down_m + np.array([-0.008, 0, 0.008])
    above, here, below = np.stack([np.interp(around, lengths, values) for values in section.T], axis=1)
    ahead, rise = normalized(below - above)
    offset = (here[0] - rise * inward_m) * outline.heading + (here[1] + ahead * inward_m) * UP
    axis = outline.axis_m * outline.heading + outline.middles[0] * outline.left
    return axis + rotation_about(2, around_m / max(-here[0], 0.02)) @ offset


def _to_middle_m(outline: Outline, height_m: float) -> float:
    """From the near side to the middle of a round or oval body. A handle on the far side is no part of that."""
    near = float(np.interp(height_m, outline.heights, outline.near))
    return max(min(outline.axis_m - near, 0.045), outline.width_at(height_m) / 2)
