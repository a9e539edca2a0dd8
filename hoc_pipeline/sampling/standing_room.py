"""Where a photo has room for a person: around the table, on the floor, and clear of walls and things.

A photo shows little of this. The table is taken to end just beyond what is seen of it, what leaves the image is taken
to carry on upwards, and a floor that is not seen may be at any height that a table could have.
Points are in the level frame (see `Room`) unless their names say otherwise.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from hoc_pipeline.geometry.pose import normalized, transform_points
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.room import CLUTTER_THICKNESS_M, Room

TABLE_HEIGHTS_M = (0.7, 0.95)  # from a desk to a kitchen counter
_TABLE_TOP_M = 0.04  # its thickness: knees go under it
_TABLE_MARGIN_M = 0.02
_HEADINGS = np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(24) * np.pi / 12])
_GRID_COLUMNS = 110  # the photo is read at about this many points across
_FROM_THINGS_M = 0.025  # a ball can reach in between those points, and a cuff beyond its ball
_SEEN_M = 6.0  # depth from here on is noise, or a filled hole

_FLOOR_DROPS_M = (0.3, 1.25)  # below the surface
_FLOOR_BAND_M = 0.06  # how far a floor's depth strays
_FLOOR_SHARE = 0.004  # of the image
_STRAY_SHARE = 0.2  # of a floor's points; with more than this below it, it is a seat or a shelf
_LEVEL_COS = 0.85
_WIDEST_TABLE_M = 1.5  # a surface that is wider than this in every direction, with nothing below it, is the floor
_EDGE_DROP_M = 0.1  # anything seen this far below the surface shows that it is a table
_FOOT_ON_FLOOR_M = 0.035
_ANKLE_M = np.array([0, 0, 0.1])

_WALL_STEP_M = 0.15  # a greater jump in depth, on the way down from the top of the image, ends a wall
_AROUND = np.vstack([np.eye(3), -np.eye(3)])
_RISES_M = np.arange(0.1, 1.4, 0.1)[:, None, None] * (0, 0, 1)


class StandingRoom:
    def __init__(self, room: Room) -> None:
        self.room, camera = room, room.camera
        self._step = step = max(1, round(max(camera.shape) / _GRID_COLUMNS))
        depth_m, on_surface = room.surface.scene_depth_m[::step, ::step], room.surface.mask[::step, ::step]
        rays = room.rays_through(*np.meshgrid(np.arange(0, camera.width, step), np.arange(0, camera.height, step)))
        points = transform_points(room.level_from_camera, rays * depth_m[..., None])
        self._heights_m, seen = points[..., 2], depth_m < _SEEN_M

        # The table's outline is convex: how far it reaches towards each heading.
        top = transform_points(room.level_from_camera, _outline_m(room))
        self._reaches_m = (top[:, :2] @ _HEADINGS.T).max(axis=0) + _TABLE_MARGIN_M
        width_m = (self._reaches_m + np.roll(self._reaches_m, len(_HEADINGS) // 2)).min()
        drop_m = -float(np.quantile(self._heights_m * seen, _FLOOR_SHARE))  # to the lowest that is seen
        is_floor = drop_m < _FLOOR_DROPS_M[0] and width_m > _WIDEST_TABLE_M
        self.floor_m = 0.0 if is_floor else _floor_height_m(points, seen)
        # Otherwise the surface may be a floor, and whoever stood lower would be seen to be sunk in it.
        self.may_show_trunks = is_floor or drop_m > _EDGE_DROP_M
        unseen_m = -TABLE_HEIGHTS_M[1], -float(np.clip(drop_m, *TABLE_HEIGHTS_M))
        self.floor_range_m = unseen_m if self.floor_m is None else (self.floor_m, self.floor_m)

        self._solid = ~on_surface & seen
        if self.floor_m is not None:
            self._solid &= self._heights_m > self.floor_m + _FLOOR_BAND_M * (self.floor_m < 0)
        unbroken = np.abs(np.diff(depth_m, axis=0, prepend=depth_m[:1])) < _WALL_STEP_M
        self._thickness_m = np.where(np.logical_and.accumulate(self._solid & unbroken), np.inf, CLUTTER_THICKNESS_M)
        self._obstacles = KDTree(np.vstack([points[self._solid], self._carried_upwards(points)]), balanced_tree=False)

        edges = room.rays_through(np.array([0, 0, 1, 1]) * camera.width, np.array([0, 1, 1, 0]) * camera.height)
        self._inwards = normalized(np.cross(np.roll(edges, -1, axis=0), edges))

    def beyond_table_m(self, points_m: np.ndarray) -> np.ndarray:
        """(...,) how far (..., 3) points are outside the table's outline, seen from above."""
        return np.asarray((points_m[..., :2] @ _HEADINGS.T - self._reaches_m).max(axis=-1))

    def clear_of_table(self, balls: Balls) -> np.ndarray:
        """(K,) bool."""
        off_top_m = np.abs(balls.centres_m[..., 2] + _TABLE_TOP_M / 2) - _TABLE_TOP_M / 2
        gaps_m = np.hypot(np.maximum(self.beyond_table_m(balls.centres_m), 0), np.maximum(off_top_m, 0))
        return np.asarray((gaps_m > balls.radii_m).all(axis=-1))

    def clear_of_things(self, balls: Balls) -> np.ndarray:
        """(K,) bool: neither touching nor inside the photo's walls, furniture and clutter."""
        reaches_m = balls.radii_m + _FROM_THINGS_M
        gaps_m = self._obstacles.query(balls.centres_m, distance_upper_bound=reaches_m.max())[0]
        return np.asarray(((gaps_m > reaches_m) & ~self.inside_things(balls.centres_m)).all(axis=-1))

    def inside_things(self, points_m: np.ndarray) -> np.ndarray:
        cells, behind_m = self._behind_m(points_m)
        return np.asarray(self._solid[cells] & (behind_m > 0) & (behind_m < self._thickness_m[cells]))

    def shows(self, points_m: np.ndarray) -> np.ndarray:
        """(...,) bool: in the image, and in front of the photo."""
        return self._behind_m(points_m)[1] < 0

    def supports_feet(self, soles_m: np.ndarray) -> np.ndarray:
        """(K,) bool: each of (K, N, 3) points is on a floor that the photo shows there, or else cannot be seen."""
        cells, behind_m = self._behind_m(soles_m)
        on_floor = np.abs(self._heights_m[cells] - soles_m[..., 2]) < _FOOT_ON_FLOOR_M
        covered = np.isnan(behind_m) | (behind_m > CLUTTER_THICKNESS_M)
        return np.asarray((on_floor | covered | ~(self.shows(soles_m + _ANKLE_M) | (behind_m < 0))).all(axis=-1))

    def depth_in_view_m(self, balls: Balls) -> np.ndarray:
        """(K, S) z of each ball's near side; inf if all of it is outside the image, or hidden under the surface."""
        centres_m = transform_points(self.room.camera_from_level, balls.centres_m)
        in_view = (centres_m @ self._inwards.T).min(axis=-1) > -balls.radii_m
        in_view &= centres_m[..., 2] > -balls.radii_m
        under = in_view & (balls.centres_m[..., 2] < -balls.radii_m)
        if under.any():
            radii_m = np.broadcast_to(balls.radii_m, under.shape)[under][:, None, None]
            in_view[under] = self.shows(balls.centres_m[under][:, None] + radii_m * _AROUND).any(axis=1)
        return np.where(in_view, centres_m[..., 2] - balls.radii_m, np.inf)

    def _behind_m(self, points_m: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
        """Each point's cell of the grid, and how far it is behind the photo; NaN outside the image."""
        in_camera = transform_points(self.room.camera_from_level, points_m)
        pixels, in_view = self.room.pixels_of(in_camera)
        behind_m = np.where(in_view, in_camera[..., 2] - self.room.surface.scene_depth_m[pixels], np.nan)
        return (pixels[0] // self._step, pixels[1] // self._step), behind_m

    def _carried_upwards(self, points: np.ndarray) -> np.ndarray:
        border = np.ones_like(self._solid)
        border[1:-1, 1:-1] = False
        raised = (points[border & self._solid & (self._heights_m > _FLOOR_BAND_M)][::2] + _RISES_M).reshape(-1, 3)
        return np.asarray(raised[np.isnan(self._behind_m(raised)[1])])


def _outline_m(room: Room) -> np.ndarray:
    """(N, 3) camera-frame corners of the surface's convex hull, which is the hull of its pixels."""
    depth_m = room.surface.scene_depth_m
    seen = room.surface.mask & (depth_m < max(_SEEN_M, room.max_distance_m))
    contours = cv2.findContours(seen.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    columns, rows = cv2.convexHull(np.vstack(contours))[:, 0].T
    return room.rays_through(columns, rows) * depth_m[rows, columns, None]


def _floor_height_m(points: np.ndarray, seen: np.ndarray) -> float | None:
    """Of the widest level patch below the table among (h, w, 3) points, unless more is seen lower still."""
    normals = normalized(np.cross(*np.gradient(points, axis=(0, 1))))
    heights_m, fewest = points[..., 2], _FLOOR_SHARE * seen.size
    level = seen & (np.abs(normals[..., 2]) > _LEVEL_COS)
    drops_m = np.sort(-heights_m[level & (-heights_m > _FLOOR_DROPS_M[0]) & (-heights_m < _FLOOR_DROPS_M[1])])
    counts = np.searchsorted(drops_m, drops_m + _FLOOR_BAND_M) - np.arange(len(drops_m))
    if counts.max(initial=0) < fewest:
        return None
    floor_m = -float(drops_m[counts.argmax() + counts.max() // 2])
    lower = seen & (heights_m < floor_m - 1.5 * _FLOOR_BAND_M)
    return floor_m if lower.sum() < _STRAY_SHARE * counts.max() else None
