"""The approaches to try for each kind of grasp on one container, best first."""

from functools import cached_property

import numpy as np

from hoc_pipeline.hands.approaches import Approach, by_handle, clamp, cradle, end, over_rim, pinch, side
from hoc_pipeline.hands.outline import STEM_WIDTH_M, Outline, X, Y, find_handle, is_open, sticking_out
from hoc_pipeline.hands.solid import Solid
from hoc_pipeline.objects.categories import Form

MAX_SPAN_M = 0.135  # the largest hand cannot close on more
_EASY_SPAN_M = 0.105  # anything wider is tried last
_MIN_STEM_M = 0.035  # room for two fingertips
_MIN_WRAP_M = 0.04  # the height of wall that a hand can close around
_MIN_SIDE_HEIGHT_M = 0.095  # on anything shorter, a hand at the side is at the top and the bottom at once
_FROM_SIDE = 0.65  # the chance that a top or bottom grasp is from the side, which is how a drink is carried
_BY_HANDLE = 0.85  # the chance that a natural one takes a handle


class Planner:
    def __init__(self, solid: Solid, form: Form) -> None:
        self.solid, self.form, self.flat = solid, form, form == "box"
        # A hand that heads for a handle or a nozzle closes on the body.
        outward = None if self.flat else sticking_out(solid)
        self.outline = outline = Outline(solid, X if outward is None else outward)
        self.handle = None if outward is None or form == "bottle" else find_handle(solid, outward)
        # The body leaves out a foot and a stem below it, and a gable, a neck or a straw above it.
        self.stem = outline.longest_run((outline.widths < STEM_WIDTH_M) & (form == "stemmed"))
        above = outline.heights >= self.stem[1]
        above |= not above.any()
        narrowest_m = {"box": 0.88, "bottle": 0.75}.get(form, 0.62) * outline.widths[above].max()
        self.body = outline.longest_run(above & (outline.widths >= narrowest_m))

    @cached_property
    def crosswise(self) -> Outline:
        """A box, as seen by a hand that spans its wider side."""
        return Outline(self.solid, Y)

    def approaches(self, kind: str, rng: np.random.Generator) -> list[Approach]:
        """For "top", "bottom" or "natural". Those that no hand could span are left out."""
        from_side = rng.random() < _FROM_SIDE
        ways_for = {"top": self._top, "bottom": self._bottom, "natural": self._natural}[kind]
        groups = [ways_for(self.outline, from_side, rng), self._over_the_edge(kind, rng)]
        if self.flat:
            # Any side that a hand can span, and the narrower ones more often.
            groups.append(ways_for(self.crosswise, from_side, rng))
            groups = sorted(filter(None, groups), key=lambda ways: ways[0].width_m * rng.uniform(1, 3))
        elif self.form == "bowl":
            groups.reverse()
        ways = [way for group in groups for way in group if way.width_m <= MAX_SPAN_M]
        return sorted(ways, key=lambda way: way.width_m > _EASY_SPAN_M)

    def _top(self, outline: Outline, from_side: bool, rng: np.random.Generator) -> list[Approach]:
        low, high = self.body
        sides = [side(outline, high - rng.uniform(0.024, 0.031), self.flat, rng)] if high - low >= _MIN_WRAP_M else []
        if self.form == "bottle":
            return self._by_neck(sides, from_side, rng)
        dip_m = min(rng.uniform(0.016, 0.028), 0.35 * (high - low))
        ends = [end(outline, -1, high - dip, self.flat, rng) for dip in (dip_m, dip_m / 2)]
        rim = [] if self.flat else [end(outline, -1, high - 0.003, False, rng, on_edge=True)]
        flared = outline.width_at(high - 0.002) - outline.width_at(high - 0.017) > 0.012
        ends = rim + ends if flared else ends + rim
        return sides + ends if from_side and high - low >= _MIN_SIDE_HEIGHT_M else ends + sides

    def _by_neck(self, shoulder: list[Approach], from_side: bool, rng: np.random.Generator) -> list[Approach]:
        """Around a long neck or under the shoulder, or with the fingertips on the cap."""
        outline = self.outline
        slim = (outline.far - outline.near < 0.05) & (outline.heights > self.body[1])
        low, high = outline.longest_run(slim)
        neck = [side(outline, high - 0.025, False, rng)] if high - low >= 1.5 * _MIN_WRAP_M else []
        cap = [end(outline, -1, high - rng.uniform(0.008, 0.016), False, rng)] if high > outline.top_m - 0.004 else []
        return neck + shoulder + cap if from_side else cap + neck + shoulder

    def _bottom(self, outline: Outline, from_side: bool, rng: np.random.Generator) -> list[Approach]:
        base, height_m = outline.bottom_m, outline.top_m - outline.bottom_m
        if self.stem[1] > self.stem[0]:
            foot = [end(outline, 1, base + 0.002, False, rng, on_edge=True)]
            stem = self._by_stem(rng.uniform(0.5, 0.65), rng)
            return stem + foot if from_side else foot + stem
        rise_m = min(rng.uniform(0.018, 0.032), 0.33 * height_m)
        ends = [end(outline, 1, base + rise, self.flat, rng) for rise in (rise_m, rise_m / 2)]
        sides = [side(outline, base + min(rng.uniform(0.034, 0.044), 0.36 * height_m), self.flat, rng, low=True)]
        return sides + ends if from_side and height_m >= _MIN_SIDE_HEIGHT_M else ends + sides

    def _natural(self, outline: Outline, from_side: bool, rng: np.random.Generator) -> list[Approach]:
        low, high = self.body
        # The thumb and the first two fingers are the upper half of the hand.
        middle = (low + high) / 2 + min(0.012, 0.12 * (high - low)) + rng.uniform(-0.06, 0.06) * (high - low)
        sides = [side(outline, height_m, self.flat, rng) for height_m in (middle, (middle + high) / 2)]
        if self.handle is not None:
            handle = [by_handle(self.handle, rng) for _ in range(3)]
            return handle + sides if rng.random() < _BY_HANDLE else sides + handle
        stem = self._by_stem(rng.uniform(0.65, 0.8), rng)
        return stem + sides if high - low < _MIN_WRAP_M else sides + stem

    def _by_stem(self, share: float, rng: np.random.Generator) -> list[Approach]:
        low, high = self.stem
        return [pinch(self.outline, low + share * (high - low), rng)] if high - low >= _MIN_STEM_M else []

    def _over_the_edge(self, kind: str, rng: np.random.Generator) -> list[Approach]:
        """An open container by its rim, and a closed one between its top and its base. Neither needs it narrow."""
        if is_open(self.solid):
            return [
                over_rim(self.outline, rng) if kind == "top" else cradle(self.outline, kind == "bottom", rng)
                for _ in range(3)
            ]
        outlines = [self.outline, self.crosswise][:: rng.choice((1, -1))] if self.flat else [self.outline]
        return [clamp(outline, kind == "top", rng) for outline in outlines]
