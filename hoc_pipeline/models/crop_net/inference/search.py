"""`crop_net` as a `Detector` and a `Follower`, whatever runs its networks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.crop_net.inference.estimates import estimate
from hoc_pipeline.models.crop_net.inference.following import followed
from hoc_pipeline.models.crop_net.inference.looks import Shot
from hoc_pipeline.models.crop_net.inference.networks import Network
from hoc_pipeline.models.crop_net.inference.proposals import propose
from hoc_pipeline.models.detection import Detection, Expected


@dataclass(frozen=True)
class Search:
    finder: Network
    poser: Network
    prior_diagonals_m: dict[str, float]  # in the order of the networks' categories
    snaps: bool  # not for weights of format 1, whose poses must stay as they were
    calibration: Calibration = field(default_factory=Calibration)

    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        shot = replace(Shot.of(rgb, depth_m, camera), snaps=self.snaps)
        return estimate(self.poser, shot, propose(self.finder, rgb, shot.depth_m, camera), self.prior_diagonals_m)

    def follow(
        self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera, expected: Sequence[Expected], search: bool
    ) -> list[Detection]:
        shot = replace(Shot.of(rgb, depth_m, camera), snaps=self.snaps)
        proposals = propose(self.finder, rgb, shot.depth_m, camera) if search else None
        return followed(self.poser, shot, expected, proposals, self.prior_diagonals_m)
