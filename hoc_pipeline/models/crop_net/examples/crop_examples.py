"""Training examples for the crop network: one remixed container with exact labels, or something that is not one."""

from dataclasses import dataclass, replace

import numpy as np

from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.symmetry import SOLIDS
from hoc_pipeline.models.crop_net.examples.cutting import Pieces
from hoc_pipeline.models.crop_net.examples.layers import BODY, EXACT, HAND, IGNORED, Canvas, canvas_of, patch_of
from hoc_pipeline.models.crop_net.examples.props import (
    Props,
    Reshaped,
    any_depth_channel,
    camera_roll,
    has_faces,
    reshaped,
    scenery_distance_m,
)
from hoc_pipeline.models.crop_net.inference.crops import (
    CROP_PX,
    CROP_RADII,
    MAP_PX,
    MAP_STRIDE,
    MAX_TAN_HALF,
    OUTSIDE_RGB,
    crop_camera,
    crop_inputs,
)
from hoc_pipeline.models.crop_net.inference.networks import Arrays
from hoc_pipeline.models.crop_net.inference.pose_code import (
    CODE_SIZE,
    MOST_TOPS,
    TYPICAL_AXIS,
    equivalent_codes,
    other_tops,
)
from hoc_pipeline.models.crop_net.inference.views import IMAGE_UP, View, aimed
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER

UNKNOWN = -1  # the class of a crop that may or may not show a container. The class after the categories is for none
_KNOWS = ("knows_pose", "knows_held", "knows_maps")  # the labels that a container in a real frame may lack

_DECOY_SHARE, _LOOKALIKE_SHARE, _LUMP_SHARE = 0.07, 0.18, 0.03
_THING_SHARE = 0.5  # of lookalikes, at least. Plates and mice pass for bowls far more often than people for anything
_FRONT_SHARE = 0.1  # beside their share of the rest. One container in twelve has a handle, and it is the hardest part
UPRIGHT_SHARE = 0.5
# A first look can take a container's base for its top. The next must be able to tell, and not repeat the mistake.
_WRONG_UP_SHARE = 0.1
# A glass may have been taken for its bowl alone, and a cup for the bowl of a glass. Were every crop framed rightly, the
# network would read the category off the framing, and repeat the finder's mistakes. Each entry gives the ranges of the
# shift along z, in heights, and of the size.
_MISTAKEN_SHARE = 0.2
_MISTAKES = {"stem": ((0.12, 0.3), (0.6, 0.85)), "nonstem": ((-0.5, -0.2), (1.2, 1.65))}
_OWN_SCENERY_HELD, _OWN_SCENERY_STANDING = 0.5, 0.85  # a standing container needs its table
_OCCLUDER_SHARE, _EDGE_SHARE = 0.05, 0.05
# Where a camera's two streams are out of step, a moving container is in two places. A gripper needs the measured one.
_LAG_HELD, _LAG_STANDING, _MOST_LAG_RADII = 0.18, 0.02, np.array([0.9, 0.3])
_LOOSENESS = (1,) * 16 + (2,) * 3 + (3,)  # a tracker aims badly at a container that has just begun to move
_BEHIND_M = 0.03  # people further than this behind a container's bounding sphere are not in a gripper's way
_LUMP_DISTANCES_M, _LUMP_RADII_M = (0.4, 2.0), (0.05, 0.15)
_MOST_IGNORED = 0.1  # of the middle of a crop that still counts as a negative
_MIDDLE = np.full(2, (CROP_PX - 1) / 2)
_RADIUS_PX = CROP_PX / 2 / CROP_RADII


@dataclass(frozen=True)
class _Slack:
    """The spread of a crop's errors: its centre in radii, its size as a log, and its up direction in radians."""

    centre: float
    size: float
    up: float


_FROM_FINDER, _FROM_ESTIMATE = _Slack(0.14, 0.18, 0.15), _Slack(0.05, 0.07, 0.14)


