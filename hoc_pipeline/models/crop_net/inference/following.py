"""Detections in a video, from one look at each place where a container is expected."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.models.crop_net.inference.estimates import detection_of, refine_proposals
from hoc_pipeline.models.crop_net.inference.frame import InputFrame
from hoc_pipeline.models.crop_net.inference.looks import MIRROR, Look, look_at, with_one_top
from hoc_pipeline.models.crop_net.inference.networks import Network
from hoc_pipeline.models.crop_net.inference.pose_code import TYPICAL_AXIS, other_tops
from hoc_pipeline.models.crop_net.inference.proposals import Proposal, same_place
from hoc_pipeline.models.crop_net.inference.views import IMAGE_UP, aimed
from hoc_pipeline.models.detection import Detection, TrackPrior, non_maximum_suppression

_OFF_CENTRE = 0.3  # of the crop's half-width: a container that has got this far is looked at again, centred
_WORTH_ANOTHER_LOOK = 0.5  # presence
_SAME_SIZE = 1.4
_LEAST_Z_M = 0.01


def follow_tracks(
    poser: Network,
    frame: InputFrame,
    expected: Sequence[TrackPrior],
    proposals: Sequence[Proposal] | None,
    prior_diagonals_m: dict[str, float],
) -> list[Detection]:
    """`proposals` is None where the finder was not run. Those of them that are somewhere else are estimated afresh."""
    expected = [each for each in expected if _is_in_view(each, frame.camera)]
    looks = _looks_at(poser, frame, expected)
    missed = {
        index: replace(expected[index], centre=look.translation, diagonal_m=look.diagonal_m)
        for index, (look, *_) in enumerate(looks)
        if _was_aimed_badly(look)
    }
    for index, again in zip(missed, _looks_at(poser, frame, list(missed.values())), strict=True):
        looks[index] = again

    detections, places = [], []
    for each, own in zip(expected, looks, strict=True):
        look = own[0]
        place = Proposal(each.heat, normalized(look.translation), look.angular_radius, np.zeros(len(prior_diagonals_m)))
        if proposals is not None:
            place = _with_finder_heat(place, proposals, frame.settings.least_heat)
        # A look for a hidden container slides onto the one that hides it, whose own look is the better.
        is_own = min(expected, key=lambda other: _distance_m(other, look)) is each
        if is_own and (found := detection_of(place, own, frame, prior_diagonals_m)):
            detections.append(found)
            places.append(place)
    others = [proposal for proposal in proposals or () if not any(_is_known(proposal, place) for place in places)]
    return non_maximum_suppression(detections + refine_proposals(poser, frame, others, prior_diagonals_m))


def _is_known(proposal: Proposal, place: Proposal) -> bool:
    """A mark of another size is looked at afresh, so that no track stays on a part of a container, or around it."""
    smaller, larger = sorted((proposal.angular_radius, place.angular_radius))
    return same_place(proposal, place) and larger < _SAME_SIZE * smaller


def _is_in_view(expected: TrackPrior, camera: Camera) -> bool:
    if expected.centre[2] < _LEAST_Z_M:
        return False
    pixel, radius_px = camera.project(expected.centre), camera.fx * expected.diagonal_m / 2 / expected.centre[2]
    return bool(np.linalg.norm(pixel - pixel.clip(0, (camera.width, camera.height))) < radius_px)


def _looks_at(poser: Network, frame: InputFrame, expected: Sequence[TrackPrior]) -> list[list[Look]]:
    """One that stands gets a straight look and a mirrored one by turns. One in a hand cannot wait, and gets both."""
    aims = [_aims(each) for each in expected]
    looks = iter(look_at(poser, frame, [aim for own in aims for aim in own], upright=True))
    return [with_one_top(next(looks), next(looks)) if len(own) == 2 else [next(looks)] for own in aims]


def _aims(expected: TrackPrior) -> list[tuple[np.ndarray, float]]:
    """Where any of several ends could be the top, the crop has that one up which the network was trained to expect."""
    tops = other_tops(expected.solid)[:, :, 2] @ expected.rotation.T
    turn = aimed(expected.centre, tops[np.argmax(tops @ (TYPICAL_AXIS @ aimed(expected.centre, IMAGE_UP)))])
    angular_radius = expected.diagonal_m / 2 / float(np.linalg.norm(expected.centre))
    both = [(turn, angular_radius), (MIRROR @ turn, angular_radius)]
    return both if expected.held else [both[expected.observations % 2]]


def _was_aimed_badly(look: Look) -> bool:
    return bool(np.linalg.norm(look.out["centre"]) > _OFF_CENTRE) and look.presence > _WORTH_ANOTHER_LOOK


def _distance_m(expected: TrackPrior, look: Look) -> float:
    """Without depth a look's distance is a guess, so only its direction counts."""
    seen = look.translation if look.has_depth else normalized(look.translation) * np.linalg.norm(expected.centre)
    return float(np.linalg.norm(seen - expected.centre))


def _with_finder_heat(place: Proposal, proposals: Sequence[Proposal], least_heat: float) -> Proposal:
    """The heat is a running mean, so that a track outlasts a search that misses it, and a false one fades."""
    unmarked = replace(place, heat=least_heat)
    marked = next((proposal for proposal in proposals if same_place(proposal, place)), unmarked)
    return replace(place, heat=(place.heat + marked.heat) / 2, category_logits=marked.category_logits)
