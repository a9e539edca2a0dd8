"""The finder: a map of where container centres are, with each one's radius and category."""

import math

from torch import Tensor, nn
from torch.nn import functional

from hoc_pipeline.models.crop_net.backbone import BACKBONE_CHANNELS, Backbone, given_levels
from hoc_pipeline.models.crop_net.blocks import (
    Residual,
    Tensors,
    as_color,
    conv,
    doubled,
    slopes,
    weighted_mean,
    with_maps,
)

FIXED_OUTPUTS = 4  # the heat and the circle, which come before the categories
_WIDTHS = (48, 96, 96)
_IMAGENET_MEAN, _IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
_SLOPE_GAIN = 100.0  # a surface at 45 degrees changes log depth by about 1/300 a pixel
_HEAT_AT_START = 0.02


class Finder(nn.Module):
    """A small RGB-D network beside an ImageNet backbone, which knows real photos."""

    def __init__(self, categories: int, backbone: Backbone | None) -> None:
        super().__init__()
        self.backbone = backbone
        borrowed = BACKBONE_CHANNELS if backbone else ()
        self.adapters = nn.ModuleList(
            conv(n, width, 1, relu=False) for n, width in zip(borrowed, _WIDTHS, strict=False)
        )
        fine, middle, coarse = _WIDTHS
        self.down = nn.ModuleList(
            [
                nn.Sequential(conv(6, 24, 4, 4), conv(24, fine, stride=2)),
                conv(fine, middle, stride=2),
                conv(middle, coarse, stride=2),
            ]
        )
        self.at_coarse = Residual(coarse)
        self.at_middle = nn.Sequential(conv(middle, middle), conv(middle, fine))
        self.at_fine = conv(fine, fine)
        self.head = nn.Conv2d(fine, FIXED_OUTPUTS + categories, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, images: Tensors) -> Tensors:
        """`rgb`, (B, H, W, 3) uint8, and `depth_m`, (B, H, W), to maps whose cell (i, j) lies at pixel (8 i, 8 j).

        `heat` is a logit. `circle` is the offset to the centre in radii, then the log radius. Only changes of log depth
        are used, so the distance does not matter.
        """
        color, depth_m = patch_color(images["rgb"]), images["depth_m"]
        valid = (depth_m > 0).float()
        steps = [functional.softsign(step * _SLOPE_GAIN) * 2 for step in slopes(depth_m.clamp(min=1e-3).log(), valid)]
        borrowed = [] if self.backbone is None else given_levels(images) or self.backbone(color)
        features, levels = with_maps(color, [valid, *steps]), []
        for index, stage in enumerate(self.down):
            features = stage(features)
            if borrowed:
                features = features + self.adapters[index](borrowed[index])
            levels.append(features)
        features = self.at_middle(levels[1] + doubled(self.at_coarse(levels[2])))
        out = self.head(self.at_fine(levels[0] + doubled(features))).float()
        circle, category = out[:, 1:FIXED_OUTPUTS], out[:, FIXED_OUTPUTS:]
        return {"heat": out[:, 0] + math.log(_HEAT_AT_START), "circle": circle, "category": category}


def patch_color(rgb: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 to (B, 3, H, W), as the backbone saw ImageNet."""
    color = as_color(rgb)
    mean, spread = color.new_tensor([_IMAGENET_MEAN, _IMAGENET_SPREAD])[..., None, None]
    return (color - mean) / spread


def finder_losses(found: Tensors, truth: Tensors) -> Tensors:
    # A focal loss towards the soft heat: the many easy empty cells count for little.
    surprise = functional.binary_cross_entropy_with_logits(found["heat"], truth["heat"], reduction="none")
    missed = surprise * (found["heat"].sigmoid() - truth["heat"]) ** 2 * truth["counts"]
    category = functional.cross_entropy(found["category"], truth["category"], reduction="none", label_smoothing=0.05)
    circle = (found["circle"] - truth["circle"]).abs().sum(dim=1)
    return {
        "finder_heat": missed.sum() / len(missed) / 2,
        "finder_circle": weighted_mean(circle, truth["share"] * truth["sized"]),
        "finder_category": 0.5 * weighted_mean(category, truth["share"]),
    }
