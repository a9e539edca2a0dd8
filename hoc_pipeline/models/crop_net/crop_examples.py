"""Training examples for the crop network: one remixed container with exact labels, or something that is not one."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.core.vocabulary import CATEGORIES
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.models.crop_net.appearance import emptied
from hoc_pipeline.models.crop_net.crops import (
    CROP_PX,
    CROP_RADII,
    MAP_PX,
    MAP_STRIDE,
    OUTSIDE_RGB,
    crop_camera,
    crop_inputs,
)
from hoc_pipeline.models.crop_net.layers import EXACT, HAND, IGNORED, LABEL, OBJECT, Canvas, Patch, canvas_of
from hoc_pipeline.models.crop_net.pose_code import CODE_SIZE, encode
from hoc_pipeline.models.crop_net.props import (
    Props,
    Reshaped,
    any_depth_channel,
    camera_roll_rad,
    reshaped,
    scenery_distance_m,
)
from hoc_pipeline.models.crop_net.views import IMAGE_UP, View, aimed

NOT_A_CONTAINER = len(CATEGORIES)
UNKNOWN = -1  # the class of a crop that may or may not show one

_DECOY_SHARE, _ARM_SHARE = 0.1, 0.04
_NEGATIVE_SHARE, _UPRIGHT_SHARE = 0.05, 0.55
# A glass may have been taken for its bowl alone, and a cup for the bowl of a glass. Were every crop framed rightly, the
# network would read the category off the framing, and repeat the finder's mistakes. Each entry gives the ranges of the
# shift along z, in heights, and of the size.
_MISTAKEN_SHARE = 0.2
_MISTAKES = {"stem": ((0.12, 0.3), (0.6, 0.85)), "nonstem": ((-0.5, -0.2), (1.2, 1.65))}
_OWN_SCENERY_HELD, _OWN_SCENERY_STANDING = 0.5, 0.85  # a standing container needs its table
_NEIGHBOUR_SHARE, _OCCLUDER_SHARE = 0.12, 0.08
_ARM_RADIUS_M = (0.05, 0.12)
_MOST_IGNORED = 0.05  # of a crop that still counts as a negative
_MIDDLE = np.full(2, (CROP_PX - 1) / 2)
_RADIUS_PX = CROP_PX / 2 / CROP_RADII


@dataclass(frozen=True)
class _Slack:
    """The spread of a crop's errors: its centre in radii, its size as a log, and its up direction in radians."""

    centre: float
    size: float
    up: float


_FROM_FINDER, _FROM_ESTIMATE = _Slack(0.14, 0.18, 0.15), _Slack(0.05, 0.07, 0.14)


def crop_example(props: Props, rng: np.random.Generator) -> dict[str, np.ndarray]:
    upright = rng.random() < _UPRIGHT_SHARE
    if rng.random() < _DECOY_SHARE:
        return _decoy(props, upright, rng)
    scene = reshaped(props.cutout(rng), rng)
    if scene.cutout.held and rng.random() < _ARM_SHARE:
        return _arm(props, scene, upright, rng)
    turn, tan_half = _aim(scene, upright, rng)
    view = View(crop_camera(tan_half), turn @ scene.from_source)
    rotation, translation = turn @ scene.cutout.rotation, turn @ scene.translation
    patch = props.container(scene.cutout, view, rng)
    if rng.random() < _NEGATIVE_SHARE:
        return _negative(props, _without_container(props, scene, patch, rng), tan_half, upright, rng)
    canvas = _with_container(props, scene, view, patch, rng)

    surface_m = np.zeros((CROP_PX, CROP_PX), np.float32)
    surface_m[patch.window.slices] = patch.marks[..., EXACT] * patch.metres * (patch.marks[..., LABEL] == OBJECT)
    surface_m *= canvas.labels == OBJECT
    half_width_m, diagonal_m = translation[2] * tan_half, np.sqrt(scene.size @ scene.size)
    return crop_inputs(*props.captured(canvas, rng), tan_half, upright) | {
        "category": np.array(CATEGORIES.index(scene.cutout.category)),
        "code": encode(rotation, scene.size, scene.cutout.symmetry_deg),
        "centre": (translation[:2] / half_width_m).astype(np.float32),
        "span": np.array(np.log(diagonal_m / 2 / half_width_m), np.float32),
        "log_diagonal": np.array(np.log(diagonal_m), np.float32),
        "distance_m": np.array(translation[2], np.float32),
        "surface_m": surface_m[::MAP_STRIDE, ::MAP_STRIDE].reshape(MAP_PX**2),
    }


