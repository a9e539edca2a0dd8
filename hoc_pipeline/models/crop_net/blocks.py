"""Layers and input features that the finder and the crop network share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoc_pipeline.models.crop_net.inference.networks import Arrays

Tensors = dict[str, Tensor]
_NORM_MOMENTUM = 0.04  # batches are small and mixed, so their statistics are averaged over many


def as_tensors(arrays: Arrays) -> Tensors:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> nn.Sequential:
    layers = [
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs, momentum=_NORM_MOMENTUM),
    ]
    return nn.Sequential(*layers, nn.ReLU(inplace=True)) if relu else nn.Sequential(*layers)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(conv(channels, channels), conv(channels, channels, relu=False))

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features), inplace=True)


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def flat_maps(outputs: Tensor) -> Tensor:
    """(B, 4 K, H, W) to (B, K, 4 H W): maps of twice the resolution, in float32."""
    return functional.pixel_shuffle(outputs.float(), 2).flatten(2)


def slopes(values: Tensor, valid: Tensor) -> list[Tensor]:
    """Two (B, H, W) maps: the step to the next column and to the next row, 0 where either pixel is not `valid`."""
    across = (values[:, :, 1:] - values[:, :, :-1]) * (valid[:, :, 1:] * valid[:, :, :-1])
    down = (values[:, 1:] - values[:, :-1]) * (valid[:, 1:] * valid[:, :-1])
    return [functional.pad(across, (0, 1)), functional.pad(down, (0, 0, 0, 1))]


def as_color(rgb: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 to (B, 3, H, W) floats. ONNX Runtime is slow to broadcast over a last axis of 3."""
    return rgb.permute(0, 3, 1, 2).float()


def with_maps(color: Tensor, maps: Sequence[Tensor]) -> Tensor:
    """(B, 3, H, W) and K maps of (B, H, W) to (B, 3 + K, H, W), laid out with channels last."""
    return torch.cat([color, torch.stack(list(maps), dim=1)], dim=1).contiguous(memory_format=torch.channels_last)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """0 when there is nothing to average."""
    return (values * weights).sum() / weights.sum().clamp(min=1)
