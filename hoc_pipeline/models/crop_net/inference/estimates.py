"""Running the crop network on proposals, and turning what it says into detections."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.models.crop_net.inference.crops import CROP_RADII, MAP_PX, MAP_STRIDE, map_rays
from hoc_pipeline.models.crop_net.inference.faces import aligned_to_faces
from hoc_pipeline.models.crop_net.inference.frame import InputFrame
from hoc_pipeline.models.crop_net.inference.looks import Look, look_again, look_at, mean_axis, traits_of
from hoc_pipeline.models.crop_net.inference.networks import Network, log_softmax, sigmoid, softmax
from hoc_pipeline.models.crop_net.inference.pose_code import AXIS, canonical_pose, decode, mirrored, symmetry_shown
from hoc_pipeline.models.crop_net.inference.proposals import Proposal, same_place
from hoc_pipeline.models.crop_net.inference.support import points_around, stood_on_plane
from hoc_pipeline.models.crop_net.inference.views import IMAGE_UP, View, aimed, footprint
from hoc_pipeline.models.detection import Detection, RegressedPose, non_maximum_suppression

_LEAST_SAMPLES = 12
_MOST_REFINEMENTS = 2
# A first look within these limits is kept: a probability, half-widths of the crop, a log size, and a lean in the crop.
_SURE, _CENTRED, _FRAMED, _UPRIGHT_DEG = 0.8, 0.2, 0.25, 25.0
_CONVERGED_DEG = 8.0  # a second look that moves the axis further than this is followed by a third
_WORTH_A_THIRD_LOOK = 0.7  # presence
# Odd containers exist, and the check of the depth's unit has to see those that come out too large.
_LEAST_SIZE_PRIOR = 0.6
_FINDER_WEIGHT = 0.5  # the weight of the finder's category, against 1 for the crops'


def refine_proposals(
    poser: Network, frame: InputFrame, proposals: Sequence[Proposal], prior_diagonals_m: dict[str, float]
) -> list[Detection]:
    """Looks at each proposal, then where that leaves doubt again: centred, upright, and also in a mirror."""
    aims = [(aimed(proposal.direction, IMAGE_UP), proposal.angular_radius) for proposal in proposals]
    kept: list[Proposal] = []
    looks: list[list[Look]] = []
    for proposal, look in zip(proposals, look_at(poser, frame, aims, upright=False), strict=True):
        moved = replace(proposal, direction=normalized(look.translation), angular_radius=look.angular_radius)
        is_new = not any(same_place(moved, other) for other in kept)
        if is_new and _objectness(proposal, look.presence) >= frame.settings.least_objectness:
            kept.append(moved)
            looks.append([look])
    # Another round of looks adds a third to the time for one container, and about two points to the scores.
    is_done = frame.settings.keeps_first_look and len(looks) == 1 and _is_enough(looks[0][0])
    doubtful = [] if is_done else list(range(len(looks)))
    for _ in range(_MOST_REFINEMENTS):
        before = {index: looks[index] for index in doubtful}
        for index, pair in zip(before, look_again(poser, frame, list(before.values())), strict=True):
            looks[index] = pair
        doubtful = [index for index in before if _axis_moved(before[index], looks[index])]
    detections = [detection_of(*found, frame, prior_diagonals_m) for found in zip(kept, looks, strict=True)]
    return non_maximum_suppression(found for found in detections if found)


def _objectness(proposal: Proposal, presence: float) -> float:
    """How sure both networks are of a container. Heat seldom nears 1 even on a clear one, hence its root."""
    return presence * proposal.heat**0.5


def _is_enough(first: Look) -> bool:
    """Whether it is sure of the category, and a look aimed by it would see much the same crop."""
    sideways, down, _ = first.code[AXIS]
    return bool(
        softmax(first.out["category"])[:-1].max() > _SURE
        and np.linalg.norm(first.out["centre"]) < _CENTRED
        and abs(first.out["span"] + np.log(CROP_RADII)) < _FRAMED
        and np.hypot(sideways, max(down, 0)) < np.sin(np.radians(_UPRIGHT_DEG))
    )


def _axis_moved(before: Sequence[Look], after: Sequence[Look]) -> bool:
    turned = mean_axis(before) @ mean_axis(after) < np.cos(np.radians(_CONVERGED_DEG))
    return bool(turned) and min(look.presence for look in after) > _WORTH_A_THIRD_LOOK


def detection_of(
    proposal: Proposal, looks: Sequence[Look], frame: InputFrame, prior_diagonals_m: dict[str, float]
) -> Detection | None:
    """NOCS is the predicted surface seen from the predicted pose, so it is rigid even where the sensor read nothing."""
    first = looks[0]
    presence = float(np.mean([look.presence for look in looks]))
    on_container = sigmoid(first.out["mask"])
    samples = np.flatnonzero(on_container > 0.5)
    if _objectness(proposal, presence) < frame.settings.least_objectness or len(samples) < _LEAST_SAMPLES:
        return None
    votes = np.mean([log_softmax(look.out["category"][:-1]) for look in looks], axis=0)
    probabilities = softmax(votes + _FINDER_WEIGHT * log_softmax(proposal.category_logits))
    category, traits = list(prior_diagonals_m)[int(np.argmax(probabilities))], traits_of(looks)
    has_faces = traits.has_faces or category == "box"
    code = _mean_code(looks)
    rotation, extents = decode(code, has_faces)
    rotation = first.view.from_source.T @ rotation
    rotation[:, 1] *= np.sign(np.linalg.det(rotation))  # seen in a mirror, with the top and the handle where they are
    symmetry_deg = symmetry_shown(code, extents, has_faces)
    translation = np.mean([look.translation for look in looks], axis=0)
    diagonal_m = float(np.mean([look.diagonal_m for look in looks]))

    rays = map_rays(first.tan_half)[samples]
    if has_faces:
        measured_m = first.depth_m[::MAP_STRIDE, ::MAP_STRIDE].ravel()[samples]
        measured = (rays * measured_m[:, None])[measured_m > 0] @ first.view.from_source
        rotation = aligned_to_faces(rotation, translation, extents * diagonal_m, measured)
    distances_m = first.out["distance_m"] * np.exp(np.clip(first.out["relief"][samples], -2, 2) * first.tan_half)
    points = rays * distances_m[:, None] @ first.view.from_source
    window, mask = _frame_mask(on_container, first.view, frame.camera)
    if not mask.any() or points[:, 2].min() <= 0:
        return None
    if frame.settings.stands_on_planes and first.has_depth and not traits.held:
        around = points_around(translation, diagonal_m, window, mask, frame.depth_m, frame.camera)
        rotation, farther = stood_on_plane(rotation, translation, extents * diagonal_m, has_faces, around)
        translation, diagonal_m, points = translation * farther, diagonal_m * farther, points * farther
    rotation, extents = canonical_pose(rotation, extents, traits.solid)
    quality = float(np.mean([sigmoid(look.out["quality"]) for look in looks]))
    score = _objectness(proposal, presence) * float(probabilities.max()) * quality**0.5
    if frame.settings.score_priors:
        size_prior = _size_prior(diagonal_m / prior_diagonals_m[category]) if first.has_depth else 1
        score *= size_prior * _share_in_frame(translation, diagonal_m, frame.camera) ** 0.5
    return Detection(
        category=category,
        score=score,
        window=window,
        mask=mask,
        pixels=frame.camera.project(points),
        nocs=(points - translation) @ rotation / diagonal_m + 0.5,
        depth_m=points[:, 2] * first.has_depth,
        weights=on_container[samples],
        extents=extents,
        prior_diagonal_m=prior_diagonals_m[category],
        held=traits.held,
        hand=None if traits.held is None else _frame_mask(sigmoid(first.out["hand"]), first.view, frame.camera),
        symmetry_deg=symmetry_deg,
        solid=traits.solid,
        heat=proposal.heat,
        regressed=RegressedPose(rotation, translation, diagonal_m),
    )


def _size_prior(over_mean: float) -> float:
    """Log-normal in the size over its category's mean. Machines and furniture can look like containers."""
    return max(float(np.exp(-(np.log(over_mean) ** 2))), _LEAST_SIZE_PRIOR)


