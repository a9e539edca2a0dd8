"""`predictor.tracker()`: the frames of one camera in, steady tracks out."""

import itertools
import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.detection import Detection, Detector, Follower
from hoc_pipeline.models.input_checks import InputChecker
from hoc_pipeline.models.prediction import Prediction, prediction_of
from hoc_pipeline.models.tracking.association import matches
from hoc_pipeline.models.tracking.track import CONFIRMING_HITS, Observation, Track

HIDDEN_S = 1.5  # a container that is unseen for longer gets a new number
_TENTATIVE_HIDDEN_S = 0.3  # the same, for one that is not yet confirmed
SEARCH_EVERY_S, MISSING_SEARCH_EVERY_S = 0.25, 0.1  # the second while a container is hidden, or there is none
_CROWD, _CROWDED_SEARCH_EVERY_S = 3, 0.5  # following so many leaves less time
_LOW_CONFIDENCE_SHARE = 0.1  # of `min_confidence`: so much continues a track, though it starts none
_MOST_TRACKS = 24
_LATEST_S = 1e11  # a clock that has run since 1970 is past this in milliseconds, and not in seconds


class Tracker:
    def __init__(self, detector: Detector, min_confidence: float, checker: InputChecker) -> None:
        self._detector, self._min_confidence, self._checker = detector, min_confidence, checker
        self._follower = detector if isinstance(detector, Follower) else None
        self._tracks: list[Track] = []
        self._numbers = itertools.count(1)
        self._time_s = self._searched_s = -math.inf

    @small_arrays_on_one_thread()
    def __call__(
        self, rgb: ArrayLike, depth: ArrayLike | None, intrinsics: ArrayLike, time_s: float
    ) -> list[Prediction]:
        """The containers that show in the next frame, surest first, each with its `track` and `velocity`.

        The frame is as `Predictor` takes it. `time_s` is when it was taken, in seconds on any clock. If that clock
        goes back, as when a recording starts again, all tracks end.
        """
        if not isinstance(time_s, Real) or not abs(time_s) < _LATEST_S:
            raise HocError(f"time_s: got {time_s!r}. Give the time at which the frame was taken, in seconds.")
        time_s = float(time_s)
        image, depth_m, camera = self._checker.checked(rgb, depth, intrinsics)
        if time_s < self._time_s:
            self._tracks, self._searched_s = [], -math.inf
        self._tracks = [track for track in self._tracks if self._is_alive(track, time_s)]
        observations = [
            Observation.in_frame(image, found, prediction)
            for found in self._detections(image, depth_m, camera, time_s)
            if (prediction := prediction_of(found, camera))
        ]
        confident = [seen for seen in observations if seen.prediction.confidence >= self._min_confidence]
        priors_m = self._detector.prior_diagonals_m
        self._checker.check_sizes(depth_m, camera, [seen.prediction for seen in confident], priors_m)

        matched = matches(self._tracks, observations, time_s, self._min_confidence)
        for seen, track in matched.items():
            track.update(seen, time_s)
        new = [Track(next(self._numbers), seen, time_s, priors_m) for seen in confident if seen not in matched]
        self._tracks = sorted(self._tracks + new, key=lambda track: -track.seen_s)[:_MOST_TRACKS]
        self._time_s = time_s
        predictions = (track.prediction() for track in (*matched.values(), *new))
        reported = (found for found in predictions if found.confidence >= self._min_confidence)
        return sorted(reported, key=lambda found: -found.confidence)

    def _is_alive(self, track: Track, time_s: float) -> bool:
        is_tentative = track.observations < CONFIRMING_HITS and track.seen_s < self._time_s
        return time_s - track.seen_s <= (_TENTATIVE_HIDDEN_S if is_tentative else HIDDEN_S)

    def _detections(
        self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera, time_s: float
    ) -> list[Detection]:
        def likely(detections: list[Detection]) -> list[Detection]:
            calibrated = self._detector.calibration.applied(detections)
            return [found for found in calibrated if found.score >= _LOW_CONFIDENCE_SHARE * self._min_confidence]

        if self._follower is None:
            return likely(self._detector.detect(rgb, depth_m, camera))
        expected, waited_s = [track.expected(time_s) for track in self._tracks], time_s - self._searched_s
        may_search = waited_s >= MISSING_SEARCH_EVERY_S
        all_show = bool(self._tracks) and all(track.seen_s == self._time_s for track in self._tracks)
        every_s = SEARCH_EVERY_S if len(expected) < _CROWD else _CROWDED_SEARCH_EVERY_S
        if not may_search or (all_show and waited_s < every_s):
            followed = likely(self._follower.follow(rgb, depth_m, camera, expected, search=False))
            if not may_search or len(followed) == len(expected):
                return followed
        self._searched_s = time_s
        return likely(self._follower.follow(rgb, depth_m, camera, expected, search=True))
