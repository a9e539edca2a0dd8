"""Where and how a right hand may take a container: the ways to try for each kind of grasp, best first."""

import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hoc_pipeline.hands.solid import Solid

Style = Literal["side", "end", "pinch"]

MAX_SPAN_M = 0.135  # the largest hand cannot close on more
_SLAB_M = 0.004
_STEM_WIDTH_M = 0.024  # anything thinner is pinched
_MIN_STEM_M = 0.035  # room for two fingertips
_MIN_WRAP_M = 0.04  # the height of wall that a hand can close around
_MIN_SIDE_HEIGHT_M = 0.095  # on anything shorter, a hand at the side is at the top and the bottom at once
_UP = np.array([0, 0, 1.0])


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


class Outline:
    """A container's level sections, as seen by a hand that arrives along `heading`."""

    def __init__(self, solid: Solid, heading: np.ndarray) -> None:
        self.heading, self.left = heading, np.cross(_UP, heading)
        self.bottom_m, self.top_m = float(solid.low[2]), float(solid.high[2])
        count = max(2, round((self.top_m - self.bottom_m) / _SLAB_M))
        edges = np.linspace(self.bottom_m - 1e-6, self.top_m + 1e-6, count + 1)
        slabs = [solid.between(low, high) for low, high in itertools.pairwise(edges)]
        self.heights = ((edges[:-1] + edges[1:]) / 2)[[len(slab) > 0 for slab in slabs]]
        along = [np.stack([heading, self.left]) @ slab.T for slab in slabs if len(slab)]
        self.near, right = np.array([slab.min(axis=1) for slab in along]).T
        self.far, left = np.array([slab.max(axis=1) for slab in along]).T
        self.widths, self.middles = left - right, (left + right) / 2

    def width_at(self, height_m: float) -> float:
        return float(np.interp(height_m, self.heights, self.widths))

    def point_at(self, height_m: float, depth_m: float) -> np.ndarray:
        """On the middle line of a section, `depth_m` past its near side."""
        near, middle = (np.interp(height_m, self.heights, values) for values in (self.near, self.middles))
        return (near + depth_m) * self.heading + middle * self.left + height_m * _UP

    def longest_run(self, slabs: np.ndarray) -> tuple[float, float]:
        """The bottom and top of the tallest unbroken stack of the chosen slabs."""
        changes = np.flatnonzero(np.diff(slabs, prepend=False, append=False)).reshape(-1, 2)
        if not len(changes):
            return self.bottom_m, self.bottom_m
        start, stop = changes[np.diff(changes).argmax()]
        return float(self.heights[start] - _SLAB_M / 2), float(self.heights[stop - 1] + _SLAB_M / 2)


def heading_for(solid: Solid, category: str) -> np.ndarray:
    """(3,) level unit: along a box's wider side, or towards a handle, so that the hand closes on the body."""
    base = solid.between(solid.low[2], solid.low[2] + 0.08 * (solid.high[2] - solid.low[2]))[:, :2]
    offsets = solid.samples[:, :2] - (base.min(axis=0) + base.max(axis=0)) / 2
    radii = np.linalg.norm(offsets, axis=1)
    farthest = offsets[radii > 0.97 * radii.max()].mean(axis=0)
    lopsided = np.linalg.norm(farthest) > 0.9 * radii.max()
    if category != "box" and lopsided:
        return np.append(farthest / np.linalg.norm(farthest), 0)
    return np.array([1.0, 0, 0])


