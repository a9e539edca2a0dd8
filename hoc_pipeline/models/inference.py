"""From a user's frame to poses, with any detector. Like the detectors' own inference, it needs no PyTorch."""

from dataclasses import dataclass
from functools import cached_property

from numpy.typing import ArrayLike

from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.detection import Detector
from hoc_pipeline.models.input_checks import InputChecker
from hoc_pipeline.models.prediction import Prediction, prediction_of
from hoc_pipeline.models.tracking.tracker import Tracker


@dataclass(frozen=True)
class Predictor:
    detector: Detector
    min_confidence: float | None = None  # None takes the weights' own default
    depth_is_registered: bool = False  # the caller vouches for it, so it is not checked

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(self.detector.prior_diagonals_m)

    @property
    def cut(self) -> float:
        """The least confidence that is reported."""
        return self.detector.calibration.min_confidence if self.min_confidence is None else self.min_confidence

    @small_arrays_on_one_thread()
    def __call__(self, rgb: ArrayLike, depth: ArrayLike | None, intrinsics: ArrayLike) -> list[Prediction]:
        """The containers in one undistorted frame, surest first.

        `rgb` is (H, W, 3) uint8. `depth` is floats in metres, registered to it at any resolution, with 0 or NaN for
        none; or None. `intrinsics` is the colour image's 3x3 camera matrix.
        """
        image, depth_m, camera = self._checker.checked(rgb, depth, intrinsics)
        detections = self.detector.calibration.applied(self.detector.detect(image, depth_m, camera))
        sure = (found for found in detections if found.score >= self.cut)
        predictions = [prediction for found in sure if (prediction := prediction_of(found, camera))]
        self._checker.check_sizes(depth_m, camera, predictions, self.detector.prior_diagonals_m)
        return predictions

    def tracker(self) -> Tracker:
        """A new tracker, for the frames of one camera in their order."""
        return Tracker(self.detector, self.cut, self._checker)

    @cached_property
    def _checker(self) -> InputChecker:
        return InputChecker(self.depth_is_registered)
