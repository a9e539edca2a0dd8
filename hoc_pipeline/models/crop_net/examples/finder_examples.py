"""Training examples for the finder: patches of scenery with none, one or two frames' foregrounds, and lumps."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.models.crop_net.examples.cutting import Pieces
from hoc_pipeline.models.crop_net.examples.layers import IGNORED, LABEL, Canvas, Patch, canvas_of
from hoc_pipeline.models.crop_net.examples.lookalikes import Ball
from hoc_pipeline.models.crop_net.examples.props import (
    Props,
    any_depth_channel,
    camera_roll,
    pinhole,
    reshaped,
    scenery_distance_m,
)
from hoc_pipeline.models.crop_net.inference.networks import Arrays
from hoc_pipeline.models.crop_net.inference.proposals import CELL_PX, MAX_RADIUS_PX, MIN_RADIUS_PX, UNIT_RADIUS_PX
from hoc_pipeline.models.crop_net.inference.views import View, aimed
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER

PATCH_PX = 160
PATCH_SCALE = 0.5  # the finder sees a 640x480 frame at about half its size
_CELLS = PATCH_PX // CELL_PX
_SCENE_COUNTS = (0, 1, 1, 1, 1, 1, 2, 2, 2, 2)
_OWN_SCENERY_SHARE, _MEAN_LUMPS = 0.7, 0.6
_LOOKALIKE_SHARE = 0.15  # of foregrounds are placed by a head, a limb or a thing, which patches would seldom reach
_MOST_ENLARGED = 1.6  # beyond this a foreground is told from its scenery by its blur
_LEAST_FOCAL_PX = 110  # about that of the finder's coarser level. Any shorter, and a patch is a fisheye view of nothing
_SIZE_MARGIN = 1.25  # containers further outside the finder's range of sizes are left to its other level
_LEAST_UNCOVERED = 0.7  # of what its own frame shows of a container, where another is pasted over it
_LEAST_GAP = 0.7  # between centres, over the sum of the radii: containers may overlap but not hide each other
_HEAT_WIDTH, _LEAST_HEAT_WIDTH_PX = 0.25, 5.0  # the first in radii


@dataclass(frozen=True, eq=False)
class _Spot:
    centre: np.ndarray  # (u, v)
    radius_px: float
    category: int = 0
    has_size: bool = True  # or else its radius is a guess, and its circle is not taught


@dataclass(frozen=True, eq=False)
class _Sheet:
    """A patch to paste, and its containers by their labels: where each is, or None if it is not taught."""

    patch: Patch
    containers: dict[int, _Spot | None]


def finder_example(props: Props, rng: np.random.Generator) -> Arrays:
    count, channel = rng.choice(_SCENE_COUNTS), any_depth_channel(rng)
    sheets: list[_Sheet] = []
    if count and rng.random() < _OWN_SCENERY_SHARE:
        pieces = props.pieces(rng)
        home, view = _foreground(props, pieces, [], None, rng)
        sheets.append(home)
        canvas, count = canvas_of(props.backdrop(pieces.background), view, channel, None), count - 1
    else:
        canvas = props.any_scenery(PATCH_PX, float(np.exp(rng.uniform(-1.3, 0))), channel, rng)
    props.repaint(canvas, rng)
    for sheet in sheets:
        canvas.paste(sheet.patch)
    for is_lump in rng.permutation([True] * rng.poisson(_MEAN_LUMPS) + [False] * count):
        taken = [spot for sheet in sheets for spot in sheet.containers.values() if spot]
        if is_lump:
            spot = _free_spot(taken, np.array([MIN_RADIUS_PX, MAX_RADIUS_PX]), rng)
            lump = props.lump(spot.centre, spot.radius_px, _in_front_m(canvas, spot, rng), PATCH_PX, rng)
            sheets.append(_Sheet(lump, {}))
        else:
            sheets.append(_foreground(props, props.pieces(rng), taken, canvas, rng)[0])
        canvas.paste(sheets[-1].patch)
    rgb, depth_m = props.captured(canvas, PATCH_SCALE, rng)
    spots, unsure = _in_sight(sheets)
    return {"rgb": rgb, "depth_m": depth_m} | targets(spots, unsure | (canvas.labels == IGNORED))


def _foreground(
    props: Props, pieces: Pieces, taken: list[_Spot], behind: Canvas | None, rng: np.random.Generator
) -> tuple[_Sheet, View]:
    """A frame's whole foreground, in front of a canvas or, for None, at its own distance."""
    scene, layer = reshaped(pieces, rng), pieces.scene()
    ball = Ball(scene.container.translation, float(np.linalg.norm(scene.size)) / 2)
    if pieces.lookalikes and rng.random() < _LOOKALIKE_SHARE:
        ball = pieces.lookalikes[rng.integers(len(pieces.lookalikes))][0]
    focals_px = np.array([_LEAST_FOCAL_PX, max(_LEAST_FOCAL_PX, _MOST_ENLARGED * layer.camera.fx)])
    spot = _free_spot(taken, focals_px * ball.radius_m / ball.centre[2], rng)
    centre = scene.from_source @ ball.centre
    distance_m = float(np.linalg.norm(centre))
    scale = 1 if behind is None else _in_front_m(behind, spot, rng) / distance_m
    camera = pinhole(spot.radius_px, ball.radius_m / distance_m, spot.centre, PATCH_PX)
    view = View(camera, camera_roll(0.25, rng) @ aimed(centre, scene.up) @ scene.from_source * scale)
    containers = {
        FIRST_CONTAINER + index: spot_of(container, view, props.categories) if index in pieces.closeups else None
        for index, container in enumerate(pieces.containers)
    }
    return _Sheet(props.patch(pieces, layer, scene.index, view, rng), containers), view


