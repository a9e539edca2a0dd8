"""Training examples for the finder: patches of scenery with no container, one or several, among other things."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import CATEGORIES
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.models.crop_net.appearance import emptied
from hoc_pipeline.models.crop_net.finder import CELL_PX, MAX_RADIUS_PX, MIN_RADIUS_PX, UNIT_RADIUS_PX
from hoc_pipeline.models.crop_net.layers import IGNORED, Canvas, canvas_of
from hoc_pipeline.models.crop_net.props import (
    Props,
    Reshaped,
    any_depth_channel,
    camera_roll_rad,
    pinhole,
    reshaped,
    scenery_distance_m,
)
from hoc_pipeline.models.crop_net.views import View, aimed

PATCH_PX = 160
_CELLS = PATCH_PX // CELL_PX
_CONTAINER_COUNTS = (0, 1, 1, 2, 2, 2, 3, 3)
_OWN_SCENERY_SHARE, _EMPTY_HAND_SHARE, _MEAN_LUMPS = 0.6, 0.15, 1.0
_LEAST_GAP = 0.7  # between centres, over the sum of the radii: containers may overlap but not hide each other
_HEAT_WIDTH, _LEAST_HEAT_WIDTH_PX = 0.25, 5.0  # the first in radii


@dataclass(frozen=True, eq=False)
class _Spot:
    centre: np.ndarray  # (u, v)
    radius_px: float


def finder_example(props: Props, rng: np.random.Generator) -> dict[str, np.ndarray]:
    spots: list[_Spot] = []
    for _ in range(rng.choice(_CONTAINER_COUNTS)):
        spots += _free_spot(spots, rng)
    scenes = [reshaped(props.cutout(rng), rng) for _ in spots]
    at_home = bool(spots) and rng.random() < _OWN_SCENERY_SHARE
    if at_home:
        home = _view(scenes[0], spots[0], float(np.linalg.norm(scenes[0].translation)), rng)
        canvas = canvas_of(props.backdrop(scenes[0].cutout.background), home, any_depth_channel(rng), None)
    else:
        canvas = props.any_scenery(PATCH_PX, float(np.exp(rng.uniform(-1.3, 0))), any_depth_channel(rng), rng)
    props.repaint(canvas, rng)
    _add_distractors(props, canvas, spots, rng)
    # The first goes in last, as nothing may cover the one that stands in its own scenery.
    for index in reversed(range(len(spots))):
        scene, spot = scenes[index], spots[index]
        view = home if at_home and index == 0 else _view(scene, spot, _in_front_m(canvas, spot, rng), rng)
        canvas.paste(props.container(scene.cutout, view, rng))
    rgb, depth_m = props.captured(canvas, rng)
    categories = [CATEGORIES.index(scene.cutout.category) for scene in scenes]
    return {"rgb": rgb, "depth_m": depth_m} | _targets(spots, categories, canvas.labels == IGNORED)


def _free_spot(taken: list[_Spot], rng: np.random.Generator) -> list[_Spot]:
    """One spot clear of those taken, or none if a few tries find no room."""
    for _ in range(4):
        radius_px = float(np.exp(rng.uniform(np.log(MIN_RADIUS_PX), np.log(MAX_RADIUS_PX))))
        centre = rng.uniform(0.3 * radius_px, PATCH_PX - 0.3 * radius_px, 2)
        if all(np.hypot(*(centre - spot.centre)) > _LEAST_GAP * (radius_px + spot.radius_px) for spot in taken):
            return [_Spot(centre, radius_px)]
    return []


def _view(scene: Reshaped, spot: _Spot, distance_m: float, rng: np.random.Generator) -> View:
    turn = rotation_about(2, camera_roll_rad(scene.cutout, 0.25, rng)) @ aimed(scene.translation, scene.up)
    camera = pinhole(spot.radius_px, scene.angular_radius, spot.centre, PATCH_PX)
    return View(camera, turn @ scene.from_source * distance_m / np.linalg.norm(scene.translation))


def _in_front_m(canvas: Canvas, spot: _Spot, rng: np.random.Generator) -> float:
    return scenery_distance_m(canvas, spot.centre, spot.radius_px) / (1.02 + rng.exponential(0.15))


def _add_distractors(props: Props, canvas: Canvas, spots: list[_Spot], rng: np.random.Generator) -> None:
    for _ in range(rng.poisson(_MEAN_LUMPS)):
        for spot in _free_spot(spots, rng):
            lump = props.lump(spot.centre, spot.radius_px, _in_front_m(canvas, spot, rng), PATCH_PX, rng)
            canvas.paste(lump, labelled=False)
    if rng.random() < _EMPTY_HAND_SHARE:
        for spot in _free_spot(spots, rng):
            scene = reshaped(props.cutout(rng), rng)
            view = _view(scene, spot, _in_front_m(canvas, spot, rng), rng)
            canvas.paste(emptied(props.container(scene.cutout, view, rng)), labelled=False)


def _targets(spots: list[_Spot], categories: list[int], ignored: np.ndarray) -> dict[str, np.ndarray]:
    """Per cell: how near a container's centre it is, that container's circle and category, and whether it counts."""
    cells = np.stack(np.meshgrid(np.arange(_CELLS), np.arange(_CELLS))) * float(CELL_PX)
    heat, share = np.zeros((2, _CELLS, _CELLS), np.float32)
    circle, category = np.zeros((3, _CELLS, _CELLS), np.float32), np.zeros((_CELLS, _CELLS), np.int64)
    for spot, index in zip(spots, categories, strict=True):
        offsets = spot.centre[:, None, None] - cells
        own = np.exp(-0.5 * (offsets**2).sum(axis=0) / max(_HEAT_WIDTH * spot.radius_px, _LEAST_HEAT_WIDTH_PX) ** 2)
        own /= own.max()
        nearest = own > heat
        heat[nearest], share[nearest], category[nearest] = own[nearest], own[nearest] / own.sum(), index
        circle[:2, nearest] = offsets[:, nearest] / spot.radius_px
        circle[2, nearest] = np.log(spot.radius_px / UNIT_RADIUS_PX)
    unsure = cv2.dilate(ignored[::CELL_PX, ::CELL_PX].astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return {"heat": heat, "share": share, "circle": circle, "category": category, "counts": ~unsure | (heat > 0.1)}
