"""Other containers and things on the surface: apart, in a huddle, touching, or on top of one another."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.pose import invert_pose, pose_matrix, rotation_about, transform_points
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.draft import POINT_RADIUS_M, Draft
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.shape import Shape

# How a newcomer is put down. It tries the next way if one finds no room.
_WAYS = {"stacked": 0.15, "touching": 0.25, "near": 0.3, "anywhere": 0.3}
_NEAR_M = (0.01, 0.15)
_TOUCHING_M = 0.0005
_STACKED_GAP_M = 0.0001  # two faces in one plane would flicker through glass
_FROM_PEOPLE_M = 0.012  # a cuff can hang this far outside a body's balls
_TRIES = 10  # of each way
_FIRST_POINTS = 24  # of a shape's, which rule out most tries
_MAIN_KEEPS = 0.45  # of what showed of the main container before the others came
_FLAT_M = 0.0015  # a top that is this uneven still carries something
_HEADINGS_RAD = np.arange(32) * 2 * np.pi / 32
_HEADINGS = np.stack([np.cos(_HEADINGS_RAD), np.sin(_HEADINGS_RAD)], axis=1)
_DOWN = np.array([0, 0, -1.0])


@dataclass(frozen=True, eq=False)
class _Standing:
    shape: Shape
    level_from_object: np.ndarray  # (4, 4)
    corners: np.ndarray  # (headings, 2): seen from above, its farthest point towards each heading

    @classmethod
    def at(cls, shape: Shape, level_from_object: np.ndarray) -> "_Standing":
        return cls(shape, level_from_object, _corners(transform_points(level_from_object, shape.hull)))


def add_companions(draft: Draft, room: Room, shapes: Iterable[Shape], rng: np.random.Generator) -> None:
    """Each in turn. One that finds no room is left out."""
    draft.visibility = draft.visibility.requiring(_MAIN_KEEPS)
    others = [_Standing.at(shape, room.level_from_camera @ pose) for shape, pose in draft.resting]
    for shape in shapes:
        rest = shape.rests.draw(rng) if shape.is_container else np.eye(3)
        first = rng.choice(len(_WAYS), p=list(_WAYS.values()))
        for way in list(_WAYS)[first:] if others else ["anywhere"] * 2:
            poses = _proposed(room, shape, rest, way, others, rng)
            if (pose := _first_that_fits(draft, room, shape, poses)) is not None:
                draft.put(shape, room.camera_from_level @ pose)
                others.append(_Standing.at(shape, pose))
                break


def _proposed(
    room: Room, shape: Shape, rest: np.ndarray, way: str, others: list[_Standing], rng: np.random.Generator
) -> np.ndarray:
    """(N, 4, 4) level_from_object: supported, and clear of the others."""
    rotation = rotation_about(2, rng.uniform(0, 2 * np.pi)) @ rest
    hull = shape.hull @ rotation.T
    corners, positions = _corners(hull), np.full((_TRIES, 3), -hull[:, 2].min())
    if way == "anywhere":
        positions[:, :2] = transform_points(room.level_from_camera, room.draw_spots(rng, _TRIES, nearer=True))[:, :2]
    else:
        neighbour = others[rng.integers(len(others))]
        if way == "stacked":
            positions = _on_top_of(neighbour, hull, rng)
            others = [other for other in others if other is not neighbour]
        else:
            headings = rng.integers(len(_HEADINGS), size=_TRIES)
            gaps_m = rng.uniform(*_NEAR_M, (_TRIES, 1)) if way == "near" else _TOUCHING_M
            positions[:, :2] = neighbour.corners[headings] + gaps_m * _HEADINGS[headings] - _opposite(corners)[headings]

    # Two convex outlines are apart if, along some heading, one ends before the other begins.
    begins_m = ((positions[:, None, :2] + _opposite(corners)) * _HEADINGS).sum(axis=-1)
    apart = np.ones(len(positions), bool)
    for other in others:
        apart &= (begins_m > (other.corners * _HEADINGS).sum(axis=-1)).any(axis=1)
    return pose_matrix(np.broadcast_to(rotation, (apart.sum(), 3, 3)), positions[apart])


def _on_top_of(base: _Standing, hull: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(N, 3) positions at which all that the turned hull stands on is the flat top of `base`."""
    lowest_m = hull[:, 2].min()
    feet = hull[hull[:, 2] < lowest_m + _FLAT_M]
    feet = np.pad(_corners(feet)[::4], ((0, 0), (0, 1)))
    top_m = transform_points(base.level_from_object, base.shape.hull)[:, 2].max()
    middles = np.full((_TRIES, 3), top_m)
    middles[:, :2] = base.level_from_object[:2, 3] + rng.normal(0, 0.12, (_TRIES, 2)) * np.ptp(base.corners, axis=0)
    object_from_level = invert_pose(base.level_from_object)
    above = transform_points(object_from_level, middles[:, None] + feet - _FLAT_M * _DOWN)
    drops_m = base.shape.triangles.cast(above, object_from_level[:3, :3] @ _DOWN)["t_hit"]
    return middles[(drops_m < 2 * _FLAT_M).all(axis=1)] + (lowest_m - _STACKED_GAP_M) * _DOWN


def _first_that_fits(draft: Draft, room: Room, shape: Shape, level_from_object: np.ndarray) -> np.ndarray | None:
    poses = room.camera_from_level @ level_from_object
    likely = room.pixels_of(poses[:, :3, 3])[1] & room.supports(transform_points(poses, shape.points[:_FIRST_POINTS]))
    for index in np.flatnonzero(likely):
        pose = poses[index]
        points = transform_points(pose, shape.points)[None]
        if not (room.supports(points) & room.clear_of_clutter(points) and _clear_of_people(draft, shape, pose)):
            continue
        if (visibility := draft.visibility.occluded_by_mesh(shape.triangles, pose)).enough:
            draft.visibility = visibility
            return np.asarray(level_from_object[index])
    return None


def _clear_of_people(draft: Draft, shape: Shape, pose: np.ndarray) -> bool:
    """And of what they hold. Either of two containers could be inside the other's box, so both ways are tested."""
    main, its_pose = draft.placed[0][0], draft.main.camera_from_object
    pairs = () if draft.main.hold is None else ((shape, pose, main, its_pose), (main, its_pose, shape, pose))
    return bool(draft.around_people.clear_of_box(pose, shape.size + 2 * _FROM_PEOPLE_M)) and all(
        Balls.around(one.points, POINT_RADIUS_M).moved(at).clear_of_box(other_at, other.size)
        for one, at, other, other_at in pairs
    )


def _corners(points_m: np.ndarray) -> np.ndarray:
    return points_m[(points_m[:, :2] @ _HEADINGS.T).argmax(axis=0), :2]


def _opposite(corners: np.ndarray) -> np.ndarray:
    return np.roll(corners, len(corners) // 2, axis=0)