def spot_of(container: ContainerLabels, view: View, categories: tuple[str, ...], has_size: bool = True) -> _Spot | None:
    """None where its centre is outside the patch, or its size is not one that the finder looks for."""
    edges = view.from_source @ container.rotation * container.size
    ball = Ball(view.from_source @ container.translation, float(np.linalg.norm(edges)) / 2)
    if ball.centre[2] <= 0:
        return None
    centre, radius_px = ball.seen_by(view.camera)
    fits = MIN_RADIUS_PX / _SIZE_MARGIN <= radius_px <= MAX_RADIUS_PX * _SIZE_MARGIN
    inside = centre.min() >= 0 and centre.max() < PATCH_PX
    return _Spot(centre, radius_px, categories.index(container.category), has_size) if fits and inside else None


def _in_sight(sheets: list[_Sheet]) -> tuple[list[_Spot], np.ndarray]:
    """The containers that later sheets leave showing well enough, and (PATCH_PX, PATCH_PX) the pixels of the rest."""
    spots = []
    covered, unsure = np.zeros((2, PATCH_PX, PATCH_PX), bool)
    for sheet in reversed(sheets):
        where, labels = sheet.patch.window.slices, sheet.patch.marks[..., LABEL].astype(np.uint8)
        for label, spot in sheet.containers.items():
            own = labels == label
            showing = own & ~covered[where]
            if spot and np.count_nonzero(showing) > _LEAST_UNCOVERED * np.count_nonzero(own):
                spots.append(spot)
            else:
                unsure[where] |= showing
        covered[where] |= labels > 0
    return spots, unsure


def _free_spot(taken: list[_Spot], radii_px: np.ndarray, rng: np.random.Generator) -> _Spot:
    """One with a radius between the two given, clear of those taken, if a few tries find room."""
    for _ in range(4):
        radius_px = float(np.exp(rng.uniform(*np.log(np.clip(radii_px, MIN_RADIUS_PX, MAX_RADIUS_PX)))))
        centre = rng.uniform(0.3 * radius_px, PATCH_PX - 0.3 * radius_px, 2)
        if all(np.hypot(*(centre - spot.centre)) > _LEAST_GAP * (radius_px + spot.radius_px) for spot in taken):
            break
    return _Spot(centre, radius_px)


def _in_front_m(canvas: Canvas, spot: _Spot, rng: np.random.Generator) -> float:
    return scenery_distance_m(canvas, spot.centre, spot.radius_px) / (1.02 + rng.exponential(0.15))


def targets(spots: list[_Spot], ignored: np.ndarray) -> Arrays:
    """Per cell: how near a container's centre it is, that container's circle and category, and whether it counts."""
    cells = np.stack(np.meshgrid(np.arange(_CELLS), np.arange(_CELLS))) * float(CELL_PX)
    heat, share, sized = np.zeros((3, _CELLS, _CELLS), np.float32)
    circle, category = np.zeros((3, _CELLS, _CELLS), np.float32), np.zeros((_CELLS, _CELLS), np.int64)
    for spot in spots:
        offsets = spot.centre[:, None, None] - cells
        own = np.exp(-0.5 * (offsets**2).sum(axis=0) / max(_HEAT_WIDTH * spot.radius_px, _LEAST_HEAT_WIDTH_PX) ** 2)
        own /= own.max()
        nearest = own > heat
        heat[nearest], share[nearest], category[nearest] = own[nearest], own[nearest] / own.sum(), spot.category
        sized[nearest] = spot.has_size
        circle[:2, nearest] = offsets[:, nearest] / spot.radius_px
        circle[2, nearest] = np.log(spot.radius_px / UNIT_RADIUS_PX)
    unsure = cv2.dilate(ignored.view(np.uint8), np.ones((2 * CELL_PX + 1,) * 2, np.uint8))[::CELL_PX, ::CELL_PX] > 0
    counts = ~unsure | (heat > 0.1)
    return {"heat": heat, "share": share, "sized": sized, "circle": circle, "category": category, "counts": counts}
