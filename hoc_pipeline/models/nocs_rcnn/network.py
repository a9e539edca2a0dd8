"""torchvision's Mask R-CNN with NOCS heads, taught to pass over ignore regions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.roi_heads import fastrcnn_loss
from torchvision.models.detection.rpn import RegionProposalNetwork
from torchvision.ops import box_iou

from hoc_pipeline.models.nocs_rcnn.examples import Example
from hoc_pipeline.models.nocs_rcnn.grip_head import GripHead, around
from hoc_pipeline.models.nocs_rcnn.nocs_head import NocsHeads, cell_centres, decoded_nocs, symmetry_losses

# As in the authors' released configuration.
_ANCHORS_AT_640_PX = (16, 32, 48, 64, 128)
_REGIONS_PER_IMAGE, _POSITIVE_SHARE = 64, 0.33
_DETECTION_NMS_IOU = 0.3
# They keep detections above 0.7. AP ranks by score, so a lower bar can only add recall.
_MIN_SCORE = 0.3
_MAX_DETECTIONS = 20
_MATCH_IOU = 0.5
_IGNORED_SHARE = 0.3  # a glass fills about this much of its own box
_LOSSES = ("proposal", "class", "box", "mask", "nocs", "grip")


@dataclass(frozen=True)
class Found:
    """The R containers in one image, best first."""

    boxes: Tensor  # (R, 4) in the network's image
    labels: Tensor  # (R,) places among the classes
    scores: Tensor  # (R,)
    masks: Tensor  # (R, 28, 28) probabilities
    nocs: Tensor  # (R, 3, 28, 28)
    confidence: Tensor  # (R, 28, 28)
    held: Tensor | None = None  # (R,) probabilities
    hands: Tensor | None = None  # (R, 28, 28) probabilities over `around(boxes)`


class NocsMaskRcnn(MaskRCNN):
    """Keeps torchvision's parts and their names, so that its Mask R-CNN weights load, and runs them itself."""

    rpn: RegionProposalNetwork

    def __init__(self, backbone: str, channels: int, long_side: int, categories: int, with_grip: bool) -> None:
        classes = categories + 2  # with the background first, and people last
        resnet = torchvision.models.get_model(backbone, zero_init_residual=True)
        stages = {f"layer{stage + 1}": str(stage) for stage in range(4)}
        widths = [resnet.inplanes // 8 * 2**stage for stage in range(4)]
        anchors = [(size * long_side / 640,) for size in _ANCHORS_AT_640_PX]
        super().__init__(
            BackboneWithFPN(resnet, stages, widths, channels),
            rpn_anchor_generator=AnchorGenerator(tuple(anchors), ((0.5, 1.0, 2.0),) * len(anchors)),
            box_head=TwoMLPHead(channels * 7 * 7, 4 * channels),
            box_predictor=FastRCNNPredictor(4 * channels, classes),
            box_batch_size_per_image=_REGIONS_PER_IMAGE,
            box_positive_fraction=_POSITIVE_SHARE,
            box_score_thresh=_MIN_SCORE,
            box_nms_thresh=_DETECTION_NMS_IOU,
            box_detections_per_img=_MAX_DETECTIONS,
            mask_head=MaskRCNNHeads(channels, [channels] * 4, 1),
            mask_predictor=MaskRCNNPredictor(channels, channels, classes),
        )
        self.rpn = _Proposer(self.rpn, long_side)
        self.nocs_heads = NocsHeads(channels, categories)
        self.grip_head = GripHead(channels) if with_grip else None
        self._person = classes - 1
        # torchvision decodes boxes in the type of these outputs, and bfloat16 is 4 pixels coarse at 640.
        self.rpn.head.register_forward_hook(_in_float32)

    def train(self, mode: bool = True) -> "NocsMaskRcnn":
        """Batch normalisation keeps its pretrained statistics: a batch is one image."""
        super().train(mode)
        self.backbone.eval()
        return self

    def losses(self, examples: list[Example]) -> dict[str, Tensor]:
        images, features = self._features([example["image"] for example in examples])
        if not any(len(example["boxes"]) for example in examples):
            # Ignore regions could leave no region to sample, and the mean of nothing is NaN.
            return dict.fromkeys(_LOSSES, features["0"].sum() * 0)
        proposals, proposer_losses = self.rpn(images, features, examples)
        proposals = [boxes[~_unjudged(boxes, example)] for boxes, example in zip(proposals, examples, strict=True)]
        regions, instances, labels, offsets = self.roi_heads.select_training_samples(proposals, examples)
        class_loss, box_loss = fastrcnn_loss(*self._classify(features, regions, images), labels, offsets)

        positive = [label > 0 for label in labels]
        regions, instances, labels = (
            [values[keep] for values, keep in zip(lists, positive, strict=True)]
            for lists in (regions, instances, labels)
        )
        pooled = self.roi_heads.mask_roi_pool(features, regions, images.image_sizes).split([len(r) for r in regions])
        mask_losses, nocs_losses, grip_losses = [], [], []
        for index, (example, boxes, instance, label, region_features) in enumerate(
            zip(examples, regions, instances, labels, pooled, strict=True)
        ):
            if len(boxes):
                mask_losses.append(self._mask_losses(region_features, label, example, boxes, instance))
            container = label != self._person
            if "nocs" in example and container.any():
                logits = self.nocs_heads(region_features[container], label[container] - 1)
                boxes, instance = boxes[container], instance[container]
                nocs_losses += _nocs_losses(logits, example, boxes, instance)
                own = {level: values[index : index + 1] for level, values in features.items()}
                grip_losses.append(self._grip_losses(own, example, boxes, instance))
        nothing = class_loss.new_zeros(())
        return {
            "proposal": proposer_losses["loss_objectness"] + proposer_losses["loss_rpn_box_reg"],
            "class": class_loss,
            "box": box_loss,
            "mask": torch.cat(mask_losses).mean() if mask_losses else nothing,
            "nocs": torch.cat(nocs_losses).mean() if nocs_losses else nothing,
            "grip": torch.cat(grip_losses).mean() if grip_losses else nothing,
        }

    def find(self, image: Tensor) -> Found | None:
        """The containers in a (3, h, w) uint8 image. People are detected too, and left out."""
        images, features = self._features([image])
        proposals, _ = self.rpn(images, features)
        (boxes,), (scores,), (labels,) = self.roi_heads.postprocess_detections(
            *self._classify(features, proposals, images), proposals, images.image_sizes
        )
        boxes, scores, labels = (values[labels != self._person] for values in (boxes, scores, labels))
        if not len(boxes):
            return None
        pooled = self.roi_heads.mask_roi_pool(features, [boxes], images.image_sizes)
        masks = self._mask_logits(pooled, labels).sigmoid()
        found = Found(boxes, labels, scores, masks, *decoded_nocs(self.nocs_heads(pooled, labels - 1)))
        if self.grip_head is None:
            return found
        held, hands = self._grip_logits(features, boxes, images.image_sizes[0])
        return replace(found, held=held.sigmoid(), hands=hands.sigmoid())

    def _features(self, images: list[Tensor]) -> tuple[ImageList, dict[str, Tensor]]:
        padded = self.transform.batch_images([self.transform.normalize(image / 255) for image in images])
        features = self.backbone(padded.contiguous(memory_format=torch.channels_last))
        sizes = [(image.shape[1], image.shape[2]) for image in images]
        return ImageList(padded, sizes), {level: values.float() for level, values in features.items()}

    def _classify(self, features: dict[str, Tensor], regions: list[Tensor], images: ImageList) -> tuple[Tensor, Tensor]:
        heads = self.roi_heads
        logits, offsets = heads.box_predictor(heads.box_head(heads.box_roi_pool(features, regions, images.image_sizes)))
        return logits.float(), offsets.float()

    def _mask_logits(self, pooled: Tensor, labels: Tensor) -> Tensor:
        logits = self.roi_heads.mask_predictor(self.roi_heads.mask_head(pooled))
        return logits[torch.arange(len(labels), device=labels.device), labels].float()

    def _mask_losses(self, pooled: Tensor, labels: Tensor, example: Example, boxes: Tensor, instance: Tensor) -> Tensor:
        target = _at_cells(example["masks"][instance, None].float(), example, boxes, "bilinear")[:, 0]
        logits = self._mask_logits(pooled, labels)
        return functional.binary_cross_entropy_with_logits(logits, target, reduction="none").mean(dim=(1, 2))

    def _grip_logits(self, features: dict[str, Tensor], boxes: Tensor, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
        """From one image's features, which it does not train, so that the paper's network learns as it would alone."""
        assert self.grip_head is not None
        fixed = {level: values.detach() for level, values in features.items()}
        return self.grip_head(self.roi_heads.mask_roi_pool(fixed, [around(boxes, shape)], [shape]))

    def _grip_losses(self, features: dict[str, Tensor], example: Example, boxes: Tensor, instance: Tensor) -> Tensor:
        shape = tuple(example["image"].shape[1:])
        held, hands = self._grip_logits(features, boxes, shape)
        truly_held = held.new_tensor([container["held"] for container in example["containers"]])[instance]
        maps = example["hands"].float().expand(len(boxes), 1, -1, -1)
        true_hands = _at_cells(maps, example, around(boxes, shape), "bilinear")[:, 0]
        surprise = partial(functional.binary_cross_entropy_with_logits, reduction="none")
        return surprise(held, truly_held) + surprise(hands, true_hands).mean(dim=(1, 2))


def _nocs_losses(logits: Tensor, example: Example, boxes: Tensor, instance: Tensor) -> list[Tensor]:
    """For each container that has regions, their losses under its own symmetry."""
    losses = []
    for index in instance.unique().tolist():
        container, own = example["containers"][index], instance == index
        targets = region_targets(example, container["number"], boxes[own])
        losses.append(symmetry_losses(logits[own], *targets, container["symmetry_deg"], container["solid"]))
    return losses


def region_targets(example: Example, number: int, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """(R, 3, 28, 28) NOCS in (R, 4) regions of a frame, and (R, 28, 28): 1 where the container of that number shows."""
    maps = torch.cat([example["nocs"], (example["numbers"] == number)[None]]).expand(len(boxes), -1, -1, -1)
    cells = _at_cells(maps, example, boxes, "nearest")
    return cells[:, :3], cells[:, 3]


def _at_cells(maps: Tensor, example: Example, boxes: Tensor, mode: str) -> Tensor:
    """(R, C, H, W) maps of the whole image, at any resolution, read at the centres of each region's cells."""
    _, height, width = example["image"].shape
    grid = cell_centres(boxes) / boxes.new_tensor([width, height]) * 2 - 1
    return functional.grid_sample(maps, grid, mode, align_corners=False)


class _Proposer(RegionProposalNetwork):
    def __init__(self, stock: RegionProposalNetwork, long_side: int) -> None:
        # torchvision's thresholds, and its counts of proposals in proportion to the image's area.
        counts = {
            mode: max(50, round(n * (long_side / 640) ** 2)) for mode, n in (("training", 2000), ("testing", 1000))
        }
        super().__init__(stock.anchor_generator, stock.head, 0.7, 0.3, 256, 0.5, counts, counts, stock.nms_thresh)

    def assign_targets_to_anchors(self, anchors: list[Tensor], targets: list[Example]) -> tuple[list[Tensor], Any]:
        labels, matched_boxes = super().assign_targets_to_anchors(anchors, targets)
        for label, boxes, example in zip(labels, anchors, targets, strict=True):
            label[(label == 0) & _unjudged(boxes, example)] = -1  # neither object nor background
        return labels, matched_boxes


def _unjudged(boxes: Tensor, example: Example) -> Tensor:
    """(N,) bool: the boxes that lie on an ignore region and match no labelled instance."""
    height, width = example["ignore"].shape
    sums = functional.pad(example["ignore"].cumsum(0).cumsum(1), (1, 0, 1, 0))
    left, right = boxes[:, ::2].round().long().clamp(0, width).T
    top, bottom = boxes[:, 1::2].round().long().clamp(0, height).T
    covered = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    unjudged = covered > _IGNORED_SHARE * (right - left) * (bottom - top)
    return unjudged & ~(box_iou(boxes, example["boxes"]) >= _MATCH_IOU).any(dim=1)


def _in_float32(_module: nn.Module, _inputs: Any, outputs: tuple[list[Tensor], ...]) -> tuple[list[Tensor], ...]:
    return tuple([level.float() for level in levels] for levels in outputs)