def crop_example(props: Props, rng: np.random.Generator) -> Arrays:
    upright, kind = rng.random() < UPRIGHT_SHARE, rng.random()
    if kind < _DECOY_SHARE:
        return _decoy(props, upright, rng)
    if kind < _DECOY_SHARE + _LUMP_SHARE:
        return _lump(props, upright, rng)
    if kind > 1 - _FRONT_SHARE:
        return _positive(props, props.with_front(rng), upright, rng)
    pieces = props.pieces(rng)
    if kind < _DECOY_SHARE + _LUMP_SHARE + _LOOKALIKE_SHARE and pieces.lookalikes:
        return _lookalike(props, pieces, upright, rng)
    return _positive(props, reshaped(pieces, rng), upright, rng)


def _positive(props: Props, scene: Reshaped, upright: bool, rng: np.random.Generator) -> Arrays:
    container = scene.container
    turn, tan_half = aim(scene, upright, rng)
    camera, lag_px = crop_camera(tan_half), _color_lag_px(container, rng)
    if lag_px.any():  # the finder may have gone by either picture
        turn = aimed(np.append(lag_px * rng.random() * (not upright), camera.fx), IMAGE_UP) @ turn
    view, layer = View(camera, turn @ scene.from_source), scene.pieces.closeups[scene.index]()
    lagging_view = replace(view, camera=replace(camera, cx=camera.cx + lag_px[0], cy=camera.cy + lag_px[1]))
    shown = props.patch(scene.pieces, layer, scene.index, lagging_view, rng)
    patch, lagging = (patch_of(layer, view), shown) if lag_px.any() else (shown, None)
    canvas = _scenery_of(props, scene, view, rng)
    canvas.paste(patch, lagging)
    _hide_some(props, canvas, scene, rng)

    exact_m = np.zeros((CROP_PX, CROP_PX), np.float32)
    exact_m[patch.window.slices] = patch.marks[..., EXACT] * patch.metres
    exact_m, labels = (image[::MAP_STRIDE, ::MAP_STRIDE].ravel() for image in (exact_m, canvas.labels))
    reach_m = (turn @ scene.translation)[2] + np.sqrt(scene.size @ scene.size) / 2 + _BEHIND_M
    maps = {
        "surface_m": exact_m * (labels == FIRST_CONTAINER + scene.index),
        "hand": (labels == HAND) | (labels == BODY) & (exact_m < reach_m),
    }
    known = {name: np.array(True) for name in _KNOWS}
    return (
        crop_inputs(*props.captured(canvas, 1, rng), tan_half, upright)
        | container_labels(props, scene, turn, tan_half)
        | maps
        | known
    )


def container_labels(props: Props, scene: Reshaped, turn: np.ndarray, tan_half: float) -> Arrays:
    """Those of the whole container, in the crop that `turn` and `tan_half` give."""
    container = scene.container
    rotation, translation = turn @ container.rotation, turn @ scene.translation
    half_width_m, diagonal_m = translation[2] * tan_half, np.sqrt(scene.size @ scene.size)
    codes = equivalent_codes(rotation, scene.size, container.symmetry_deg, container.solid)
    return {
        "category": np.array(props.categories.index(container.category)),
        "codes": codes[np.arange(MOST_TOPS) % len(codes)],
        "solid": np.array(SOLIDS.index(container.solid)),
        "has_faces": np.array(has_faces(container)),
        "held": np.array(container.grasp is not None),
        "centre": (translation[:2] / half_width_m).astype(np.float32),
        "span": np.array(np.log(diagonal_m / 2 / half_width_m), np.float32),
        "log_diagonal": np.array(np.log(diagonal_m), np.float32),
        "distance_m": np.array(translation[2], np.float32),
    }


def _decoy(props: Props, upright: bool, rng: np.random.Generator) -> Arrays:
    backdrop, ray, angular_radius = props.decoy(rng)
    view, tan_half = view_of_other(ray, angular_radius, rng)
    canvas = canvas_of(backdrop, view, any_depth_channel(rng), OUTSIDE_RGB)
    if rng.random() < 0.7:
        props.repaint(canvas, rng)
    return negative(props, canvas, tan_half, upright, rng)


