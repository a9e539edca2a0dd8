"""Container-sized things that stand on the surface. Unmarked, they would teach a detector that cups are background."""

import cv2
import numpy as np
from scipy import ndimage

from hoc_pipeline.backgrounds.morphology import components, grown, opened
from hoc_pipeline.backgrounds.planes import AGREE_COS, planes_in
from hoc_pipeline.backgrounds.point_map import PointMap
from hoc_pipeline.backgrounds.surface_extent import HOLE_COLOR_SHARE, Extent

# From an espresso cup, or a bottle on its side, to a family cereal box.
_HEIGHT_M = (0.03, 0.40)
_MIN_WIDTH_M = 0.025
_CELL_M = 0.02  # of the plan view
_PLAN_RANGE_M = 5.0  # beyond this a container is a few pixels
_OVERHANG_CELLS = 4  # the surface is hidden behind what stands at its far edge
_TALL_BAND_M = 0.1  # just above the tallest container. Whatever is higher still may be a shelf, with room beneath
_WALL_LENGTH_M = 0.45  # an upright plane longer than this is not a box's side
_WALL_TOLERANCE_M = 0.015
_WALLS_TRIED = 6
_MIN_WALL_SIDE = 0.05  # of the long side
_UPRIGHT_SIN = 0.3
_MIN_TOLERANCES = 2.5  # lower bumps, where the depth is poor, are the sensor's
_FRINGE, _BRIDGED_GAP = 0.003, 0.01  # of the long side: ragged edges to shave off, and holes to join across
_DEPTH_STEP = 0.03  # of the depth: a larger jump between neighbours parts two things
_MIN_SHARE_OVER_SURFACE = 0.25  # of a hole; one that is wholly beyond the edge is the room behind
_MARGIN_M = 0.012  # takes in the foot, which is within the plane's noise, and the sensor's ragged edge


def standing_things(cloud: PointMap, extent: Extent) -> np.ndarray:
    """(H, W) bool."""
    return _raised_things(cloud, extent) | _unmeasured_things(cloud, extent)


def _raised_things(cloud: PointMap, extent: Extent) -> np.ndarray:
    plan = _PlanView(cloud, extent)
    raised = cloud.measured & (extent.heights_m > extent.tolerance_m) & ~extent.mask
    band = raised & (extent.heights_m > _HEIGHT_M[1]) & (extent.heights_m < _HEIGHT_M[1] + _TALL_BAND_M)
    low = raised & (extent.heights_m <= _HEIGHT_M[1]) & plan.over_surface() & ~plan.in_columns_of(band)
    low &= ~_walls(cloud, extent, raised)

    kernel = np.ones((3, 3), np.uint8)
    steps = cv2.morphologyEx(cloud.depth_m, cv2.MORPH_GRADIENT, kernel) > _DEPTH_STEP * cloud.depth_m
    # Holes join the parts of one thing, as long as they are small.
    solid = cloud.fill_holes(low) & (cloud.gap_px <= cloud.px(_BRIDGED_GAP)) & ~steps
    labels, _ = components(opened(solid, cloud.px(_FRINGE)))

    marks = np.zeros_like(low)
    for label, window in enumerate(ndimage.find_objects(labels), start=1):
        part = labels[window] == label
        seen = part & low[window]
        if not seen.any():
            continue
        px_per_m = cloud.camera.fx / float(np.median(cloud.depth_m[window][seen]))
        lowest_m = max(_HEIGHT_M[0], _MIN_TOLERANCES * float(np.median(extent.tolerance_m[window][seen])))
        if (
            np.percentile(extent.heights_m[window][seen], 95) >= lowest_m
            and part.sum() >= (_MIN_WIDTH_M * px_per_m) ** 2
        ):
            _mark(marks, part, window, round(_MARGIN_M * px_per_m) + 1)
    return marks


