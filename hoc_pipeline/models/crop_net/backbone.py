"""The ImageNet features that both networks share."""

from typing import Any

from torch import Tensor, nn

from hoc_pipeline.models.crop_net.blocks import Tensors
from hoc_pipeline.models.crop_net.folding import folded
from hoc_pipeline.models.params import CROP_NET_BACKBONE
from hoc_pipeline.models.pretrained import load_backbone

_BLOCKS, BACKBONE_CHANNELS = (2, 4, 5), (40, 112, 160)  # at strides 8, 16 and 32
LEVELS = ("imagenet_8", "imagenet_16", "imagenet_32")  # their names in a batch that brings them along


class Backbone(nn.Module):
    """MobileNetV3 up to its classifier, with each batch norm folded into the convolution before it."""

    def __init__(self) -> None:
        super().__init__()
        self.net: Any = folded(_mobilenet()).requires_grad_(False)

    def load(self, source: str) -> None:
        """Takes the weights that `train.pretrained` names."""
        net = _mobilenet()
        load_backbone(net, CROP_NET_BACKBONE, source)
        self.net.load_state_dict(folded(net).state_dict())

    def forward(self, color: Tensor) -> list[Tensor]:
        features, levels = self.net.act1(self.net.conv_stem(color)), []
        for block in self.net.blocks:
            levels.append(features := block(features))
        return [levels[index] for index in _BLOCKS]


def given_levels(batch: Tensors) -> list[Tensor]:
    return [batch[name] for name in LEVELS if name in batch]


def _mobilenet() -> nn.Module:
    import timm  # seconds to import, which batch workers and a model without a backbone can save

    net: Any = timm.create_model(CROP_NET_BACKBONE, features_only=True)
    net.blocks = net.blocks[: _BLOCKS[-1] + 1]
    return net.eval()
