"""Running the crop network on proposals, and turning what it says into detections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit, log_softmax, softmax

from hoc_pipeline.core.vocabulary import CATEGORIES
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.models.crop_net.blocks import stacked
from hoc_pipeline.models.crop_net.crops import CROP_RADII, MAP_PX, MAP_STRIDE, OUTSIDE_RGB, crop_camera, crop_inputs
from hoc_pipeline.models.crop_net.faces import flattened
from hoc_pipeline.models.crop_net.pose_code import AXIS, decode, mirrored
from hoc_pipeline.models.crop_net.poser import Poser
from hoc_pipeline.models.crop_net.proposals import Proposal, same_place
from hoc_pipeline.models.crop_net.views import IMAGE_UP, View, aimed, depth_gain, footprint, warp_color, warp_nearest
from hoc_pipeline.models.detection import Detection, distinct
from hoc_pipeline.models.devices import to_device

_LEAST_BELIEF = 0.25  # low, as scoring ranks detections and a user has their own threshold
_MIRROR = np.diag([-1.0, 1.0, 1.0])
_MAX_TAN_HALF = 1.0
_LEAST_SAMPLES = 12
_SETTLED_DEG = 8.0  # a second look that moves the axis further than this is followed by a third
_WORTH_A_THIRD_LOOK = 0.7  # presence
_FINDER_SAY = 0.5  # the weight of the finder's category, against 1 for the crops'


@dataclass(frozen=True, eq=False)
class Look:
    """What the network made of one crop."""

    view: View
    tan_half: float
    depth_m: np.ndarray  # (CROP_PX, CROP_PX) as measured, in the crop's camera
    has_depth: bool
    out: dict[str, np.ndarray]

    @property
    def presence(self) -> float:
        return float(1 - softmax(self.out["category"])[-1])

    @property
    def translation(self) -> np.ndarray:
        """(3,) in the frame's camera."""
        return self.view.from_source.T @ np.append(self.out["centre"] * self.tan_half, 1) * self.out["distance_m"]

    @property
    def diagonal_m(self) -> float:
        return float(2 * np.exp(np.clip(self.out["span"], -2, 2)) * self.tan_half * self.out["distance_m"])

    @property
    def angular_radius(self) -> float:
        return self.diagonal_m / 2 / float(np.linalg.norm(self.translation))

    @property
    def axis(self) -> np.ndarray:
        """(3,) the container's z in the frame's camera."""
        return self.view.from_source.T @ self.out["fitted_axis"]


@dataclass(frozen=True, eq=False)
class Shot:
    """The frame being searched."""

    rgb: np.ndarray
    depth_m: np.ndarray  # all zeros for none
    camera: Camera


def estimate(
    poser: Poser, shot: Shot, proposals: Sequence[Proposal], prior_diagonals_m: dict[str, float]
) -> list[Detection]:
    """Looks at each proposal, then again at those that hold a container: centred, upright, and also in a mirror."""
    aims = [(aimed(proposal.direction, IMAGE_UP), proposal.angular_radius) for proposal in proposals]
    kept: list[Proposal] = []
    firsts: list[list[Look]] = []
    for proposal, look in zip(proposals, _look(poser, shot, aims, upright=False), strict=True):
        moved = replace(proposal, direction=normalized(look.translation), angular_radius=look.angular_radius)
        if _belief(proposal, look.presence) >= _LEAST_BELIEF and not any(same_place(moved, other) for other in kept):
            kept.append(moved)
            firsts.append([look])
    pairs = _look_again(poser, shot, firsts)
    unsettled = [index for index, pair in enumerate(pairs) if _is_unsettled(firsts[index], pair)]
    for index, pair in zip(unsettled, _look_again(poser, shot, [pairs[index] for index in unsettled]), strict=True):
        pairs[index] = pair
    detections = [_detection(*found, shot, prior_diagonals_m) for found in zip(kept, pairs, strict=True)]
    return distinct(found for found in detections if found)


def _belief(proposal: Proposal, presence: float) -> float:
    """How sure both networks are of a container. Heat seldom nears 1 even on a clear one, hence its root."""
    return presence * proposal.heat**0.5


def _look_again(poser: Poser, shot: Shot, earlier: Sequence[Sequence[Look]]) -> list[list[Look]]:
    """For each container's earlier looks, a new one aimed by them, and its mirror image."""
    aims = []
    for looks in earlier:
        turn = aimed(np.mean([look.translation for look in looks], axis=0), _mean_axis(looks))
        angular_radius = float(np.mean([look.angular_radius for look in looks]))
        aims += [(turn, angular_radius), (_MIRROR @ turn, angular_radius)]
    again = _look(poser, shot, aims, upright=True)
    return [again[index : index + 2] for index in range(0, len(again), 2)]


def _is_unsettled(before: Sequence[Look], after: Sequence[Look]) -> bool:
    turned = _mean_axis(before) @ _mean_axis(after) < np.cos(np.radians(_SETTLED_DEG))
    return bool(turned) and min(look.presence for look in after) > _WORTH_A_THIRD_LOOK


