"""The crop network: from one crop to a category, a mask, a surface, a pose and a size.

Lengths are in half-widths of the crop at the container's distance, so nothing depends on the camera or the scale.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoc_pipeline.core.vocabulary import CATEGORIES
from hoc_pipeline.models.crop_net.blocks import Residual, Tensors, as_channels, conv, doubled, slopes
from hoc_pipeline.models.crop_net.crops import CROP_PX, MAP_STRIDE
from hoc_pipeline.models.crop_net.pose_code import CODE_SIZE, FOUR_TIMES
from hoc_pipeline.models.crop_net.votes import FAR, fitted_axis, voted_depth, voted_faces

TYPICAL_DIAGONAL_M = 0.18
_WIDTHS = (32, 64, 128, 160)
_SUMMARY_CHANNELS, _HIDDEN, _MAP_CHANNELS = 48, 256, 48
_LANDMARKS, _PLACE_GAIN = 8, 4.0  # the gain lets two coordinates count beside all the features
_WHOLE = {
    "category": len(CATEGORIES) + 1,
    "code": CODE_SIZE,
    "centre": 2,  # (u, v), from -1 to 1 across the crop
    "span": 1,  # the log of the bounding sphere's radius
    "log_diagonal": 1,  # in metres, as judged by looks
    "looks_vote": 1,
    "quality": 1,
}
# Per map pixel: on the container or not, its log depth less the centre's, its height along z, and three kinds of trust.
_DENSE = ("mask", "relief", "height", "depth_vote", "axis_vote", "faces_vote")


class Poser(nn.Module):
    pixels: Tensor

    def __init__(self) -> None:
        super().__init__()
        steps = (torch.arange(CROP_PX) - (CROP_PX - 1) / 2) / (CROP_PX / 2)
        self.register_buffer("pixels", torch.stack(torch.meshgrid(steps, steps, indexing="xy")), persistent=False)
        at_32, at_16, at_8, at_4 = _WIDTHS
        self.stem = nn.Sequential(conv(8, at_32, stride=MAP_STRIDE), conv(at_32, at_16, stride=2))
        self.context, self.position = nn.Linear(3, at_16), nn.Conv2d(2, at_16, 1, stride=2 * MAP_STRIDE, bias=False)
        self.down_16 = Residual(at_16)
        self.down_8 = nn.Sequential(conv(at_16, at_8, stride=2), Residual(at_8))
        self.down_4 = nn.Sequential(conv(at_8, at_4, stride=2), Residual(at_4))
        self.summary = nn.Sequential(
            conv(at_4, _SUMMARY_CHANNELS, 1),
            nn.Flatten(),
            nn.Linear(_SUMMARY_CHANNELS * 16, _HIDDEN),
            nn.LayerNorm(_HIDDEN),
            nn.SiLU(),
        )
        self.spread = nn.Linear(_HIDDEN, at_8)
        self.up_4 = conv(at_4, at_8, 1, relu=False)
        self.up_8 = conv(at_8, at_16)
        self.up_16 = conv(at_16, _MAP_CHANNELS)
        self.landmark_head = nn.Conv2d(_MAP_CHANNELS, _LANDMARKS, 1)
        self.mix = nn.Sequential(nn.Linear(_HIDDEN + at_16 + _LANDMARKS * (_MAP_CHANNELS + 2), _HIDDEN), nn.SiLU())
        self.dense_head = nn.Conv2d(_MAP_CHANNELS, 4 * (len(_DENSE) + 3), 1)
        self.whole_head = nn.Linear(_HIDDEN, sum(_WHOLE.values()))
        for head in (self.dense_head, self.whole_head):
            nn.init.normal_(head.weight, std=0.01)

    def forward(self, crops: Tensors) -> Tensors:
        """Stacked `crop_inputs` to the outputs in `_WHOLE`, (B, MAP_PX ** 2) for each of `_DENSE`, and three more.

        `normal` is (B, MAP_PX ** 2, 3), `distance_m` is the centre's z, and `fitted_axis` is z as the maps give it.
        """
        tan_half, has_depth = crops["tan_half"], crops["reference_m"] > 0
        reference_m = torch.where(has_depth, crops["reference_m"], 1)
        valid = (crops["depth_m"] > 0) & has_depth[:, None, None]
        ratio = torch.where(valid, crops["depth_m"] / reference_m[:, None, None], 1)
        depth = ratio.log() / tan_half[:, None, None]
        log_width = (2 * reference_m * tan_half / TYPICAL_DIAGONAL_M).log() * has_depth
        context = torch.stack([log_width, (tan_half / 0.1).log(), crops["upright"] * 2 - 1], dim=1)
        whole, dense = self._layers(self._features(crops["rgb"], depth, valid.float()), context)

        with torch.autocast(whole.device.type, enabled=False):
            parts = whole.float().split(list(_WHOLE.values()), dim=1)
            out = {name: part.squeeze(1) for name, part in zip(_WHOLE, parts, strict=True)}
            maps = functional.pixel_shuffle(dense.float(), 2).flatten(2)
            out |= dict(zip(_DENSE, maps[:, :-3].unbind(1), strict=True))
            out["normal"] = maps[:, -3:].transpose(1, 2)
            out["log_diagonal"] = out["log_diagonal"] + math.log(TYPICAL_DIAGONAL_M)
            by_looks = (out["log_diagonal"] - out["span"] - (2 * tan_half * reference_m).log()).detach() / tan_half
            centre = voted_depth(out, _on_map(depth), _on_map(valid), by_looks)
            out["distance_m"] = reference_m * (centre * tan_half).clamp(-5, 5).exp()
            out["fitted_axis"] = fitted_axis(out, self.surface_points(out["relief"], tan_half))
            faces = functional.pad(voted_faces(out), (FOUR_TIMES.start, CODE_SIZE - FOUR_TIMES.stop))
            out["code"] = out["code"] + faces
        return out

    def surface_points(self, relief: Tensor, tan_half: Tensor) -> Tensor:
        """(B, N, 3): each map pixel's point, measured from where the crop's axis passes the container's centre."""
        farther = (relief.clamp(-2, 2) * tan_half[:, None]).exp()
        u, v = _on_map(self.pixels)
        return torch.stack([u * farther, v * farther, (farther - 1) / tan_half[:, None]], dim=2)

    def _features(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> Tensor:
        color = rgb.float()
        spread, mean = torch.std_mean(color[:, ::4, ::4], dim=(1, 2, 3), keepdim=True)
        steps = [functional.softsign(step * (CROP_PX / 4)) * 2 for step in slopes(depth, valid)]
        maps = [valid, depth.clamp(-1.5, 1.5), depth.clamp(-FAR, FAR) / 4, *steps]
        return as_channels((color - mean) / (spread + 10), maps)

    def _layers(self, features: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        stem = self.stem(features) + self.position(self.pixels[None].contiguous(memory_format=torch.channels_last))
        at_16 = self.down_16(stem + self.context(context)[:, :, None, None])
        at_8 = self.down_8(at_16)
        at_4 = self.down_4(at_8)
        summary = self.summary(at_4)
        up_8 = self.up_8(at_8 + doubled(self.up_4(at_4) + self.spread(summary)[:, :, None, None]))
        up_16 = self.up_16(at_16 + doubled(up_8))
        pooled = torch.cat([summary, up_8.mean(dim=(2, 3)), self._landmarks(up_16)], dim=1)
        return self.whole_head(summary + self.mix(pooled)), self.dense_head(up_16)

    def _landmarks(self, features: Tensor) -> Tensor:
        """(B, K): where a few learned parts are, such as a rim or a stem, and what the features say there."""
        attention = self.landmark_head(features).flatten(2).softmax(dim=2)
        places = self.pixels[:, :: 2 * MAP_STRIDE, :: 2 * MAP_STRIDE].flatten(1).T * _PLACE_GAIN
        return torch.cat([attention @ features.flatten(2).transpose(1, 2), attention @ places], dim=2).flatten(1)


def _on_map(images: Tensor) -> Tensor:
    """(K, CROP_PX, CROP_PX) to (K, MAP_PX ** 2)."""
    return images[:, ::MAP_STRIDE, ::MAP_STRIDE].flatten(1)
