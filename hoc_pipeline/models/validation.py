"""Running a detector on validation frames: the score by which training chooses its weights, and what was right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.geometry.boxes import Boxes, solid_rotation_error_deg
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.detection import Detection, Detector
from hoc_pipeline.models.devices import map_on_threads
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.models.prediction import Prediction, prediction_of

MAX_CONTAINERS = 256
_MAX_OCCLUSION = 0.9  # of a companion that must be found, as in scoring
_FOUND_M = 0.05  # as in scoring
# The table's own bounds, and a loose one that tells apart models too weak for them.
_BOUNDS_DEG_M = ((5, 0.02), (5, 0.05), (10, 0.05), (15, 0.1), (45, 0.2))


@dataclass(frozen=True)
class Verdict:
    """What one detection turned out to be. One of the wrong category on a container is neither right nor false."""

    score: float  # raw
    has_depth: bool
    is_right: bool
    is_false: bool
    heat: float = 1.0


@dataclass(frozen=True)
class ValidatedFrame:
    pose_scores: list[float]  # for each container, the share of the bounds that its pose met
    verdicts: list[Verdict]


@small_arrays_on_one_thread()
def validate(
    detector: Detector,
    frames: Frames,
    containers: int = MAX_CONTAINERS,
    with_depth: bool = True,
    done: Sequence[ValidatedFrame] = (),
) -> list[ValidatedFrame]:
    """Frames in a fixed order until they hold so many containers, going on from those that are `done`."""

    def wanted() -> Iterator[Frame]:
        held = sum(len(frame.pose_scores) for frame in done)
        for index in derive_rng("validation").permutation(len(frames))[len(done) :]:
            if held >= containers:
                return
            yield (frame := frames[int(index)])
            held += len(_required(frame))

    return [*done, *map_on_threads(partial(_validated, detector, with_depth=with_depth), wanted())]


def validation_score(validated: Sequence[ValidatedFrame]) -> float:
    """The percentage of containers posed within each bound from depth, averaged over the bounds."""
    return 100 * float(np.mean([score for frame in validated for score in frame.pose_scores]))


def _required(frame: Frame) -> list[FrameContainer]:
    main, *companions = frame.containers
    return [main, *(one for one in companions if one.visible_px and one.occlusion <= _MAX_OCCLUSION)]


def _validated(detector: Detector, frame: Frame, with_depth: bool) -> ValidatedFrame:
    required = _required(frame)
    excused = (one.mask for one in frame.containers if one not in required)
    ignored = np.any([frame.photo_ignore_mask, *excused], axis=0)
    posed = [
        (found, prediction)
        for found in detector.detect(frame.rgb, frame.sensor_depth if with_depth else None, frame.camera)
        if 2 * ignored[found.window.slices][found.mask].sum() <= found.mask.sum()
        and (prediction := prediction_of(found, frame.camera))
    ]
    return ValidatedFrame(_pose_scores([prediction for _, prediction in posed], required), _verdicts(posed, required))


def _pose_scores(predictions: Sequence[Prediction], containers: Sequence[FrameContainer]) -> list[float]:
    """Only as many predictions count as there are containers, the surest, so a false one costs a true one its place."""
    scores = [0.0] * len(containers)
    for found in predictions[: len(containers)]:
        if found.solver == "umeyama":
            met = [_bounds_met(found, one) * (found.category == one.category) for one in containers]
            best = int(np.argmax(met))
            scores[best] = max(scores[best], met[best])
    return scores


def _bounds_met(found: Prediction, container: FrameContainer) -> float:
    (turn_deg,) = solid_rotation_error_deg(
        Boxes(found.pose[None, :3, :3], found.pose[None, :3, 3], found.size[None]),
        Boxes(container.rotation[None], container.translation[None], container.size[None]),
        np.array([container.symmetry_deg]),
        np.array([container.solid]),
    )
    shift_m = np.linalg.norm(found.pose[:3, 3] - container.translation)
    return float(np.mean([turn_deg <= most_deg and shift_m <= most_m for most_deg, most_m in _BOUNDS_DEG_M]))


def _verdicts(posed: Sequence[tuple[Detection, Prediction]], containers: Sequence[FrameContainer]) -> list[Verdict]:
    """Surest first, each takes the nearest container of its category that is still free and near enough."""
    free, verdicts = list(containers), []
    for detection, found in posed:
        near = sorted((one for one in free if _miss_m(found, one) < _FOUND_M), key=lambda one: _miss_m(found, one))
        taken = next((one for one in near if one.category == found.category), None)
        free = [one for one in free if one is not taken]
        verdicts.append(Verdict(detection.score, detection.has_depth, taken is not None, not near, detection.heat))
    return verdicts


def _miss_m(found: Prediction, container: FrameContainer) -> float:
    """Without depth, the distance is only that of an average container, so the line of sight alone is judged."""
    centre = found.pose[:3, 3]
    if found.solver != "umeyama":
        centre = normalized(centre) * np.linalg.norm(container.translation)
    return float(np.linalg.norm(centre - container.translation))