class Planner:
    """The approaches to one container."""

    def __init__(self, solid: Solid, category: str) -> None:
        self.outline = outline = Outline(solid, heading_for(solid, category))
        self.flat = category == "box"
        # The body leaves out a foot and a stem below it, and a gable, a cap or a straw above it.
        self.stem = outline.longest_run((outline.widths < _STEM_WIDTH_M) & (category == "stem"))
        above = outline.heights >= self.stem[1]
        above |= not above.any()
        narrowest_m = (0.88 if self.flat else 0.62) * outline.widths[above].max()
        self.body = outline.longest_run(above & (outline.widths >= narrowest_m))

    def approaches(self, kind: str, rng: np.random.Generator) -> list[Approach]:
        """For "top", "bottom" or "natural". Those that no hand could span are left out."""
        prefers_side = rng.random() < 0.5
        ways = {"top": self._top, "bottom": self._bottom, "natural": self._natural}[kind](prefers_side, rng)
        return [way for way in ways if way.width_m <= MAX_SPAN_M]

    def _top(self, prefers_side: bool, rng: np.random.Generator) -> list[Approach]:
        low, high = self.body
        dip_m = min(rng.uniform(0.016, 0.028), 0.35 * (high - low))
        ends = [self._end(-1, high - dip_m, rng), self._end(-1, high - dip_m / 2, rng)]
        rim = [] if self.flat else [self._end(-1, high - 0.003, rng, on_edge=True)]
        flared = self.outline.width_at(high - 0.002) - self.outline.width_at(high - 0.017) > 0.012
        ends = rim + ends if flared else ends + rim
        side = [self._side(high - rng.uniform(0.024, 0.031), rng)] if high - low >= _MIN_WRAP_M else []
        return side + ends if prefers_side and high - low >= _MIN_SIDE_HEIGHT_M else ends + side

    def _bottom(self, prefers_side: bool, rng: np.random.Generator) -> list[Approach]:
        base, height_m = self.outline.bottom_m, self.outline.top_m - self.outline.bottom_m
        if self.stem[1] > self.stem[0]:
            foot = [self._end(1, base + 0.002, rng, on_edge=True)]
            pinch = self._pinch(rng.uniform(0.5, 0.65), rng)
            return pinch + foot if prefers_side else foot + pinch
        rise_m = min(rng.uniform(0.018, 0.032), 0.33 * height_m)
        ends = [self._end(1, base + rise_m, rng), self._end(1, base + rise_m / 2, rng)]
        side = [self._side(base + min(rng.uniform(0.034, 0.044), 0.36 * height_m), rng, slope_deg=rng.uniform(-8, 4))]
        return side + ends if prefers_side and height_m >= _MIN_SIDE_HEIGHT_M else ends + side

    def _natural(self, prefers_side: bool, rng: np.random.Generator) -> list[Approach]:
        low, high = self.body
        # The thumb and the first two fingers are the upper half of the hand.
        middle = (low + high) / 2 + min(0.012, 0.12 * (high - low)) + rng.uniform(-0.06, 0.06) * (high - low)
        sides = [self._side(middle, rng), self._side((middle + high) / 2, rng)]
        pinch = self._pinch(rng.uniform(0.65, 0.8), rng)
        return pinch + sides if high - low < _MIN_WRAP_M else sides + pinch

    def _side(self, height_m: float, rng: np.random.Generator, slope_deg: float | None = None) -> Approach:
        outline, width_m = self.outline, self.outline.width_at(height_m)
        length_m = float(np.interp(height_m, outline.heights, outline.far - outline.near))
        depth_m = min(rng.uniform(0.03, 0.045), 0.6 * length_m) if self.flat else width_m / 2
        slope_deg = rng.uniform(-6, 12) if slope_deg is None else slope_deg
        centre = outline.point_at(height_m, depth_m)
        # A right hand with its thumb up closes its fingers on the right of the container.
        return Approach("side", centre, outline.heading, -outline.left, width_m, self.flat, False, slope_deg)

    def _end(self, sign: int, height_m: float, rng: np.random.Generator, on_edge: bool = False) -> Approach:
        """From below if `sign` is 1, and from above if it is -1."""
        outline, width_m = self.outline, self.outline.width_at(height_m)
        length_m = float(np.interp(height_m, outline.heights, outline.far - outline.near))
        centre = outline.point_at(height_m, length_m / 2 if self.flat else width_m / 2)
        closing = outline.left * rng.choice((-1, 1))
        slope_deg = rng.uniform(4, 14) if sign > 0 else rng.uniform(-26, -10)
        return Approach("end", centre, sign * _UP, closing, width_m, self.flat, on_edge, slope_deg)

    def _pinch(self, share: float, rng: np.random.Generator) -> list[Approach]:
        low, high = self.stem
        if high - low < _MIN_STEM_M:
            return []
        outline, height_m = self.outline, low + share * (high - low)
        width_m = outline.width_at(height_m)
        centre = outline.point_at(height_m, width_m / 2)
        return [Approach("pinch", centre, outline.heading, -outline.left, width_m, False, False, rng.uniform(-6, 6))]
