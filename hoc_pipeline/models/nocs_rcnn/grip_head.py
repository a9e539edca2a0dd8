"""A small head beside the paper's, which says whether a container is held and where the hand is."""

import torch
from torch import Tensor, nn
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.ops import clip_boxes_to_image

_WIDTH = 32
_MARGIN = 0.25  # of a container's box on each side, which takes in the hand


class GripHead(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.features = MaskRCNNHeads(channels, [_WIDTH] * 2, 1)
        self.hand, self.held = MaskRCNNPredictor(_WIDTH, _WIDTH, 1), nn.Linear(_WIDTH, 1)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """(R, C, 14, 14) features to float32 logits: (R,) of being held, and (R, 28, 28) of a hand."""
        features = self.features(pooled)
        return self.held(features.mean(dim=(2, 3)))[:, 0].float(), self.hand(features)[:, 0].float()


def around(boxes: Tensor, shape: tuple[int, int]) -> Tensor:
    """(R, 4) boxes with a margin, within an image of (height, width)."""
    margins = _MARGIN * (boxes[:, 2:] - boxes[:, :2])
    return clip_boxes_to_image(boxes + torch.cat([-margins, margins], dim=1), shape)
