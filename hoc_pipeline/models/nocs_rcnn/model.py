"""The paper's model behind the interface that training and prediction share."""

import bisect
from pathlib import Path

import cv2
import numpy as np
import torch

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.models.detection import Detection, Detector
from hoc_pipeline.models.devices import mixed_precision
from hoc_pipeline.models.interface import Batch, Batches, Config, Frames, PoseModel
from hoc_pipeline.models.nocs_rcnn.coco import read_coco
from hoc_pipeline.models.nocs_rcnn.examples import (
    COCO_WEIGHT,
    OPEN_IMAGES_WEIGHT,
    MixedBatches,
    classes_of,
    network_image,
)
from hoc_pipeline.models.nocs_rcnn.grip_head import around
from hoc_pipeline.models.nocs_rcnn.network import Found, NocsMaskRcnn
from hoc_pipeline.models.nocs_rcnn.nocs_head import BINS, cell_centres
from hoc_pipeline.models.nocs_rcnn.open_images import read_open_images
from hoc_pipeline.models.params import FROM_HUB, FROM_SCRATCH, TrainParams
from hoc_pipeline.models.pretrained import load_backbone
from hoc_pipeline.models.real_frames import RealFrames
from hoc_pipeline.models.tensor_files import read_tensors

# The paper's 130k, 40k and 130k steps, as shares of any number of steps.
_STAGE_ENDS = (130 / 300, 170 / 300)
# What each stage leaves as it is. ResNet's "stage 4" is torchvision's layer3.
_FROZEN_BY_STAGE = (("conv1", "bn1", "layer"), ("conv1", "bn1", "layer1", "layer2"), ())
_MOMENTUM, _WEIGHT_DECAY = 0.9, 1e-4
_BODY = "backbone.body."


