"""A whole starter scene: the table, what is on it and around it, the lights and the camera."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.light_rig import Light, Vector
from hoc_pipeline.backgrounds.starter import clutter, finishes, furniture, surroundings
from hoc_pipeline.backgrounds.starter.developing import Look, draw_look
from hoc_pipeline.backgrounds.starter.lamps import draw_lights
from hoc_pipeline.backgrounds.starter.shapes import block, moved
from hoc_pipeline.backgrounds.starter.textures import Rng
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.pose import invert_pose, pose_matrix, rotation_about, transform_points

SETTINGS = ("dining", "desk", "garden", "counter", "dining", "desk", "island")
# Nothing stands within this distance of the focus, or hides it.
FREE_RADIUS_M = 0.22
# Things lower than this may lie between the camera and the free area.
_LOW_M = 0.09
_PLACING_TRIES = 60
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_CLUTTER = {
    "dining": clutter.FOR_MEALS + clutter.FOR_LEISURE + (clutter.laptop,),
    "desk": clutter.FOR_WORK,
    "garden": clutter.FOR_LEISURE + clutter.FOR_MEALS[:5],
    "counter": (*clutter.FOR_MEALS, clutter.phone, clutter.books),
    "island": clutter.FOR_MEALS + clutter.FOR_WORK[5:],
}


@dataclass(frozen=True, eq=False)
class StarterScene:
    """Everything is in the room's frame: z up from the floor, with the table over the origin."""

    setting: str
    parts: tuple[Part, ...]
    glowing: tuple[Part, ...]  # these give off their texture as light
    lights: tuple[Light, ...]  # the main one first
    ambient: Vector
    camera: Camera  # at 640 x 480
    room_from_camera: np.ndarray  # (4, 4)
    focus_m: np.ndarray  # (3,) the middle of the table's free area
    look: Look


def describe_starter(name: str, seed: int) -> StarterScene:
    """The scene called `starter_<number>`.

    Consecutive numbers take turns at settings, table tops and camera heights, so that even four scenes differ.
    """
    rng, turns = derive_rng(seed, "starter", name), derive_rng(seed, "starter turns")
    number = int(name.rpartition("_")[2])
    setting = SETTINGS[(number + turns.integers(len(SETTINGS))) % len(SETTINGS)]
    top_kind = finishes.TABLE_TOPS[(number + turns.integers(len(finishes.TABLE_TOPS))) % len(finishes.TABLE_TOPS)]
    steepness = (turns.random() + number * _GOLDEN_RATIO) % 1

    outdoors, fitted, at_wall = setting == "garden", setting in ("counter", "island"), setting in ("desk", "counter")
    is_round = setting in ("dining", "garden") and rng.random() < 0.3
    size = rng.uniform((1.25, 0.85, 0.72), (1.9, 1.05, 0.77)) + np.array([0.4, 0, 0.16]) * fitted
    if is_round:
        size[:2] = rng.uniform(1.1, 1.35)
    top = finishes.table_top(rng, "stone" if fitted and top_kind == "cloth" else top_kind, outdoors)
    if fitted:
        parts = [block((*size[:2], 0.035), (0, 0, size[2] - 0.035), top, 0.005)]
        parts += furniture.cabinet(rng, *(size - (0.04, 0.08, 0.035)))
    else:
        parts = furniture.table(rng, size, top, is_round, draped=top_kind == "cloth")
        parts += surroundings.chairs(rng, size, far_side=not at_wall)
    gap_m = 0.02 if at_wall else rng.uniform(1.3, 2.2)
    around = surroundings.garden(rng, size) if outdoors else surroundings.room(rng, size, gap_m, setting == "counter")

    # An arm reaches in from the far side, so against a wall the free area moves forward.
    focus_m = np.array([rng.uniform(-0.1, 0.1) * size[0], rng.uniform(-0.08, 0.02) - 0.08 * at_wall, size[2]])
    camera, room_from_camera = _draw_camera(rng, focus_m, steepness)
    parts += _scatter(rng, _CLUTTER[setting], size, is_round, focus_m, camera, room_from_camera)
    lights, ambient = draw_lights(rng, focus_m, around, outdoors)
    look = draw_look(rng, np.sqrt(np.multiply(lights[0].color, ambient) / np.mean(ambient)))
    return StarterScene(
        setting,
        (*parts, *around.parts),
        tuple(around.glowing),
        lights,
        ambient,
        camera,
        room_from_camera,
        focus_m,
        look,
    )


def _draw_camera(rng: Rng, focus_m: np.ndarray, steepness: float) -> tuple[Camera, np.ndarray]:
    fx = rng.uniform(520, 640)
    fy = fx * (1 + rng.choice([-1, 1]) * rng.uniform(0.002, 0.012))
    cx, cy = rng.normal((319.5, 239.5), 5)
    camera = Camera(fx, fy, cx, cy, 640, 480)
    # Shallow views are commoner than steep ones, in photos of people at tables.
    elevation, yaw = np.radians(24 + 36 * steepness**1.4), rng.uniform(-0.6, 0.6)
    backwards = rotation_about(2, yaw) @ (0, -np.cos(elevation), np.sin(elevation))
    # Aiming above the focus leaves room in the picture for a raised hand.
    pitch = elevation - np.radians(rng.uniform(6, 9))
    rotation = rotation_about(2, yaw + rng.normal(0, 0.04)) @ rotation_about(0, -np.pi / 2 - pitch)
    rotation = rotation @ rotation_about(2, np.radians(rng.uniform(-4, 4)))
    return camera, pose_matrix(rotation, focus_m + backwards * rng.uniform(0.88, 1.12))


def _scatter(
    rng: Rng,
    makers: tuple[clutter.Maker, ...],
    table_size: np.ndarray,
    is_round: bool,
    focus_m: np.ndarray,
    camera: Camera,
    room_from_camera: np.ndarray,
) -> list[Part]:
    """Clutter on the table, in view, clear of the free area and of each other. What finds no room is left out."""
    parts, taken = [], [(focus_m[:2], FREE_RADIUS_M)]
    camera_from_room, half = invert_pose(room_from_camera), table_size[:2] / 2
    to_camera = room_from_camera[:2, 3] - focus_m[:2]
    for index in rng.permutation(len(makers))[: rng.integers(6, 12)]:
        yaw = rng.normal(0, 0.4) if makers[index] in clutter.FACING else rng.uniform(0, 2 * np.pi)
        thing = moved(makers[index](rng), yaw=yaw)
        vertices = np.concatenate([part.vertices for part in thing])
        radius = float(np.linalg.norm(vertices[:, :2], axis=1).max())
        spots = rng.uniform(
            -half - vertices[:, :2].min(axis=0), half - vertices[:, :2].max(axis=0), (_PLACING_TRIES, 2)
        )
        seen = transform_points(camera_from_room, np.column_stack([spots, np.full(len(spots), table_size[2])]))
        fits = (seen[:, 2] > 0.4) & np.all(np.abs(camera.project(seen) - (320, 240)) < (330, 235), axis=1)
        if is_round:
            fits &= np.linalg.norm(spots, axis=1) < half[0] - radius
        if vertices[:, 2].max() > _LOW_M:
            fits &= (spots - focus_m[:2]) @ to_camera < 0
        for centre, other_radius in taken:
            fits &= np.linalg.norm(spots - centre, axis=1) > radius + other_radius
        if fits.any():
            spot = spots[np.argmax(fits)]
            taken.append((spot, radius))
            parts += moved(thing, (*spot, table_size[2]))
    return parts
