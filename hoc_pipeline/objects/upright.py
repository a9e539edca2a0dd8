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
from hoc_pipeline.objects.shape import Shape

_SNAP_DEG = 0.75  # a smaller correction is the fit's own noise
_STRAIGHTEN_DEG = 20  # the most that a given `up` is corrected by
_BOXY = 0.55  # the share of a box's hull that faces along its axes; a cylinder has 0.33 of its wall so
_ROUND = 0.08  # the greatest miss (see `Shape.turning_axis`) at which the fitted axis beats a flat base
_TURNED = 0.3  # and the greatest at which a closed shape has an axis at all; a hexagonal one has about 0.2
_OPEN, _OPEN_ON_STEM = 0.12, 0.04  # more capacity than a recessed base has
_PROTRUDES = 1.2  # times the body's radius; the corners of a square cup stay under it


class AmbiguousError(Exception):
    """The shape does not say which way is up. The message says why."""


@dataclass(frozen=True, eq=False)
class Stance:
    rotation: np.ndarray  # (3, 3), from the file's axes to the canonical ones
    symmetry_deg: int
    notes: tuple[str, ...] = ()


def stand(shape: Shape, form: Form | None, given_up: np.ndarray | None, usual_up: np.ndarray | None) -> Stance:
    """`given_up` is the user's word and `usual_up` the file format's, which a clear shape overrules."""
    hint = _resting_axis(shape) if usual_up is None else usual_up
    if form == "box":
        return _stand_box(shape, given_up, hint)
    up = _vessel_up(shape, form, hint) if given_up is None else _nearest_side(shape, given_up)
    axis, _, miss = shape.turning_axis(up, free=True)
    fitted = miss < _ROUND and _angle_deg(axis, up) < _STRAIGHTEN_DEG
    up = _snapped(axis if fitted else up)
    turned = _turn_vessel(shape, up)
    notes = () if given_up is not None or hint is None else _tilt_note(up, hint)
    return Stance(turned.rotation, turned.symmetry_deg, notes + turned.notes)


def stand_as_given(shape: Shape, form: Form | None, up: np.ndarray) -> Stance:
    """Exactly `up` becomes +z, and a box keeps the file's other two axes."""
    return _turn_box(shape, np.eye(3), up) if form == "box" else _turn_vessel(shape, up)


def axis_name(direction: np.ndarray) -> str:
    """The nearest of +x, -x and so on."""
    index = int(np.abs(direction).argmax())
    return f"{'+' if direction[index] > 0 else '-'}{'xyz'[index]}"


def _angle_deg(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.degrees(np.arccos(np.clip(one @ other, -1, 1))))


def _snapped(direction: np.ndarray) -> np.ndarray:
    axis = np.rint(direction) + 0.0
    return axis if np.abs(axis).sum() == 1 and _angle_deg(axis, direction) < _SNAP_DEG else direction


def _tilt_note(up: np.ndarray, hint: np.ndarray) -> tuple[str, ...]:
    return (f"stood upright, with about {axis_name(up)} up",) if _angle_deg(up, hint) > _STRAIGHTEN_DEG else ()


def _resting_axis(shape: Shape) -> np.ndarray | None:
    """+y or +z, if the mesh rests on zero along just one of them, as modellers and scanners leave it."""
    resting = np.abs(shape.file_low) < 0.04 * (shape.file_high - shape.file_low).max()
    return np.eye(3)[1 if resting[1] else 2] if resting[1] != resting[2] else None


def _stand_box(shape: Shape, given_up: np.ndarray | None, hint: np.ndarray | None) -> Stance:
    axes = _box_axes(shape)
    if axes is None:
        if given_up is None:
            raise AmbiguousError("it does not have the flat sides of a box")
        axes = np.eye(3)
    notes: tuple[str, ...] = ()
    if given_up is None:
        up, notes = _box_up(shape, axes, hint)
    else:
        up = _along(axes[np.abs(axes @ given_up).argmax()], given_up)
    return replace(_turn_box(shape, axes, up), notes=notes)


def _turn_box(shape: Shape, axes: np.ndarray, up: np.ndarray) -> Stance:
    """Of the two `axes` that are not `up`, the one along the wider side becomes x."""
    level = axes[np.abs(axes @ up) < 0.5]
    wider = level[np.ptp(shape.vertices @ level.T, axis=0).round(6).argmax()]
    rotation = np.stack([wider, np.cross(up, wider), up])
    return Stance(rotation, default_symmetry_deg("box", np.ptp(shape.vertices @ rotation.T, axis=0)))