def _unmeasured_things(cloud: PointMap, extent: Extent) -> np.ndarray:
    """Glass, black plastic and whatever is too near: a hole in the surface that does not look like the surface."""
    marks = np.zeros_like(extent.mask)
    outline = np.zeros(marks.shape, np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(cv2.findNonZero(extent.mask.view(np.uint8))), (1,))
    holes = ~cloud.measured & ~extent.mask & (extent.heights_m < extent.tolerance_m)
    holes &= ~cloud.colored_like(extent.mask, HOLE_COLOR_SHARE)
    labels, _ = components(opened(holes, cloud.px(_FRINGE)))
    for label, window in enumerate(ndimage.find_objects(labels), start=1):
        part = labels[window] == label
        px_per_m = cloud.camera.fx * float(extent.plane.inverse_depth(cloud.rays[window][part]).max())
        sized = part.sum() >= (_MIN_WIDTH_M * px_per_m) ** 2 and max(part.shape) <= _HEIGHT_M[1] * px_per_m
        if sized and outline[window][part].mean() > _MIN_SHARE_OVER_SURFACE:
            _mark(marks, part, window, round(_MARGIN_M * px_per_m) + 1)
    return marks


def _mark(marks: np.ndarray, part: np.ndarray, window: tuple[slice, ...], margin_px: int) -> None:
    """Adds a part with a margin. Its outline is filled, since the inside of a bowl is as low as the table."""
    offset = (window[1].start, window[0].start)
    outlines = cv2.findContours(part.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset)[0]
    for thickness in (cv2.FILLED, 2 * margin_px):
        cv2.drawContours(marks.view(np.uint8), outlines, -1, (1,), thickness)


def _walls(cloud: PointMap, extent: Extent, raised: np.ndarray) -> np.ndarray:
    """(H, W) bool: long upright planes. Height alone misses those that the photo's edge cuts off."""
    up = extent.plane.normal
    upright = raised & (np.abs(cloud.normals @ up.astype(np.float32)) < 2 * _UPRIGHT_SIN)
    walls = np.zeros_like(raised)
    for plane in planes_in(cloud, upright, _WALLS_TRIED):
        if abs(plane.normal @ up) > _UPRIGHT_SIN:
            continue
        tolerance_m = _WALL_TOLERANCE_M + 3 * plane.noise_inverse_m * plane.distance_m * cloud.depth_m
        # Piece by piece, or a monitor would take with it every cup that happens to be in line with its screen.
        labels, counts = components(cloud.fill_holes(raised & (np.abs(plane.heights_m(cloud)) < tolerance_m)))
        flat = raised & (cloud.normals @ plane.normal.astype(np.float32) > AGREE_COS)
        for label in 1 + np.flatnonzero(counts[1:] > cloud.px(_MIN_WALL_SIDE) ** 2):
            piece = labels == label
            along_m = cloud.points_m(piece & flat) @ np.cross(plane.normal, up)
            if len(along_m) and np.ptp(np.percentile(along_m, (1, 99))) > _WALL_LENGTH_M:
                walls |= piece
    return walls


class _PlanView:
    """The scene from above, as a grid with a cell for each pixel."""

    def __init__(self, cloud: PointMap, extent: Extent) -> None:
        self.side = 2 * round(_PLAN_RANGE_M / _CELL_M)
        ground_m = extent.plane.ground_m(cloud.rays * cloud.depth_m[..., None])
        self.cells = np.clip(np.rint(ground_m / _CELL_M).astype(np.int32) + self.side // 2, 0, self.side - 1)
        self.surface = extent.mask & cloud.measured
        self.in_range = cloud.depth_m < _PLAN_RANGE_M

    def over_surface(self) -> np.ndarray:
        """(H, W) bool: pixels above or below the surface's convex outline."""
        grid = np.zeros((self.side, self.side), np.uint8)
        cells = self.cells[self.surface & self.in_range]
        if len(cells):
            cv2.fillConvexPoly(grid, cv2.convexHull(cells), (1,))
        return self._pixels_in(grown(grid > 0, _OVERHANG_CELLS)) & self.in_range

    def in_columns_of(self, where: np.ndarray) -> np.ndarray:
        """(H, W) bool: pixels above or below the marked ones."""
        grid = np.zeros((self.side, self.side), bool)
        columns, rows = self.cells[opened(where, 1)].T  # less lone flying pixels
        grid[rows, columns] = True
        return self._pixels_in(grown(grid, 1.5))

    def _pixels_in(self, grid: np.ndarray) -> np.ndarray:
        return grid[self.cells[..., 1], self.cells[..., 0]]