class NocsRcnn(PoseModel):
    """It sees colour alone. Depth is only passed on to the solver, as measured."""

    SHAPE_KEYS = ("backbone", "channels", "long_side")

    def __init__(self, config: Config, prior_diagonals_m: dict[str, float]) -> None:
        super().__init__(config, prior_diagonals_m)
        self.network = NocsMaskRcnn(
            config["backbone"], config["channels"], config["long_side"], len(self.categories), config["traits"]
        )

    @classmethod
    def configure(cls, params: TrainParams) -> Config:
        return {
            "backbone": params.rcnn_backbone,
            "channels": params.rcnn_channels,
            "long_side": params.rcnn_long_side,
            "learning_rate": params.rcnn_learning_rate,
            "traits": True,
        }

    def category_rows(self) -> dict[str, tuple[int, int]]:
        rows = {
            "network.roi_heads.box_predictor.cls_score": (1, 1),
            "network.roi_heads.box_predictor.bbox_pred": (4, 4),
            "network.roi_heads.mask_predictor.mask_fcn_logits": (1, 1),
        }
        return rows | {f"network.nocs_heads.axes.{axis}.1.mask_fcn_logits": (0, BINS) for axis in range(3)}

    def load_pretrained(self, params: TrainParams) -> None:
        """An ImageNet ResNet, or a file with a whole torchvision Mask R-CNN, as the paper starts from one."""
        if params.pretrained not in (FROM_HUB, FROM_SCRATCH):
            path = Path(params.pretrained).expanduser()
            tensors, _ = read_tensors(path)
            if any(name.startswith(_BODY) for name in tensors):
                self._load_mask_rcnn(path, tensors)
                return
        load_backbone(self.network.backbone.body, params.backbone, params.pretrained)

    def batches(
        self,
        frames: Frames,
        params: TrainParams,
        seed: int,
        scratch: Path,
        real: RealFrames | None = None,
        start: Detector | None = None,
    ) -> Batches:
        if real:
            raise HocError("Only crop_net trains on real sets: nocs_rcnn needs masks and NOCS maps.")
        problems, outside = Problems(), []
        for folder, read, weight in (
            (params.coco, read_coco, COCO_WEIGHT),
            (params.open_images, read_open_images, OPEN_IMAGES_WEIGHT),
        ):
            if folder:
                with problems.collect():
                    outside.append((weight, read(Path(folder).expanduser(), seed, self.categories)))
        problems.raise_if_any()
        return MixedBatches(frames, outside, params.batch or 1, self.config["long_side"], classes_of(self.categories))

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        return self.network.losses(batch)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), self.config["learning_rate"], _MOMENTUM, weight_decay=_WEIGHT_DECAY)

    def schedule(self, optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
        stage = bisect.bisect(_STAGE_ENDS, step / steps)
        for group in optimizer.param_groups:
            group["lr"] = self.config["learning_rate"] / 10**stage
        for name, parameter in self.network.backbone.body.named_parameters():
            parameter.requires_grad_(not name.startswith(_FROZEN_BY_STAGE[stage]))

    @torch.no_grad()
    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        image = network_image(rgb, self.config["long_side"])
        with mixed_precision(self.device):
            found = self.network.find(image.to(self.device))
        return self.detections(found, image.shape[1:], depth_m, camera) if found else []

    def detections(
        self, found: Found, seen_shape: tuple[int, ...], depth_m: np.ndarray | None, camera: Camera
    ) -> list[Detection]:
        """What the network found in an image of `seen_shape`, in the pixels of `camera`."""
        scale = torch.tensor([camera.width / seen_shape[1], camera.height / seen_shape[0]] * 2)
        boxes = found.boxes.cpu() * scale
        detections = (self._detection(found, index, box, depth_m, camera) for index, box in enumerate(boxes))
        return [detection for detection in detections if detection]

    def _detection(
        self, found: Found, index: int, box: torch.Tensor, depth_m: np.ndarray | None, camera: Camera
    ) -> Detection | None:
        probability = found.masks[index].cpu().numpy()
        inside = probability > 0.5
        window, mask = _pasted(found.masks[index], box)
        if not inside.any() or not mask.size:
            return None
        pixels = cell_centres(box[None])[0].numpy()[inside] - 0.5  # boxes run between pixel edges
        columns, rows = np.clip(np.rint(pixels), 0, (camera.width - 1, camera.height - 1)).astype(int).T
        nocs = found.nocs[index].cpu().numpy()[:, inside].T
        category = self.categories[int(found.labels[index]) - 1]
        return Detection(
            category=category,
            score=float(found.scores[index]),
            window=window,
            mask=mask,
            pixels=pixels,
            nocs=nocs,
            depth_m=np.zeros(len(pixels), np.float32) if depth_m is None else depth_m[rows, columns],
            weights=(probability * found.confidence[index].cpu().numpy())[inside],
            extents=2 * np.abs(nocs - 0.5).max(axis=0),  # the paper's rule
            prior_diagonal_m=self.prior_diagonals_m[category],
            held=None if found.held is None else bool(found.held[index] > 0.5),
            hand=None if found.hands is None else _pasted(found.hands[index], around(box[None], camera.shape)[0]),
        )

    def _load_mask_rcnn(self, path: Path, tensors: dict[str, torch.Tensor]) -> None:
        """Takes every tensor that fits. The layers that depend on the number of classes stay new."""
        own = {name: value for name, value in self.network.state_dict().items() if value.is_floating_point()}
        fitting = {name: tensors[name] for name in own if name in tensors and tensors[name].shape == own[name].shape}
        if wrong := [name for name in own if name.startswith(_BODY) and name not in fitting]:
            raise HocError(
                f"{path}: a Mask R-CNN whose backbone is not {self.config['backbone']} ({wrong[0]} is missing or has "
                "another shape). Set train.rcnn_backbone to the one in this file."
            )
        self.network.load_state_dict(fitting, strict=False)


def _pasted(probability: torch.Tensor, box: torch.Tensor) -> tuple[Window, np.ndarray]:
    """A region's (28, 28) probabilities as a mask over the pixels of its box."""
    window = Window(*box.round().int().tolist())
    if min(window.shape) < 1:
        return window, np.zeros(window.shape, bool)
    return window, cv2.resize(probability.cpu().numpy(), window.shape[::-1]) > 0.5
