"""A whole starter scene: the table, what is on it and around it, the lights and the camera."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.light_rig import Light, Vector
from hoc_pipeline.backgrounds.starter import clutter, equipment, finishes, furniture, surroundings, views
from hoc_pipeline.backgrounds.starter.developing import EXPOSURES, Look, draw_look
from hoc_pipeline.backgrounds.starter.lamps import draw_lights
from hoc_pipeline.backgrounds.starter.scattering import Spread, scatter
from hoc_pipeline.backgrounds.starter.shapes import block
from hoc_pipeline.backgrounds.starter.textures import Rng
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import Part

# Nobody can stand behind a table that is against a wall, so views with room for a person take the open settings.
OPEN_SETTINGS = ("dining", "office", "island", "workshop", "garden")
WALL_SETTINGS = ("desk", "counter")
_SETTINGS_WITHOUT_PERSON_ROOM = ("desk", "counter", "workshop", "desk", "dining")
_CLUTTER = {
    "dining": clutter.FOR_MEALS + clutter.FOR_LEISURE + (equipment.laptop, equipment.remote, clutter.magazine),
    "office": clutter.FOR_WORK,
    "desk": clutter.FOR_WORK,
    "workshop": clutter.FOR_MAKING,
    "garden": clutter.FOR_LEISURE + clutter.FOR_MEALS[:5],
    "counter": (*clutter.FOR_MEALS, equipment.phone, clutter.books, clutter.scissors, clutter.keys),
    "island": clutter.FOR_MEALS + clutter.FOR_WORK[5:],
    "floor": clutter.FOR_FLOORS,
}
_CLUTTER_COUNTS = (8, 22)
# How far the far edge is behind the focus, where a person there must reach it.
_REACH_M = (0.28, 0.42)
_RUG_M = 0.01


@dataclass(frozen=True, eq=False)
class StarterScene:
    """Everything is in the room's frame: z up from the floor, with the table over the origin."""

    setting: str
    view: views.View
    parts: tuple[Part, ...]
    glowing: tuple[Part, ...]  # these give off their texture as light
    window_radiance: float
    lights: tuple[Light, ...]  # the main one first
    ambient: Vector
    camera: Camera  # at 640 x 480
    room_from_camera: np.ndarray  # (4, 4)
    focus_m: np.ndarray  # (3,) the middle of the free area
    look: Look


def describe_starter(name: str, seed: int) -> StarterScene:
    """The scene called `starter_<number>`.

    Consecutive numbers take turns at views, settings, table tops and exposures, so that even four scenes differ.
    The lists' lengths share no factor, so a view comes round again with other companions.
    """
    rng, turns = derive_rng(seed, "starter", name), derive_rng(seed, "starter turns")
    number = int(name.rpartition("_")[2])
    view, exposure = views.VIEWS[number % len(views.VIEWS)], EXPOSURES[number % len(EXPOSURES)]
    settings = OPEN_SETTINGS if view.has_person_room else _SETTINGS_WITHOUT_PERSON_ROOM
    setting = "floor" if view is views.FLOOR else settings[(number + turns.integers(len(settings))) % len(settings)]
    top_kind = finishes.TABLE_TOPS[(number + turns.integers(len(finishes.TABLE_TOPS))) % len(finishes.TABLE_TOPS)]
    outdoors, at_wall = setting == "garden", setting in WALL_SETTINGS

    size, is_round = _draw_size(rng, setting, view)
    focus_m = _draw_focus(rng, size, view, at_wall)
    camera, room_from_camera = views.draw_camera(rng, view, focus_m)
    parts = _support(rng, setting, top_kind, size, is_round)
    if setting not in ("counter", "island", "floor"):
        kept_clear_x = focus_m[0] if view.has_person_room else None
        parts += surroundings.chairs(rng, size, not at_wall, kept_clear_x)
    spread = Spread(size[:2], is_round, focus_m, camera, room_from_camera, view.has_person_room)
    parts += scatter(rng, _CLUTTER[setting], int(rng.integers(*_CLUTTER_COUNTS)), spread)

    gap_m = 0.02 if at_wall else rng.uniform(1.3, 2.2)
    eye_m = room_from_camera[:3, 3]
    around = surroundings.garden(rng, size) if outdoors else surroundings.room(rng, size, gap_m, setting, eye_m)
    lights, ambient = draw_lights(rng, focus_m, around, outdoors)
    look = draw_look(rng, np.sqrt(np.multiply(lights[0].color, ambient) / np.mean(ambient)), exposure)
    return StarterScene(
        setting,
        view,
        (*parts, *around.parts),
        tuple(around.glowing),
        float(np.exp(rng.uniform(0.3, 1.6))),  # from a dull day to a window that burns out
        lights,
        ambient,
        camera,
        room_from_camera,
        focus_m,
        look,
    )


def _draw_size(rng: Rng, setting: str, view: views.View) -> tuple[np.ndarray, bool]:
    """The (3,) width, depth and height of what containers stand on, and whether it is round."""
    if setting == "floor":
        return np.array([*rng.uniform((2.2, 2.2), (3.0, 2.8)), _RUG_M]), False
    size = rng.uniform((1.25, 0.8, 0.72), (1.9, 1.05, 0.77))
    if setting in ("counter", "island"):
        size += (0.4, 0, 0.16)
    if view is views.FAR:
        size[:2] = rng.uniform((0.9, 2.1), (1.2, 2.5))
    elif setting in ("dining", "garden") and rng.random() < 0.3:
        size[:2] = rng.uniform(1.0, 1.3)
        return size, True
    return size, False


def _draw_focus(rng: Rng, size: np.ndarray, view: views.View, at_wall: bool) -> np.ndarray:
    if view in (views.FAR, views.FLOOR):
        y = rng.uniform(0.5, 0.7) - size[1] / 2
    elif view.has_person_room:
        y = size[1] / 2 - rng.uniform(*_REACH_M)
    else:  # an arm reaches in from the far side, so against a wall the free area moves forward
        y = rng.uniform(-0.08, 0.02) - 0.08 * at_wall
    return np.array([rng.uniform(-0.1, 0.1) * size[0], y, size[2]])


def _support(rng: Rng, setting: str, top_kind: str, size: np.ndarray, is_round: bool) -> list[Part]:
    """The table, the counter or the floor's covering."""
    if setting == "floor":
        covering = finishes.rug(rng) if rng.random() < 0.5 else finishes.floor(rng)
        return [block((12, 12, size[2]), (0, 0, 0), covering)]
    fitted = setting in ("counter", "island")
    top = finishes.table_top(rng, "stone" if fitted and top_kind == "cloth" else top_kind, setting == "garden")
    if not fitted:
        return furniture.table(rng, size, top, is_round, draped=top_kind == "cloth")
    slab = block((*size[:2], 0.035), (0, 0, size[2] - 0.035), top, 0.005)
    return [slab, *furniture.cabinet(rng, *(size - (0.04, 0.08, 0.035)))]
