"""Which end of a shape that is no box is its top."""

import numpy as np
from scipy.spatial import ConvexHull

from hoc_pipeline.geometry.pose import frame_with_z
from hoc_pipeline.geometry.trigonometry import arctan2
from hoc_pipeline.objects.categories import Form
from hoc_pipeline.objects.shape import REVOLVED_RESIDUAL, ROUND_RESIDUAL, Shape, pointing_towards

_OPEN, _OPEN_ON_STEM = 0.12, 0.04  # more capacity than a recessed base has
_BULKIER = 0.05  # a smaller difference between the halves, as a share of the whole, says nothing
_ALIGNED = 0.9  # the cosine within which a file's up is along the shape's axis
_LONG = 1.2  # times as spread along one axis as along any other
_SLICES = 32
_NOTCH = 0.04  # of the radius: how far a neck lies inside the outline's hull
_TAPER = 0.93  # a cup is narrower than this a third of the way up than two thirds


class AmbiguousError(Exception):
    """The shape does not say which way is up. The message says why."""


def open_end(shape: Shape, form: Form | None) -> np.ndarray | None:
    """The way in which it holds the most water, if it is open at just one end."""
    up = max(_candidate_ups(shape), key=shape.capacity)
    is_open = shape.capacity(up) > max(_OPEN_ON_STEM if form == "stemmed" else _OPEN, 2 * shape.capacity(-up))
    return shape.resting_near(up) if is_open else None


def roundest_axis(shape: Shape) -> tuple[np.ndarray, np.ndarray, float]:
    """As `Shape.revolution_axis`, for the best of the file's axes and the shape's flat sides."""
    axis = min(_candidate_ups(shape), key=lambda direction: round(shape.revolution_axis(direction)[2], 3))
    return axis, *shape.revolution_axis(axis)[1:]


def closed_top(shape: Shape, form: Form | None, hint: np.ndarray | None) -> np.ndarray:
    """For a closed or solid shape. `hint` is the way up that its file suggests."""
    axis, point, residual = roundest_axis(shape)
    if residual > (REVOLVED_RESIDUAL if form in ("cup", "stemmed", "bowl") else ROUND_RESIDUAL):
        if (longest := _long_axis(shape)) is not None:
            axis, point = longest, shape.points.mean(axis=0)
        elif hint is not None:
            return shape.resting_near(hint)
        elif residual > REVOLVED_RESIDUAL:
            raise AmbiguousError("it is neither open at one end, nor round, nor long")
    points = (shape.points - point) @ frame_with_z(axis)
    lower, upper = (half.sum() for half in np.split(np.median(radial_profile(points)[0], axis=1) ** 2, 2))
    bulk = np.sign(upper - lower) if abs(upper - lower) > _BULKIER * (upper + lower) else 0
    if bulk and form in ("stemmed", "bottle"):  # there is no mistaking these, whatever the file says
        return bulk * axis if form == "stemmed" else -bulk * axis
    if hint is not None and abs(axis @ hint) > _ALIGNED:
        return pointing_towards(axis, hint)

    widths = _widths(points)
    necks = [sign for sign in (1, -1) if _has_neck(widths[::sign])]
    if len(necks) == 1:
        return necks[0] * axis
    narrow, wide = widths[:: -1 if bulk < 0 else 1][[_SLICES // 3, 2 * _SLICES // 3]]
    if bulk and (form is not None or (narrow < _TAPER * wide and widths.min() > 0.45 * widths.max())):
        return bulk * axis  # a lidded or a solid cup
    # Both ends of a can are its top.
    return -bulk * axis if bulk else pointing_towards(axis, np.array([0.01, 0.1, 1]))


def _candidate_ups(shape: Shape) -> np.ndarray:
    sides = shape.flat_sides(4)
    return np.vstack([np.eye(3), -np.eye(3), sides, -sides])


def _long_axis(shape: Shape) -> np.ndarray | None:
    """Square to the flat base at one end of it, if there is one."""
    variances, axes = np.linalg.eigh(np.cov(shape.points.T))
    if variances[2] < _LONG**2 * variances[1]:
        return None
    return next((side for side in shape.flat_sides(24) if abs(side @ axes[:, 2]) > 0.96), axes[:, 2])


def radial_profile(points: np.ndarray, slices: int = 16, sectors: int = 36) -> tuple[np.ndarray, np.ndarray]:
    """The (slices, sectors) greatest radius about z, 0 where there is nothing, and each point's slice."""
    rows = ((points[:, 2] - points[:, 2].min()) / np.ptp(points[:, 2]) * (slices - 1e-6)).astype(int)
    columns = np.floor(arctan2(points[:, 1], points[:, 0]) / (2 * np.pi) * sectors).astype(int) % sectors
    radii = np.zeros((slices, sectors))
    np.maximum.at(radii, (rows, columns), np.linalg.norm(points[:, :2], axis=1))
    return radii, rows


def _widths(points: np.ndarray) -> np.ndarray:
    """(_SLICES,) typical radii about z, from the lowest slice up."""
    return np.median(radial_profile(points, _SLICES, 12)[0], axis=1)


def _has_neck(widths: np.ndarray) -> bool:
    """Whether a full body in the lower half leads to a neck, or to the groove under a lid, in the top third."""
    heights = np.arange(len(widths))
    points = np.vstack([np.stack([heights, widths], axis=1), (0, -1), (heights[-1], -1)])
    corners = np.sort(ConvexHull(points).vertices)[:-2]
    notches = np.interp(heights, heights[corners], widths[corners]) - widths
    is_full = widths[: len(widths) // 4].max() > 0.9 * widths.max()
    is_full &= widths[len(widths) // 3 : len(widths) // 2].max() > 0.8 * widths.max()
    return bool(is_full and notches[2 * len(widths) // 3 :].max() > _NOTCH * widths.max())
