"""A container as a hand that comes to it sees it: its level sections, its handle and its form."""

import itertools
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.symmetry import HALF_TURN, QUARTER_TURN
from hoc_pipeline.hands.solid import Solid
from hoc_pipeline.objects.categories import BOWL_DEPTH, BUILT_IN, Form
from hoc_pipeline.objects.container import Container

UP, X, Y = np.eye(3)[[2, 0, 1]]
STEM_WIDTH_M = 0.024  # anything thinner is pinched
_SLAB_M = 0.004
_NARROWEST_BOWL_M = 0.1  # anything smaller is held like a cup
_FINGER_M = 0.016  # the least gap behind a handle that a fingertip fits


class Outline:
    """A container's level sections, as seen by a hand that arrives along `heading`."""

    def __init__(self, solid: Solid, heading: np.ndarray) -> None:
        self.heading, self.left = heading, np.cross(UP, heading)
        self.bottom_m, self.top_m = float(solid.low[2]), float(solid.high[2])
        count = max(2, round((self.top_m - self.bottom_m) / _SLAB_M))
        edges = np.linspace(self.bottom_m - 1e-6, self.top_m + 1e-6, count + 1)
        slabs = [solid.between(low, high) for low, high in itertools.pairwise(edges)]
        self.heights = ((edges[:-1] + edges[1:]) / 2)[[len(slab) > 0 for slab in slabs]]
        along = [np.stack([heading, self.left]) @ slab.T for slab in slabs if len(slab)]
        self.near, right = np.array([slab.min(axis=1) for slab in along]).T
        self.far, left = np.array([slab.max(axis=1) for slab in along]).T
        self.widths, self.middles = left - right, (left + right) / 2
        self.axis_m = float(self.near[0] + self.far[0]) / 2  # along `heading`, the middle of its base

    def width_at(self, height_m: float) -> float:
        return float(np.interp(height_m, self.heights, self.widths))

    def point_at(self, height_m: float, depth_m: float) -> np.ndarray:
        """On the middle line of a section, `depth_m` past its near side."""
        near, middle = (np.interp(height_m, self.heights, values) for values in (self.near, self.middles))
        return (near + depth_m) * self.heading + middle * self.left + height_m * UP

    def length_at(self, height_m: float) -> float:
        return float(np.interp(height_m, self.heights, self.far - self.near))

    def longest_run(self, slabs: np.ndarray) -> tuple[float, float]:
        """The bottom and top of the tallest unbroken stack of the chosen slabs."""
        changes = np.flatnonzero(np.diff(slabs, prepend=False, append=False)).reshape(-1, 2)
        if not len(changes):
            return self.bottom_m, self.bottom_m
        start, stop = changes[np.diff(changes).argmax()]
        return float(self.heights[start] - _SLAB_M / 2), float(self.heights[stop - 1] + _SLAB_M / 2)


@dataclass(frozen=True, eq=False)
class Handle:
    """The upright bar of a loop, where there is room for a finger behind it."""

    outward: np.ndarray  # (3,) level unit, from the body towards it
    bar: np.ndarray  # (N, 3) points on its middle line, from the lowest up
    thickness_m: float  # along `outward`


def sticking_out(solid: Solid) -> np.ndarray | None:
    """(3,) level unit, towards a handle or a nozzle."""
    base = solid.between(solid.low[2], solid.low[2] + 0.08 * (solid.high[2] - solid.low[2]))[:, :2]
    offsets = solid.samples[:, :2] - (base.min(axis=0) + base.max(axis=0)) / 2
    radii = np.linalg.norm(offsets, axis=1)
    farthest = offsets[radii > 0.97 * radii.max()].mean(axis=0)
    return np.append(farthest / np.linalg.norm(farthest), 0) if np.linalg.norm(farthest) > 0.9 * radii.max() else None


def find_handle(solid: Solid, outward: np.ndarray) -> Handle | None:
    """Level rays from outside pass through the bar, then through open air, and then meet the body."""
    reach = solid.samples @ outward
    tip = solid.samples[reach > reach.max() - 0.002].mean(axis=0)
    heights = np.arange(solid.low[2], solid.high[2], _SLAB_M / 2)
    points, crossings = tip * (1, 1, 0) + 0.01 * outward + heights[:, None] * UP, []
    for _ in range(3):
        distances = solid.triangles.cast(points, -outward)["t_hit"]
        points = points - (np.minimum(distances, 1) + 1e-4)[:, None] * outward
        crossings.append(points)
    outer, inner, body = crossings
    thickness, gap = (outer - inner) @ outward, (inner - body) @ outward
    is_loop = (thickness < STEM_WIDTH_M) & (gap > _FINGER_M) & (gap < 0.1) & ~solid.encloses((inner + body) / 2)
    if is_loop.sum() * _SLAB_M / 2 < _FINGER_M:
        return None
    return Handle(outward, (outer + inner)[is_loop] / 2, float(np.median(thickness[is_loop])))


def is_open(solid: Solid) -> bool:
    """Whether something dropped on its middle falls well below its top."""
    above = (solid.low + solid.high) / 2 * (1, 1, 0) + (solid.high[2] + 0.001) * UP
    return bool(solid.triangles.cast(above[None], -UP)["t_hit"][0] > 0.4 * (solid.high[2] - solid.low[2]))


def form_of(container: Container, solid: Solid) -> Form:
    """How it is held. A built-in category says, except that a wide cup is a bowl. Otherwise its shape does."""
    form, size = BUILT_IN[container.category].form if container.category in BUILT_IN else None, container.size
    if form in (None, "cup") and size[1] > max(_NARROWEST_BOWL_M, size[2] / BOWL_DEPTH) and is_open(solid):
        return "bowl"
    if form is not None:
        return form
    middle = np.abs(solid.between(-0.1 * size[2], 0.1 * size[2])[:, :2]) / (size[:2] / 2)
    if container.symmetry_deg in (HALF_TURN, QUARTER_TURN) and middle.sum(axis=1).max(initial=0) > 1.75:  # corners
        return "box"
    outline = Outline(solid, X)
    if outline.widths[outline.heights > outline.top_m - 0.01].max() < 0.6 * outline.widths.max():
        return "bottle"
    low, high = outline.longest_run(outline.widths < STEM_WIDTH_M)
    return "stemmed" if high - low > 0.01 else "cup"
