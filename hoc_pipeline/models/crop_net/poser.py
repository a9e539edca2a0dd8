"""The crop network: from one crop to a category, a mask, a surface, a pose and a size.

Lengths are in half-widths of the crop at the container's distance, so nothing depends on the camera or the scale.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoc_pipeline.geometry.symmetry import SOLIDS
from hoc_pipeline.models.crop_net.backbone import BACKBONE_CHANNELS, Backbone, given_levels
from hoc_pipeline.models.crop_net.blocks import Residual, Tensors, as_color, conv, doubled, flat_maps, slopes, with_maps
from hoc_pipeline.models.crop_net.front import Front
from hoc_pipeline.models.crop_net.inference.crops import CROP_PX, MAP_STRIDE
from hoc_pipeline.models.crop_net.inference.pose_code import CODE_SIZE, FOUR_TIMES
from hoc_pipeline.models.crop_net.votes import FAR, fitted_axis, voted_depth, voted_faces

TYPICAL_DIAGONAL_M = 0.18
_BACKBONE_PX = 128  # a crop is enlarged to this, so that the backbone's three levels fall on the network's own
_WIDTHS = (32, 64, 128, 160)
_SUMMARY_CHANNELS, _HIDDEN, _MAP_CHANNELS = 48, 256, 48
_LANDMARKS, _PLACE_GAIN = 8, 4.0  # the gain lets two coordinates count beside all the features
# These follow `category`, which has a logit for each and a last one for no container.
_WHOLE = {
    "code": CODE_SIZE,
    "centre": 2,  # (u, v), from -1 to 1 across the crop
    "span": 1,  # the log of the bounding sphere's radius
    "log_diagonal": 1,  # in metres, as judged by looks
    "looks_vote": 1,
    "quality": 1,
}
_TRAITS = {"solid": len(SOLIDS), "has_faces": 1, "held": 1}
# Per map pixel: on the container or not, its log depth less the centre's, its height along z, and three kinds of trust.
_DENSE = ("mask", "relief", "height", "depth_vote", "axis_vote", "faces_vote")


class Poser(nn.Module):
    pixels: Tensor

    def __init__(self, categories: int, backbone: Backbone | None, with_traits: bool, with_front: bool) -> None:
        super().__init__()
        self._whole_sizes = {"category": categories + 1} | _WHOLE
        steps = (torch.arange(CROP_PX) - (CROP_PX - 1) / 2) / (CROP_PX / 2)
        self.register_buffer("pixels", torch.stack(torch.meshgrid(steps, steps, indexing="xy")), persistent=False)
        at_32, at_16, at_8, at_4 = _WIDTHS
        self.backbone = backbone
        borrowed = zip(BACKBONE_CHANNELS, _WIDTHS[1:], strict=True) if backbone else ()
        self.adapters = nn.ModuleList(conv(channels, width, 1, relu=False) for channels, width in borrowed)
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
        self.whole_head = nn.Linear(_HIDDEN, sum(self._whole_sizes.values()))
        for head in (self.dense_head, self.whole_head):
            nn.init.normal_(head.weight, std=0.01)
        self.trait_heads = _TraitHeads() if with_traits else None
        self.front = Front(_HIDDEN, _MAP_CHANNELS) if with_front else None

    def forward(self, crops: Tensors) -> Tensors:
        """Stacked `crop_inputs` to the outputs in `_WHOLE`, (B, MAP_PX ** 2) for each of `_DENSE`, and three more.

        `normal` is (B, MAP_PX ** 2, 3), `distance_m` is the centre's z, and `fitted_axis` is z as the maps give it.
        With traits there are also those of `_TRAITS`, and a map of the `hand`.
        """
        tan_half, has_depth = crops["tan_half"], crops["reference_m"] > 0
        reference_m = torch.where(has_depth, crops["reference_m"], 1)
        valid = (crops["depth_m"] > 0) & has_depth[:, None, None]
        ratio = torch.where(valid, crops["depth_m"] / reference_m[:, None, None], 1)
        depth = ratio.log() / tan_half[:, None, None]
        log_width = (2 * reference_m * tan_half / TYPICAL_DIAGONAL_M).log() * has_depth
        context = torch.stack([log_width, (tan_half / 0.1).log(), crops["upright"] * 2 - 1], dim=1)
        color = crop_color(crops["rgb"])
        borrowed = [] if self.backbone is None else given_levels(crops) or self.backbone(enlarged(color))
        summary, features = self._layers(_features(color, depth, valid.float()), borrowed, context)
        whole, dense = self.whole_head(summary), self.dense_head(features)
        out = {} if self.trait_heads is None else self.trait_heads(summary, features)

        with torch.autocast(whole.device.type, enabled=False):
            out |= _named(whole, self._whole_sizes)
            maps = flat_maps(dense)
            out |= dict(zip(_DENSE, maps[:, :-3].unbind(1), strict=True))
            out["normal"] = maps[:, -3:].transpose(1, 2)
            out["log_diagonal"] = out["log_diagonal"] + math.log(TYPICAL_DIAGONAL_M)
            by_looks = (out["log_diagonal"] - out["span"] - (2 * tan_half * reference_m).log()).detach() / tan_half
            centre = voted_depth(out, _on_map(depth), _on_map(valid), by_looks)
            out["distance_m"] = reference_m * (centre * tan_half).clamp(-5, 5).exp()
            points = self.surface_points(out["relief"], tan_half)
            out["fitted_axis"] = fitted_axis(out, points)
            faces = functional.pad(voted_faces(out), (FOUR_TIMES.start, CODE_SIZE - FOUR_TIMES.stop))
            out["code"] = out["code"] + faces
            if self.front is not None:
                out |= self.front(summary.float(), features.float(), points, out)
        return out

    def surface_points(self, relief: Tensor, tan_half: Tensor) -> Tensor:
        """(B, N, 3): each map pixel's point, measured from where the crop's axis passes the container's centre."""
        farther = (relief.clamp(-2, 2) * tan_half[:, None]).exp()
        u, v = _on_map(self.pixels)
        return torch.stack([u * farther, v * farther, (farther - 1) / tan_half[:, None]], dim=2)

    def _layers(self, features: Tensor, borrowed: list[Tensor], context: Tensor) -> tuple[Tensor, Tensor]:
        stem = self.stem(features) + self.position(self.pixels[None].contiguous(memory_format=torch.channels_last))
        adapted = [adapter(level) for adapter, level in zip(self.adapters, borrowed, strict=True)]
        from_16, from_8, from_4 = adapted or (0, 0, 0)
        at_16 = self.down_16(stem + self.context(context)[:, :, None, None] + from_16)
        at_8 = self.down_8[1](self.down_8[0](at_16) + from_8)
        at_4 = self.down_4[1](self.down_4[0](at_8) + from_4)
        summary = self.summary(at_4)
        up_8 = self.up_8(at_8 + doubled(self.up_4(at_4) + self.spread(summary)[:, :, None, None]))
        up_16 = self.up_16(at_16 + doubled(up_8))
        pooled = torch.cat([summary, up_8.mean(dim=(2, 3)), self._landmarks(up_16)], dim=1)
        return summary + self.mix(pooled), up_16

    def _landmarks(self, features: Tensor) -> Tensor:
        """(B, K): where a few learned parts are, such as a rim or a stem, and what the features say there."""
        attention = self.landmark_head(features).flatten(2).softmax(dim=2)
        places = self.pixels[:, :: 2 * MAP_STRIDE, :: 2 * MAP_STRIDE].flatten(1).T * _PLACE_GAIN
        return torch.cat([attention @ features.flatten(2).transpose(1, 2), attention @ places], dim=2).flatten(1)


