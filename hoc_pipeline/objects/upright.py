"""Standing a user's mesh upright and squaring it to the canonical axes."""

from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from hoc_pipeline.geometry.pose import frame_with_z, normalized, rotation_about
from hoc_pipeline.geometry.symmetry import (
    ANY_ANGLE,
    HALF_TURN,
    NO_SYMMETRY,
    QUARTER_TURN,
    SQUARE_TOLERANCE,
    default_symmetry_deg,
)
from hoc_pipeline.objects.categories import Form
from hoc_pipeline.objects.shape import ROUND_RESIDUAL, STRAIGHTEN_DEG, Shape, angle_deg, pointing_towards
from hoc_pipeline.objects.topside import AmbiguousError, closed_top, open_end, radial_profile, roundest_axis

_SNAP_DEG = 0.75  # a smaller correction is the fit's own noise
_BOXY = 0.55  # the share of a box's hull that faces along its axes; a cylinder has 0.33 of its wall so
_FLAT_WALL = 0.6  # the share of a side of its tight box that a flat wall covers
_PROTRUDES = 1.2  # times the body's radius; the corners of a square cup stay under it


@dataclass(frozen=True, eq=False)
class Orientation:
    rotation: np.ndarray  # (3, 3), from the file's axes to the canonical ones
    symmetry_deg: int
    notes: tuple[str, ...] = ()


def find_orientation(
    shape: Shape, form: Form | None, given_up: np.ndarray | None, usual_up: np.ndarray | None
) -> Orientation:
    """`given_up` is the user's word and `usual_up` the file format's, which a clear shape overrules."""
    hint = _resting_axis(shape) if usual_up is None else usual_up
    opening = None if form == "box" or given_up is not None else open_end(shape, form)
    if form == "box" or (form is None and opening is None and _is_box(shape)):
        return _orient_box(shape, given_up, hint)
    if given_up is not None:
        up = shape.resting_near(given_up)
    else:
        up = closed_top(shape, form, hint) if opening is None else opening
    axis, _, residual = shape.revolution_axis(up, free=True)
    fitted = residual < ROUND_RESIDUAL and angle_deg(axis, up) < STRAIGHTEN_DEG
    up = _snapped(axis if fitted else up)
    turned = _align_vessel(shape, up, form)
    notes = () if given_up is not None or hint is None else _tilt_note(up, hint)
    return Orientation(turned.rotation, turned.symmetry_deg, notes + turned.notes)


def given_orientation(shape: Shape, form: Form | None, up: np.ndarray) -> Orientation:
    """Exactly `up` becomes +z, and a box keeps the file's other two axes."""
    return _align_box(shape, np.eye(3), up) if form == "box" else _align_vessel(shape, up, form)


def axis_name(direction: np.ndarray) -> str:
    """The nearest of +x, -x and so on."""
    index = int(np.abs(direction).argmax())
    return f"{'+' if direction[index] > 0 else '-'}{'xyz'[index]}"


def _snapped(direction: np.ndarray) -> np.ndarray:
    axis = np.rint(direction) + 0.0
    return axis if np.abs(axis).sum() == 1 and angle_deg(axis, direction) < _SNAP_DEG else direction


def _tilt_note(up: np.ndarray, hint: np.ndarray) -> tuple[str, ...]:
    return (f"stood upright, with about {axis_name(up)} up",) if angle_deg(up, hint) > STRAIGHTEN_DEG else ()


def _resting_axis(shape: Shape) -> np.ndarray | None:
    """+y or +z, if the mesh rests on zero along just one of them, as modellers and scanners leave it."""
    resting = np.abs(shape.file_low) < 0.04 * (shape.file_high - shape.file_low).max()
    return np.eye(3)[1 if resting[1] else 2] if resting[1] != resting[2] else None


def _is_box(shape: Shape) -> bool:
    """Whether it has four flat walls. A flat tin's two ends alone would pass for half of a box's sides."""
    axes = _box_axes(shape)
    if axes is None or roundest_axis(shape)[2] < ROUND_RESIDUAL:
        return False
    extents = np.ptp(shape.vertices @ axes.T, axis=0)
    flat = [min(shape.flat_area(axis), shape.flat_area(-axis)) for axis in axes] * extents / extents.prod()
    return bool(np.median(flat) > _FLAT_WALL)


def _orient_box(shape: Shape, given_up: np.ndarray | None, hint: np.ndarray | None) -> Orientation:
    axes = _box_axes(shape)
    if axes is None:
        if given_up is None:
            raise AmbiguousError("it does not have the flat sides of a box")
        axes = np.eye(3)
    notes: tuple[str, ...] = ()
    if given_up is None:
        up, notes = _box_up(shape, axes, hint)
    else:
        up = pointing_towards(axes[np.abs(axes @ given_up).argmax()], given_up)
    return replace(_align_box(shape, axes, up), notes=notes)