def _decoy(props: Props, upright: bool, rng: np.random.Generator) -> dict[str, np.ndarray]:
    backdrop, ray, angular_radius = props.decoy(rng)
    turn = rotation_about(2, rng.normal(0, 0.5)) @ aimed(ray + rng.normal(0, 0.2 * angular_radius, 3), IMAGE_UP)
    stretch = np.exp(rng.normal(0, 0.12, (3, 1))) * [[rng.choice([-1, 1])], [1], [1]]
    tan_half = CROP_RADII * angular_radius * float(np.exp(rng.normal(0, 0.25)))
    canvas = canvas_of(backdrop, View(crop_camera(tan_half), stretch * turn), any_depth_channel(rng), OUTSIDE_RGB)
    if rng.random() < 0.7:
        props.repaint(canvas, rng)
    return _negative(props, canvas, tan_half, upright, rng)


def _arm(props: Props, scene: Reshaped, upright: bool, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A wrist, a sleeve or an elbow, which are about as round and as large as a cup."""
    layer = scene.cutout.layer
    on_arm = np.argwhere(layer.marks[..., LABEL] == HAND)[:, ::-1]
    centre = layer.camera.project(scene.cutout.translation)
    u, v = max(rng.choice(on_arm, 3), key=lambda pixel: np.hypot(*(pixel - centre))) if len(on_arm) else centre
    forward = scene.from_source @ np.linalg.solve(layer.camera.matrix, (u, v, 1))
    turn = rotation_about(2, rng.normal(0, 0.6)) @ aimed(forward, scene.up)
    tan_half = CROP_RADII * rng.uniform(*_ARM_RADIUS_M) / float(np.linalg.norm(scene.translation))
    view = View(crop_camera(tan_half), turn @ scene.from_source)
    canvas = canvas_of(props.backdrop(scene.cutout.background), view, any_depth_channel(rng), OUTSIDE_RGB)
    props.repaint(canvas, rng)
    canvas.paste(emptied(props.container(scene.cutout, view, rng)), labelled=False)
    return _negative(props, canvas, tan_half, upright, rng)


def _negative(
    props: Props, canvas: Canvas, tan_half: float, upright: bool, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Its labels other than the category only fill their places in the batch."""
    return crop_inputs(*props.captured(canvas, rng), tan_half, upright) | {
        "category": np.array(UNKNOWN if (canvas.labels == IGNORED).mean() > _MOST_IGNORED else NOT_A_CONTAINER),
        "code": np.zeros(CODE_SIZE, np.float32),
        "centre": np.zeros(2, np.float32),
        "span": np.zeros((), np.float32),
        "log_diagonal": np.zeros((), np.float32),
        "distance_m": np.ones((), np.float32),
        "surface_m": np.zeros(MAP_PX**2, np.float32),
    }


def _aim(scene: Reshaped, upright: bool, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The rotation into the crop's camera and its half-width, about as wrong as they will be in use."""
    slack = _FROM_ESTIMATE if upright else _FROM_FINDER
    looseness = 2 if rng.random() < 0.1 else 1
    centre, angular_radius = scene.translation, scene.angular_radius
    if scene.cutout.category in _MISTAKES and rng.random() < _MISTAKEN_SHARE:
        shift, size = (rng.uniform(*bounds) for bounds in _MISTAKES[scene.cutout.category])
        centre, angular_radius = centre + scene.cutout.rotation[:, 2] * scene.size[2] * shift, angular_radius * size
    forward = centre / np.sqrt(centre @ centre) + rng.normal(0, looseness * slack.centre * angular_radius, 3)
    if upright:
        turn = aimed(forward, scene.cutout.rotation[:, 2] + rng.normal(0, looseness * slack.up, 3))
    else:
        turn = rotation_about(2, camera_roll_rad(scene.cutout, looseness * slack.up, rng)) @ aimed(forward, scene.up)
    return turn, CROP_RADII * angular_radius * float(np.exp(rng.normal(0, looseness * slack.size)))


def _with_container(props: Props, scene: Reshaped, view: View, patch: Patch, rng: np.random.Generator) -> Canvas:
    cutout, distance_m = scene.cutout, float(np.linalg.norm(scene.translation))
    if rng.random() < (_OWN_SCENERY_HELD if cutout.held else _OWN_SCENERY_STANDING):
        canvas = canvas_of(props.backdrop(cutout.background), view, any_depth_channel(rng), OUTSIDE_RGB)
        if not cutout.transparent or rng.random() < 0.5:
            props.repaint(canvas, rng)
    else:
        canvas = _scenery_behind(props, scene, rng)
    if rng.random() < _NEIGHBOUR_SHARE:
        canvas.paste(_neighbour(props, distance_m * (1 + scene.angular_radius), rng), labelled=False)
    canvas.paste(patch)
    if rng.random() < _OCCLUDER_SHARE:
        nearer_m = distance_m * max(0.3, 1 - 2 * scene.angular_radius)
        lump = props.lump(_beside(0.9, rng), _RADIUS_PX * rng.uniform(0.4, 0.9), nearer_m, CROP_PX, rng)
        canvas.paste(lump, labelled=False)
    return canvas


def _without_container(props: Props, scene: Reshaped, patch: Patch, rng: np.random.Generator) -> Canvas:
    """Bare scenery, a lump, an empty hand, or a hand with a lump in it."""
    canvas = _scenery_behind(props, scene, rng)
    if rng.random() < 0.6:
        distance_m = float(np.linalg.norm(scene.translation))
        lump = props.lump(_beside(0.1, rng), _RADIUS_PX * rng.uniform(0.7, 1.2), distance_m, CROP_PX, rng)
        canvas.paste(lump, labelled=False)
    if rng.random() < 0.45:
        canvas.paste(emptied(patch), labelled=False)
    return canvas


def _scenery_behind(props: Props, scene: Reshaped, rng: np.random.Generator) -> Canvas:
    canvas = props.any_scenery(CROP_PX, float(np.exp(rng.uniform(-1.2, 0.3))), any_depth_channel(rng), rng)
    props.repaint(canvas, rng)
    wanted_m = np.linalg.norm(scene.translation) * (1 + scene.angular_radius * (0.5 + rng.exponential(3)))
    canvas.depth_m *= wanted_m / scenery_distance_m(canvas, _MIDDLE, _RADIUS_PX)
    return canvas


def _neighbour(props: Props, distance_m: float, rng: np.random.Generator) -> Patch:
    """Another container, off to one side."""
    other = reshaped(props.cutout(rng), rng)
    forward = other.translation / np.linalg.norm(other.translation)
    offset = (_beside(rng.uniform(1.0, 1.6), rng) - _MIDDLE) / _RADIUS_PX * other.angular_radius
    turn = aimed(np.array([*offset, 1]), IMAGE_UP) @ aimed(forward, other.up)
    camera = crop_camera(CROP_RADII * other.angular_radius * rng.uniform(0.9, 1.4))
    view = View(camera, turn @ other.from_source * distance_m / np.linalg.norm(other.translation))
    return props.container(other.cutout, view, rng)


def _beside(radii: float, rng: np.random.Generator) -> np.ndarray:
    """A pixel this many container radii from the crop's middle."""
    angle = rng.uniform(0, 2 * np.pi)
    return _MIDDLE + radii * _RADIUS_PX * np.array([np.cos(angle), np.sin(angle)])