def _lookalike(props: Props, pieces: Pieces, upright: bool, rng: np.random.Generator) -> Arrays:
    """A head, a chest, a hand or a thing, where it was rendered."""
    last = rng.random() < _THING_SHARE  # the thing, if the frame has one
    ball, layer = pieces.lookalikes[-1 if last else rng.integers(len(pieces.lookalikes))]
    distance_m = float(np.linalg.norm(ball.centre))
    view, tan_half = view_of_other(ball.centre / distance_m, ball.radius_m / distance_m, rng)
    if rng.random() < _OWN_SCENERY_HELD:
        canvas = canvas_of(props.backdrop(pieces.background), view, any_depth_channel(rng), OUTSIDE_RGB)
        props.repaint(canvas, rng)
    else:
        canvas = _scenery_behind(props, distance_m, ball.radius_m / distance_m, rng)
    canvas.paste(props.patch(pieces, layer(), None, view, rng))
    return negative(props, canvas, tan_half, upright, rng)


def _lump(props: Props, upright: bool, rng: np.random.Generator) -> Arrays:
    """Bare scenery, or a lump in front of it."""
    distance_m = float(np.exp(rng.uniform(*np.log(_LUMP_DISTANCES_M))))
    angular_radius = rng.uniform(*_LUMP_RADII_M) / distance_m
    canvas = _scenery_behind(props, distance_m, angular_radius, rng)
    if rng.random() < 0.7:
        canvas.paste(props.lump(_beside(0.1, rng), _RADIUS_PX * rng.uniform(0.7, 1.2), distance_m, CROP_PX, rng))
    return negative(props, canvas, CROP_RADII * angular_radius, upright, rng)


def view_of_other(ray: np.ndarray, angular_radius: float, rng: np.random.Generator) -> tuple[View, float]:
    """A crop of something that is no container, and its half-width."""
    turn = camera_roll(0.5, rng) @ aimed(ray + rng.normal(0, 0.2 * angular_radius, 3), IMAGE_UP)
    stretch = np.exp(rng.normal(0, 0.12, (3, 1))) * [[rng.choice([-1, 1])], [1], [1]]
    tan_half = min(CROP_RADII * angular_radius * float(np.exp(rng.normal(0, 0.25))), MAX_TAN_HALF)
    return View(crop_camera(tan_half), stretch * turn), tan_half