def _align_box(shape: Shape, axes: np.ndarray, up: np.ndarray) -> Orientation:
    """Of the two `axes` that are not `up`, the one along the wider side becomes x."""
    level = axes[np.abs(axes @ up) < 0.5]
    wider = level[np.ptp(shape.vertices @ level.T, axis=0).round(6).argmax()]
    rotation = np.stack([wider, np.cross(up, wider), up])
    return Orientation(rotation, default_symmetry_deg("box", np.ptp(shape.vertices @ rotation.T, axis=0)))


def _box_axes(shape: Shape) -> np.ndarray | None:
    """Three rows at right angles that the box's sides face along, each with its largest entry positive."""
    normals, areas = shape.hull_faces
    frames = [np.eye(3)]
    for first, second in combinations(shape.flat_sides(8), 2):
        if abs(first @ second) < 0.2:
            third = normalized(np.cross(first, second))
            frames.append(np.stack([first, np.cross(third, first), third]))

    def support(frame: np.ndarray) -> float:
        return sum(shape.flat_area(axis) + shape.flat_area(-axis) for axis in frame) / areas.sum()

    axes = max(frames, key=lambda frame: round(support(frame), 2))
    for _ in range(4):
        cosines = normals @ axes.T
        left, _, right = np.linalg.svd(
            (np.sign(cosines) * (np.abs(cosines) > np.cos(np.radians(15)))).T * areas @ normals
        )
        axes = left @ right if support(left @ right) >= _BOXY else axes
    if support(axes) < _BOXY:
        return None
    axes = axes * np.sign(axes[np.arange(3), np.abs(axes).argmax(axis=1)])[:, None]
    snapped = np.array([_snapped(axis) for axis in axes])
    return snapped if np.array_equal(snapped, np.rint(snapped)) else axes


def _box_up(shape: Shape, axes: np.ndarray, hint: np.ndarray | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """A roof is on top. Failing that, it stays as it stands, unless it lies on its largest side."""
    for direction in (*axes, *-axes):
        if shape.flat_area(direction) < 0.3 * shape.flat_area(-direction):
            return direction, () if hint is None else _tilt_note(direction, hint)
    extents = np.ptp(shape.vertices @ axes.T, axis=0)
    longest = np.flatnonzero(extents >= (1 - SQUARE_TOLERANCE) * extents.max())
    if hint is not None:
        standing = int(np.abs(axes @ hint).argmax())
        if standing in longest or extents[standing] > (1 + SQUARE_TOLERANCE) * extents.min():
            return pointing_towards(axes[standing], hint), ()
    # A plain box is the same solid on any face, so a tie may go either way. No program has x up.
    up = max(axes[longest], key=lambda axis: "xyz".index(axis_name(axis)[1]))
    note = f"stood on end, with about {axis_name(up)} up; if its print is the wrong way up, set `up` in object.yaml"
    return up, (note,)


def _align_vessel(shape: Shape, up: np.ndarray, form: Form | None) -> Orientation:
    """Finds what breaks the symmetry about `up`, and turns that to +x."""
    frame = frame_with_z(up)
    points = (shape.points - shape.revolution_axis(up)[1]) @ frame
    radii, rows = radial_profile(points)
    body = np.percentile(radii, 75, axis=1)
    reach = np.linalg.norm(points[:, :2], axis=1)
    # A thin stem's radius is too uncertain to measure against, and a straw above the lip has no body around it.
    outside = reach > np.maximum(_PROTRUDES * body[rows], body[rows] + 0.15 * body.max())
    outside &= (body[rows] > 0) | (reach > body.max())
    if outside.mean() > 0.003:
        bearings = (points[outside, 0] + 1j * points[outside, 1]) / reach[outside]
        if form == "bottle":  # a sprayer's head overhangs at the back too, but less far
            turn, symmetry_deg = np.angle(bearings[reach[outside] > 0.9 * reach[outside].max()].mean()), NO_SYMMETRY
            found = "a nozzle or a handle, turned to +x"
        elif abs(bearings.mean()) < 0.3 and abs((bearings**2).mean()) > 0.7:
            turn, symmetry_deg, found = np.angle((bearings**2).mean()) / 2, HALF_TURN, "two handles, turned along x"
        else:
            turn, symmetry_deg = np.angle(bearings.mean()), NO_SYMMETRY
            found = "a handle or something else that sticks out, turned to +x"
    else:
        hull = cv2.convexHull((shape.vertices @ frame)[:, :2].astype(np.float32))
        _, (length, breadth), degrees = cv2.minAreaRect(hull)
        turn = np.radians(degrees if length > breadth else degrees + 90)
        if min(length, breadth) < 0.85 * max(length, breadth):  # a hexagon has 0.87
            symmetry_deg, found = HALF_TURN, "an oblong outline, turned along x"
        elif cv2.contourArea(hull) > 0.9 * length * breadth:  # an octagon has 0.83
            symmetry_deg, found = QUARTER_TURN, "a square outline"
        else:
            return Orientation(frame.T, ANY_ANGLE)
    return Orientation(rotation_about(2, -turn) @ frame.T, symmetry_deg, (f"has {found}",))