def _mean_axis(looks: Sequence[Look]) -> np.ndarray:
    return normalized(np.sum([look.axis for look in looks], axis=0))


def _look(poser: Poser, shot: Shot, aims: Sequence[tuple[np.ndarray, float]], upright: bool) -> list[Look]:
    """One look for each (turn into the crop's camera, angular radius)."""
    if not aims:
        return []
    views, crops = [], []
    for turn, angular_radius in aims:
        tan_half = min(CROP_RADII * angular_radius, _MAX_TAN_HALF)
        view = View(crop_camera(tan_half), turn)
        homography, shape = view.homography(shot.camera), view.camera.shape
        depth_m = warp_nearest(shot.depth_m, homography, shape, mirrored=False) * depth_gain(homography, shape)
        crops.append(crop_inputs(warp_color(shot.rgb, homography, shape, OUTSIDE_RGB), depth_m, tan_half, upright))
        views.append(view)
    outputs = poser(to_device(stacked(crops), poser.pixels.device))
    arrays = {name: values.cpu().numpy().astype(float) for name, values in outputs.items()}
    by_crop = [{name: arrays[name][index] for name in arrays} for index in range(len(crops))]
    return [
        Look(view, float(crop["tan_half"]), crop["depth_m"], bool(crop["reference_m"]), out)
        for view, crop, out in zip(views, crops, by_crop, strict=True)
    ]


def _detection(
    proposal: Proposal, looks: Sequence[Look], shot: Shot, prior_diagonals_m: dict[str, float]
) -> Detection | None:
    """NOCS is the predicted surface seen from the predicted pose, so it is rigid even where the sensor read nothing."""
    first = looks[0]
    presence = float(np.mean([look.presence for look in looks]))
    on_container = expit(first.out["mask"])
    samples = np.flatnonzero(on_container > 0.5)
    if _belief(proposal, presence) < _LEAST_BELIEF or len(samples) < _LEAST_SAMPLES:
        return None
    votes = np.mean([log_softmax(look.out["category"][:-1]) for look in looks], axis=0)
    chances = softmax(votes + _FINDER_SAY * log_softmax(proposal.category_logits))
    category = CATEGORIES[int(np.argmax(chances))]
    rotation, extents = _mean_pose(looks, category == "box")
    translation = np.mean([look.translation for look in looks], axis=0)
    diagonal_m = float(np.mean([look.diagonal_m for look in looks]))

    rays = first.view.camera.rays()[::MAP_STRIDE, ::MAP_STRIDE].reshape(-1, 3)[samples]
    if category == "box":
        measured_m = first.depth_m[::MAP_STRIDE, ::MAP_STRIDE].ravel()[samples]
        measured = (rays * measured_m[:, None])[measured_m > 0] @ first.view.from_source
        rotation = flattened(rotation, translation, extents * diagonal_m, measured)
    distances_m = first.out["distance_m"] * np.exp(np.clip(first.out["relief"][samples], -2, 2) * first.tan_half)
    points = rays * distances_m[:, None] @ first.view.from_source
    window, mask = _frame_mask(on_container.reshape(MAP_PX, MAP_PX), first.view, shot.camera)
    if not mask.any() or points[:, 2].min() <= 0:
        return None
    quality = float(np.mean([expit(look.out["quality"]) for look in looks]))
    return Detection(
        category=category,
        score=_belief(proposal, presence) * float(chances.max()) * quality**0.5,
        window=window,
        mask=mask,
        pixels=shot.camera.project(points),
        nocs=(points - translation) @ rotation / diagonal_m + 0.5,
        depth_m=points[:, 2] * first.has_depth,
        weights=on_container[samples],
        extents=extents,
        prior_diagonal_m=prior_diagonals_m[category],
    )


def _mean_pose(looks: Sequence[Look], is_box: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rotation and extents of a look and its mirror image. Codes can be averaged where rotations cannot."""
    straight, mirror = (look.out["code"].copy() for look in looks)
    straight[AXIS], mirror[AXIS] = (look.out["fitted_axis"] for look in looks)
    rotation, extents = decode((straight + mirrored(mirror)) / 2, is_box)
    return looks[0].view.from_source.T @ rotation, extents


def _frame_mask(probabilities: np.ndarray, view: View, camera: Camera) -> tuple[Window, np.ndarray]:
    """A (MAP_PX, MAP_PX) map as a mask over the smallest window of the frame that holds it."""
    from_map = view.homography(camera) @ np.diag([MAP_STRIDE, MAP_STRIDE, 1])
    left, top, right, bottom = footprint(from_map, (MAP_PX, MAP_PX), camera.shape)
    if left >= right or top >= bottom:
        return Window(0, 0, 0, 0), np.zeros((0, 0), bool)
    into_window = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ from_map
    mask = cv2.warpPerspective(probabilities.astype(np.float32), into_window, (right - left, bottom - top)) > 0.5
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Window(left + x, top + y, left + x + width, top + y + height), mask[y : y + height, x : x + width]