class _TraitHeads(nn.Module):
    """Apart from the others, since weights of format 1 do not have them."""

    def __init__(self) -> None:
        super().__init__()
        self.whole, self.hand = nn.Linear(_HIDDEN, sum(_TRAITS.values())), nn.Conv2d(_MAP_CHANNELS, 4, 1)
        for head in (self.whole, self.hand):
            nn.init.normal_(head.weight, std=0.01)

    def forward(self, summary: Tensor, features: Tensor) -> Tensors:
        return _named(self.whole(summary), _TRAITS) | {"hand": flat_maps(self.hand(features))[:, 0]}


def crop_color(rgb: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 to (B, 3, H, W) of about zero mean and unit spread, whatever the exposure."""
    color = as_color(rgb)
    spread, mean = torch.std_mean(color[..., ::4, ::4], dim=(1, 2, 3), keepdim=True)
    return (color - mean) / (spread + 10)


def enlarged(color: Tensor) -> Tensor:
    return functional.interpolate(color, _BACKBONE_PX, mode="bilinear")


def _features(color: Tensor, depth: Tensor, valid: Tensor) -> Tensor:
    steps = [functional.softsign(step * (CROP_PX / 4)) * 2 for step in slopes(depth, valid)]
    return with_maps(color, [valid, depth.clamp(-1.5, 1.5), depth.clamp(-FAR, FAR) / 4, *steps])


def _named(outputs: Tensor, sizes: dict[str, int]) -> Tensors:
    parts = outputs.float().split(list(sizes.values()), dim=1)
    return {name: part[:, 0] if sizes[name] == 1 else part for name, part in zip(sizes, parts, strict=True)}


def _on_map(images: Tensor) -> Tensor:
    """(K, CROP_PX, CROP_PX) to (K, MAP_PX ** 2)."""
    return images[:, ::MAP_STRIDE, ::MAP_STRIDE].flatten(1)
