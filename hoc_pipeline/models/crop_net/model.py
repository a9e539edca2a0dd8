"""`crop_net`: the two networks as one model for the training loop."""

from functools import cached_property

import numpy as np
import torch

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.crop_net.batches import DEFAULT_CROPS, RemixedBatches
from hoc_pipeline.models.crop_net.blocks import Tensors
from hoc_pipeline.models.crop_net.estimates import Shot, estimate
from hoc_pipeline.models.crop_net.finder import Finder, finder_losses
from hoc_pipeline.models.crop_net.folding import frozen_copy
from hoc_pipeline.models.crop_net.muon import Muon
from hoc_pipeline.models.crop_net.poser import Poser
from hoc_pipeline.models.crop_net.poser_losses import poser_losses
from hoc_pipeline.models.crop_net.proposals import propose
from hoc_pipeline.models.detection import Detection
from hoc_pipeline.models.devices import fast_dtype, mixed_precision
from hoc_pipeline.models.interface import Batches, Config, Frames, PoseModel
from hoc_pipeline.models.params import FROM_SCRATCH, TrainParams

_MATRIX_RATE, _OTHER_RATE, _WEIGHT_DECAY = 0.02, 0.003, 0.03
_WARM_UP_STEPS = 30
_SHORT_RUN_STEPS = 1500  # longer runs can take smaller steps, and end with less noise for it
_DECAYING_SHARE = 0.7  # of the run, at its end, over which the rates fall to zero


class CropNet(PoseModel):
    def __init__(self, config: Config, prior_diagonals_m: dict[str, float]) -> None:
        super().__init__(config, prior_diagonals_m)
        self.finder = Finder(config["backbone"])
        self.poser = Poser()

    @classmethod
    def configure(cls, params: TrainParams) -> Config:
        return {"backbone": params.pretrained != FROM_SCRATCH}

    def load_pretrained(self, params: TrainParams) -> None:
        if self.finder.backbone is not None:
            self.finder.backbone.load(params.pretrained)

    def batches(self, frames: Frames, params: TrainParams, seed: int) -> Batches:
        return RemixedBatches(frames, params.batch or DEFAULT_CROPS, seed)

    def forward(self, batch: dict[str, Tensors]) -> Tensors:
        patches, crops = batch["patches"], batch["crops"]
        found = self.finder(patches["rgb"], patches["depth_m"])
        return finder_losses(found, patches) | poser_losses(self.poser, self.poser(crops), crops)

    def optimizer(self) -> torch.optim.Optimizer:
        trained = {name: value for name, value in self.named_parameters() if value.requires_grad}
        hidden = [name for name, value in trained.items() if value.ndim > 1 and "head" not in name]
        others = [value for name, value in trained.items() if name not in hidden]
        return Muon([trained[name] for name in hidden], others, _WEIGHT_DECAY)

    def schedule(self, optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
        share = min(1, (step + 1) / _WARM_UP_STEPS, (1 - step / steps) / _DECAYING_SHARE)
        share *= min(1, _SHORT_RUN_STEPS / steps) ** 0.25
        for group, rate in zip(optimizer.param_groups, (_MATRIX_RATE, _OTHER_RATE), strict=True):
            group["lr"] = rate * share

    def train(self, mode: bool = True) -> "CropNet":
        vars(self).pop("_frozen", None)
        return super().train(mode)

    @cached_property
    def _frozen(self) -> tuple[Finder, Poser]:
        """What `detect` runs, made again after each change of mode."""
        dtype = fast_dtype(self.device)
        return frozen_copy(self.finder, dtype), frozen_copy(self.poser, dtype)

    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        depth_m = np.zeros(camera.shape, np.float32) if depth_m is None else depth_m.astype(np.float32, copy=False)
        finder, poser = self._frozen
        with torch.inference_mode(), mixed_precision(self.device):
            proposals = propose(finder, rgb, depth_m, camera)
            return estimate(poser, Shot(rgb, depth_m, camera), proposals, self.prior_diagonals_m)