def _share_in_frame(centre: np.ndarray, diagonal_m: float, camera: Camera) -> float:
    """Of the square around the bounding sphere. Of what the frame's edge cuts off, the network imagines the rest."""
    pixel, radius_px = camera.project(centre), camera.fx * diagonal_m / 2 / abs(centre[2])
    low, high = np.clip([pixel - radius_px, pixel + radius_px], 0, (camera.width, camera.height))
    return float(np.prod((high - low) / (2 * radius_px)))


def _mean_code(looks: Sequence[Look]) -> np.ndarray:
    """Of one look, or of a look and its mirror image. Codes can be averaged where rotations cannot."""
    first, *mirrors = looks
    return np.mean([first.code, *(mirrored(mirror.code) for mirror in mirrors)], axis=0)


def _frame_mask(probabilities: np.ndarray, view: View, camera: Camera) -> tuple[Window, np.ndarray]:
    """A (MAP_PX ** 2,) map as a mask over the smallest window of the frame that holds it."""
    from_map = view.homography(camera) @ np.diag([MAP_STRIDE, MAP_STRIDE, 1])
    image = probabilities.reshape(MAP_PX, MAP_PX).astype(np.float32)
    x, y, width, height = cv2.boundingRect((image > 0.5).view(np.uint8))
    from_likely = from_map @ np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
    left, top, right, bottom = footprint(from_likely, (height, width), camera.shape)
    if not width or left >= right or top >= bottom:
        return Window(0, 0, 0, 0), np.zeros((0, 0), bool)
    into_window = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ from_map
    mask = cv2.warpPerspective(image, into_window, (right - left, bottom - top)) > 0.5
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Window(left + x, top + y, left + x + width, top + y + height), mask[y : y + height, x : x + width]
