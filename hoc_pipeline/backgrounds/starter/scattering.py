"""Spreads clutter over a table or a floor, and keeps it off the places that containers and people need."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.starter import clutter
from hoc_pipeline.backgrounds.starter.shapes import moved
from hoc_pipeline.backgrounds.starter.textures import Rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.pose import invert_pose, transform_points

# Nothing stands within this distance of the focus, or hides it.
FREE_RADIUS_M = 0.22
# Half the width that is kept clear of tall things behind the focus, for a person's body and arms.
PERSON_HALF_WIDTH_M = 0.4
_LOW_M = 0.09  # an arm passes over anything lower
_NEAREST_M = 0.3
_PLACING_TRIES = 80
# Things are taken as discs, which most of them fill so badly that the discs may overlap a little.
_PACKING = 0.85


@dataclass(frozen=True, eq=False)
class Spread:
    """A level area over the origin, in the room's frame, and how it is looked at."""

    size_m: np.ndarray  # (2,)
    is_round: bool
    focus_m: np.ndarray  # (3,) on it
    camera: Camera
    room_from_camera: np.ndarray  # (4, 4)
    has_person_room: bool


def scatter(rng: Rng, makers: tuple[clutter.Maker, ...], count: int, spread: Spread) -> list[Part]:
    """Up to `count` things, in view and clear of each other. What finds no room is left out."""
    parts, taken = [], [(spread.focus_m[:2], FREE_RADIUS_M / _PACKING)]
    half, level_m = spread.size_m / 2, spread.focus_m[2]
    for index in rng.permutation(len(makers))[:count]:
        yaw = rng.normal(0, 0.4) if makers[index] in clutter.FACING else rng.uniform(0, 2 * np.pi)
        thing = moved(makers[index](rng), yaw=yaw)
        vertices = np.concatenate([part.vertices for part in thing])
        low, high, radius = vertices.min(axis=0), vertices.max(axis=0), np.linalg.norm(vertices[:, :2], axis=1).max()
        spots = rng.uniform(-half - low[:2], half - high[:2], (_PLACING_TRIES, 2))
        fits = _in_view(spots, spread) & _out_of_the_way(spots, radius, high[2], spread)
        if spread.is_round:
            fits &= np.linalg.norm(spots, axis=1) < half[0] - radius
        for centre, other_radius in taken:
            fits &= np.linalg.norm(spots - centre, axis=1) > _PACKING * (radius + other_radius)
        if fits.any():
            spot = spots[np.argmax(fits)]
            taken.append((spot, radius))
            parts += moved(thing, (*spot, level_m))
    return parts


def _in_view(spots: np.ndarray, spread: Spread) -> np.ndarray:
    points_m = np.column_stack([spots, np.full(len(spots), spread.focus_m[2])])
    seen = transform_points(invert_pose(spread.room_from_camera), points_m)
    return (seen[:, 2] > _NEAREST_M) & np.all(np.abs(spread.camera.project(seen) - (320, 240)) < (350, 260), axis=1)


def _out_of_the_way(spots: np.ndarray, radius_m: float, height_m: float, spread: Spread) -> np.ndarray:
    """(N,) bool: whether a thing there leaves the free area in sight and, if it is tall, a person's place clear."""
    offsets, to_camera = spots - spread.focus_m[:2], spread.room_from_camera[:3, 3] - spread.focus_m
    # What it hides is a strip that leads away from the camera.
    rise_m = max(to_camera[2] - height_m, 1e-3)
    strip = (offsets - to_camera[:2]) * height_m / rise_m
    nearest = np.clip(-(offsets * strip).sum(axis=1) / np.maximum(np.square(strip).sum(axis=1), 1e-9), 0, 1)
    clear = np.linalg.norm(offsets + nearest[:, None] * strip, axis=1) > 0.6 * FREE_RADIUS_M + radius_m
    if height_m > _LOW_M and spread.has_person_room:
        clear &= np.abs(offsets[:, 0]) > PERSON_HALF_WIDTH_M + radius_m
    return clear