def negative(props: Props, canvas: Canvas, tan_half: float, upright: bool, rng: np.random.Generator) -> Arrays:
    _end_frame(canvas, rng)
    middle = slice(CROP_PX // 4, -CROP_PX // 4)
    unsure = (canvas.labels[middle, middle] == IGNORED).mean() > _MOST_IGNORED
    category = np.array(UNKNOWN if unsure else len(props.categories))
    return crop_inputs(*props.captured(canvas, 1, rng), tan_half, upright) | blank_labels() | {"category": category}


def blank_labels() -> Arrays:
    """They only fill their places in the batch."""
    return {name: np.array(False) for name in _KNOWS} | {
        "codes": np.zeros((MOST_TOPS, CODE_SIZE), np.float32),
        "solid": np.array(0),
        "has_faces": np.array(False),
        "held": np.array(False),
        "centre": np.zeros(2, np.float32),
        "span": np.zeros((), np.float32),
        "log_diagonal": np.zeros((), np.float32),
        "distance_m": np.ones((), np.float32),
        "surface_m": np.zeros(MAP_PX**2, np.float32),
        "hand": np.zeros(MAP_PX**2, bool),
    }


def aim(scene: Reshaped, upright: bool, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The rotation into the crop's camera and its half-width, about as wrong as they will be in use."""
    slack = _FROM_ESTIMATE if upright else _FROM_FINDER
    looseness = _LOOSENESS[rng.integers(len(_LOOSENESS))]
    container, centre, angular_radius = scene.container, scene.translation, scene.angular_radius
    if container.category in _MISTAKES and container.solid == "upright" and rng.random() < _MISTAKEN_SHARE:
        shift, size = (rng.uniform(*bounds) for bounds in _MISTAKES[container.category])
        centre, angular_radius = centre + container.rotation[:, 2] * scene.size[2] * shift, angular_radius * size
    forward = centre / np.sqrt(centre @ centre) + rng.normal(0, looseness * slack.centre * angular_radius, 3)
    turn = camera_roll(looseness * slack.up, rng) @ aimed(forward, scene.up)
    if upright:
        tops = other_tops(container.solid)[:, :, 2] @ container.rotation.T
        up = tops[np.argmax(tops @ (TYPICAL_AXIS @ turn))]  # the one that a first look takes
        if rng.random() < _WRONG_UP_SHARE:
            up = -up if rng.random() < 0.5 else rng.normal(0, 1, 3)
        turn = aimed(forward, up + rng.normal(0, looseness * slack.up, 3))
    return turn, min(CROP_RADII * angular_radius * float(np.exp(rng.normal(0, looseness * slack.size))), MAX_TAN_HALF)


def _color_lag_px(container: ContainerLabels, rng: np.random.Generator) -> np.ndarray:
    """(2,): how far the container lies in the colour picture from where the depth and the labels have it."""
    if container.transparent or rng.random() >= (_LAG_STANDING if container.grasp is None else _LAG_HELD):
        return np.zeros(2)
    return rng.uniform(-1, 1, 2) * _MOST_LAG_RADII * _RADIUS_PX


def _scenery_of(props: Props, scene: Reshaped, view: View, rng: np.random.Generator) -> Canvas:
    container, distance_m = scene.container, float(np.linalg.norm(scene.translation))
    if rng.random() < (_OWN_SCENERY_STANDING if container.grasp is None else _OWN_SCENERY_HELD):
        canvas = canvas_of(props.backdrop(scene.pieces.background), view, any_depth_channel(rng), OUTSIDE_RGB)
        if not container.transparent or rng.random() < 0.5:
            props.repaint(canvas, rng)
        return canvas
    return _scenery_behind(props, distance_m, scene.angular_radius, rng)


def _hide_some(props: Props, canvas: Canvas, scene: Reshaped, rng: np.random.Generator) -> None:
    if rng.random() < _OCCLUDER_SHARE:
        nearer_m = float(np.linalg.norm(scene.translation)) * max(0.3, 1 - 2 * scene.angular_radius)
        canvas.paste(props.lump(_beside(0.9, rng), _RADIUS_PX * rng.uniform(0.4, 0.9), nearer_m, CROP_PX, rng))
    _end_frame(canvas, rng)


def _end_frame(canvas: Canvas, rng: np.random.Generator) -> None:
    """Now and then, the frame's edge cuts off a side of the crop."""
    if rng.random() < _EDGE_SHARE:
        angle, steps = rng.uniform(0, 2 * np.pi), np.arange(CROP_PX) - _MIDDLE[0]
        outside = np.add.outer(steps * np.sin(angle), steps * np.cos(angle)) > rng.uniform(0.05, 0.8) * _RADIUS_PX
        canvas.rgb[outside], canvas.depth_m[outside], canvas.labels[outside] = OUTSIDE_RGB, 0, 0


def _scenery_behind(props: Props, distance_m: float, angular_radius: float, rng: np.random.Generator) -> Canvas:
    canvas = props.any_scenery(CROP_PX, float(np.exp(rng.uniform(-1.2, 0.3))), any_depth_channel(rng), rng)
    props.repaint(canvas, rng)
    wanted_m = distance_m * (1 + angular_radius * (0.5 + rng.exponential(3)))
    canvas.depth_m *= wanted_m / scenery_distance_m(canvas, _MIDDLE, _RADIUS_PX)
    return canvas


def _beside(radii: float, rng: np.random.Generator) -> np.ndarray:
    """A pixel this many container radii from the crop's middle."""
    angle = rng.uniform(0, 2 * np.pi)
    return _MIDDLE + radii * _RADIUS_PX * np.array([np.cos(angle), np.sin(angle)])
