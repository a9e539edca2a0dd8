"""`crop_net` as a `Detector`, whatever runs its networks."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.crop_net.inference.estimates import estimate
from hoc_pipeline.models.crop_net.inference.looks import Shot
from hoc_pipeline.models.crop_net.inference.networks import Network
from hoc_pipeline.models.crop_net.inference.proposals import propose
from hoc_pipeline.models.detection import Detection


@dataclass(frozen=True)
class Search:
    finder: Network
    poser: Network
    prior_diagonals_m: dict[str, float]  # in the order of the networks' categories

    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        depth_m = np.zeros(camera.shape, np.float32) if depth_m is None else depth_m.astype(np.float32, copy=False)
        proposals = propose(self.finder, rgb, depth_m, camera)
        return estimate(self.poser, Shot(rgb, depth_m, camera), proposals, self.prior_diagonals_m)