def _along(axis: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return axis if axis @ direction > 0 else -axis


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
            return _along(axes[standing], hint), ()
    elif len(longest) > 1:  # no program has x up
        longest = np.array([index for index in longest if axis_name(axes[index]) != "+x"])
    if len(longest) != 1:
        raise AmbiguousError("no side of the box is clearly the longest")
    up = axes[longest[0]]
    note = f"stood on end, with about {axis_name(up)} up; if its print is the wrong way up, set `up` in object.yaml"
    return up, (note,)


def _candidate_ups(shape: Shape) -> np.ndarray:
    sides = shape.flat_sides(4)
    return np.vstack([np.eye(3), -np.eye(3), sides, -sides])


def _nearest_side(shape: Shape, up: np.ndarray) -> np.ndarray:
    """The direction that stands it on a flat base near the one given, or that one if there is none."""
    return next((-side for side in shape.flat_sides(6) if _angle_deg(-side, up) < _STRAIGHTEN_DEG), up)


def _vessel_up(shape: Shape, form: Form | None, hint: np.ndarray | None) -> np.ndarray:
    """The way in which it holds the most water. A full or lidded one has its bulk above its middle."""
    candidates = _candidate_ups(shape)
    up = max(candidates, key=shape.capacity)
    if shape.capacity(up) > max(_OPEN_ON_STEM if form == "stemmed" else _OPEN, 2 * shape.capacity(-up)):
        return _nearest_side(shape, up)

    axis = min(candidates, key=lambda direction: round(shape.turning_axis(direction)[2], 3))
    _, point, miss = shape.turning_axis(axis)
    if miss > _TURNED:
        raise AmbiguousError("it is neither open at one end nor round")
    radii = _outline((shape.points - point) @ frame_with_z(axis))[0]
    sections = np.median(radii, axis=1) ** 2
    lower, upper = (half.sum() for half in np.split(sections, 2))
    by_shape = (axis if upper > lower else -axis) if abs(upper - lower) > 0.05 * (upper + lower) else None
    by_file = _along(axis, hint) if hint is not None and abs(axis @ hint) > 0.9 else None
    answers = [answer for answer in (by_shape, by_file) if answer is not None]
    if not answers or (form != "stemmed" and answers[0] @ answers[-1] < 0):
        raise AmbiguousError("it is not open at just one end, and its shape does not tell top from base")
    return answers[0]


def _outline(points: np.ndarray, slices: int = 16, sectors: int = 36) -> tuple[np.ndarray, np.ndarray]:
    """The (slices, sectors) greatest radius about z, 0 where there is nothing, and each point's slice."""
    rows = ((points[:, 2] - points[:, 2].min()) / np.ptp(points[:, 2]) * (slices - 1e-6)).astype(int)
    columns = np.floor(np.arctan2(points[:, 1], points[:, 0]) / (2 * np.pi) * sectors).astype(int) % sectors
    radii = np.zeros((slices, sectors))
    np.maximum.at(radii, (rows, columns), np.linalg.norm(points[:, :2], axis=1))
    return radii, rows


def _turn_vessel(shape: Shape, up: np.ndarray) -> Stance:
    """Finds what breaks the symmetry about `up`, and turns that to +x."""
    frame = frame_with_z(up)
    points = (shape.points - shape.turning_axis(up)[1]) @ frame
    radii, rows = _outline(points)
    body = np.percentile(radii, 75, axis=1)
    reach = np.linalg.norm(points[:, :2], axis=1)
    # A thin stem's radius is too uncertain to measure against, and a straw above the lip has no body around it.
    outside = reach > np.maximum(_PROTRUDES * body[rows], body[rows] + 0.15 * body.max())
    outside &= (body[rows] > 0) | (reach > body.max())
    if outside.mean() > 0.003:
        bearings = (points[outside, 0] + 1j * points[outside, 1]) / reach[outside]
        if abs(bearings.mean()) < 0.3 and abs((bearings**2).mean()) > 0.7:
            turn, symmetry_deg, found = np.angle((bearings**2).mean()) / 2, HALF_TURN, "two handles, turned along x"
        else:
            turn, symmetry_deg = np.angle(bearings.mean()), NO_SYMMETRY
            found = "a handle or something else that sticks out, turned to +x"
    else:
        outline = cv2.convexHull((shape.vertices @ frame)[:, :2].astype(np.float32))
        _, (length, breadth), degrees = cv2.minAreaRect(outline)
        turn = np.radians(degrees if length > breadth else degrees + 90)
        if min(length, breadth) < 0.85 * max(length, breadth):  # a hexagon has 0.87
            symmetry_deg, found = HALF_TURN, "an oblong outline, turned along x"
        elif cv2.contourArea(outline) > 0.9 * length * breadth:  # an octagon has 0.83
            symmetry_deg, found = QUARTER_TURN, "a square outline"
        else:
            return Stance(frame.T, ANY_ANGLE)
    return Stance(rotation_about(2, -turn) @ frame.T, symmetry_deg, (f"has {found}",))
