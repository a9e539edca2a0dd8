"""`crop_net` as a `Detector` and a `Follower`, whatever runs its networks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.crop_net.inference.estimates import refine_proposals
from hoc_pipeline.models.crop_net.inference.following import follow_tracks
from hoc_pipeline.models.crop_net.inference.frame import InputFrame
from hoc_pipeline.models.crop_net.inference.networks import Network
from hoc_pipeline.models.crop_net.inference.proposals import propose
from hoc_pipeline.models.crop_net.inference.settings import SearchSettings
from hoc_pipeline.models.detection import Detection, TrackPrior


@dataclass(frozen=True)
class Search:
    finder: Network
    poser: Network
    prior_diagonals_m: dict[str, float]  # in the order of the networks' categories
    settings: SearchSettings
    calibration: Calibration = field(default_factory=Calibration)

    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        frame = InputFrame.of(rgb, depth_m, camera, self.settings)
        return refine_proposals(self.poser, frame, propose(self.finder, frame), self.prior_diagonals_m)

    def follow(
        self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera, expected: Sequence[TrackPrior], search: bool
    ) -> list[Detection]:
        frame = InputFrame.of(rgb, depth_m, camera, self.settings)
        proposals = propose(self.finder, frame) if search else None
        return follow_tracks(self.poser, frame, expected, proposals, self.prior_diagonals_m)
