"""`crop_net`: the two networks as one model for the training loop."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.crop_net.backbone import LEVELS, Backbone
from hoc_pipeline.models.crop_net.blocks import Tensors, as_tensors
from hoc_pipeline.models.crop_net.examples.batches import DEFAULT_CROPS, RemixedBatches
from hoc_pipeline.models.crop_net.examples.piece_cache import PieceCache
from hoc_pipeline.models.crop_net.examples.real_examples import RealExamples
from hoc_pipeline.models.crop_net.examples.real_scenes import stored_scenes
from hoc_pipeline.models.crop_net.finder import FIXED_OUTPUTS, Finder, finder_losses, patch_color
from hoc_pipeline.models.crop_net.folding import frozen_copy
from hoc_pipeline.models.crop_net.inference.networks import Arrays, in_batches
from hoc_pipeline.models.crop_net.inference.search import Search
from hoc_pipeline.models.crop_net.inference.settings import settings_for
from hoc_pipeline.models.crop_net.muon import Muon
from hoc_pipeline.models.crop_net.poser import Poser, crop_color, enlarged
from hoc_pipeline.models.crop_net.poser_losses import poser_losses
from hoc_pipeline.models.detection import Detection, Detector, TrackPrior
from hoc_pipeline.models.devices import mixed_precision, to_device
from hoc_pipeline.models.interface import Batches, Config, Frames, PoseModel
from hoc_pipeline.models.params import FROM_SCRATCH, TrainParams
from hoc_pipeline.models.real_frames import RealFrames

_MATRIX_RATE, _OTHER_RATE, _WEIGHT_DECAY = 0.02, 0.003, 0.03
_BACKBONE_RATE = 0.00009  # low, so that it keeps what it knows of real photos
_WARM_UP_STEPS = 30
_SHORT_RUN_STEPS = 1500  # longer runs can take smaller steps, and end with less noise for it
_DECAYING_SHARE = 0.7  # of the run, at its end, over which the rates fall to zero


class CropNet(PoseModel):
    SHAPE_KEYS = ("backbone", "crop_backbone")

    def __init__(self, config: Config, prior_diagonals_m: dict[str, float]) -> None:
        super().__init__(config, prior_diagonals_m)
        backbone = Backbone().requires_grad_(config.get("tunes_backbone", False)) if config["backbone"] else None
        self.finder = Finder(len(self.categories), backbone)
        shared = backbone if config["crop_backbone"] else None
        self.poser = Poser(len(self.categories), shared, config["traits"], with_front=config["crop_backbone"])

    @classmethod
    def configure(cls, params: TrainParams) -> Config:
        shape = {"backbone": params.pretrained != FROM_SCRATCH, "crop_backbone": True}
        return shape | {"traits": True, "tunes_backbone": params.tune_backbone}

    def category_rows(self) -> dict[str, tuple[int, int]]:
        return {"finder.head": (FIXED_OUTPUTS, 1), "poser.whole_head": (0, 1)}

    def load_pretrained(self, params: TrainParams) -> None:
        if self.finder.backbone is not None:
            self.finder.backbone.load(params.pretrained)

    def batches(
        self,
        frames: Frames,
        params: TrainParams,
        seed: int,
        scratch: Path,
        real: RealFrames | None = None,
        start: Detector | None = None,
    ) -> Batches:
        cached = PieceCache.create(frames, scratch / "pieces")
        examples = RealExamples(stored_scenes(real, self.prior_diagonals_m, start, scratch / "real")) if real else None
        batches = RemixedBatches(cached, params.batch or DEFAULT_CROPS, seed, examples, params.real_share)
        return partial(_with_features, batches, self._batch_backbone) if self._batch_backbone else batches

    @property
    def batch_share(self) -> float:
        return 0.5 if self._batch_backbone else super().batch_share

    @property
    def _batch_backbone(self) -> Backbone | None:
        """On a CPU, a frozen one runs with the batch, which gives a worker about as much to do as the step."""
        is_frozen = not self.config.get("tunes_backbone")
        return self.poser.backbone if is_frozen and self.device.type == "cpu" else None

    def forward(self, batch: dict[str, Tensors]) -> Tensors:
        patches, crops = batch["patches"], batch["crops"]
        return finder_losses(self.finder(patches), patches) | poser_losses(self.poser, self.poser(crops), crops)

    def optimizer(self) -> torch.optim.Optimizer:
        trained = {name: value for name, value in self.named_parameters() if value.requires_grad}
        backbone = [trained.pop(name) for name in list(trained) if ".backbone." in name]
        hidden = [trained.pop(name) for name in list(trained) if trained[name].ndim > 1 and "head" not in name]
        return Muon(hidden, [list(trained.values()), *([backbone] if backbone else [])], _WEIGHT_DECAY)

    def schedule(self, optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
        share = min(1, (step + 1) / _WARM_UP_STEPS, (1 - step / steps) / _DECAYING_SHARE)
        share *= min(1, _SHORT_RUN_STEPS / steps) ** 0.25 * self.config.get("rate_share", 1)
        for group, rate in zip(optimizer.param_groups, (_MATRIX_RATE, _OTHER_RATE, _BACKBONE_RATE), strict=False):
            group["lr"] = rate * share

    def train(self, mode: bool = True) -> "CropNet":
        vars(self).pop("_search", None)
        return super().train(mode)

    @cached_property
    def _search(self) -> Search:
        """What `detect` runs, made again after each change of mode."""
        runs = (partial(_run, frozen_copy(net), self.device) for net in (self.finder, self.poser))
        finder, poser = (partial(in_batches, run) for run in runs)
        return Search(finder, poser, self.prior_diagonals_m, settings_for(self.config))

    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        return self._search.detect(rgb, depth_m, camera)

    def follow(
        self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera, expected: Sequence[TrackPrior], search: bool
    ) -> list[Detection]:
        return self._search.follow(rgb, depth_m, camera, expected, search)


def _with_features(batches: RemixedBatches, backbone: Backbone, rng: np.random.Generator) -> dict[str, Tensors]:
    batch = batches(rng)
    patches, crops = batch["patches"], batch["crops"]
    with mixed_precision(torch.device("cpu")):
        patches |= dict(zip(LEVELS, backbone(patch_color(patches["rgb"])), strict=True))
        crops |= dict(zip(LEVELS, backbone(enlarged(crop_color(crops["rgb"]))), strict=True))
    return batch


@torch.inference_mode()
def _run(net: torch.nn.Module, device: torch.device, inputs: Arrays) -> Arrays:
    """Always in float32, so that every machine and the exported graphs give the same poses."""
    return {name: values.cpu().numpy() for name, values in net(to_device(as_tensors(inputs), device)).items()}
