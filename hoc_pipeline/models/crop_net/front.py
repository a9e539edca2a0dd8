"""Whether a container has a front, such as a handle or a spout, and which way it points.

Few containers have one, so regressed with the rest of the pose it is always answered with none. Here the two questions
have a loss each, and the direction is read off the place on the surface that the network attends to.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoc_pipeline.models.crop_net.blocks import Tensors, flat_maps
from hoc_pipeline.models.crop_net.inference.pose_code import AXIS, CODE_SIZE, ONCE, TWICE
from hoc_pipeline.models.crop_net.votes import doubled_turn, in_level_frame

_CHANNELS, _HIDDEN = 32, 128
_OFFSET_GAIN = 3.0  # a handle lies about a third of the crop's half-width from the axis
_TIP_DEPTH = 0.05  # in half-widths: how far in from the tip the place to attend to fades by 1 / e


class Front(nn.Module):
    def __init__(self, summary_size: int, map_channels: int) -> None:
        super().__init__()
        self.parts = nn.Sequential(nn.Conv2d(map_channels, _CHANNELS, 3, padding=1), nn.ReLU())
        self.attention_head = nn.Conv2d(_CHANNELS, 4, 1)
        self.mix = nn.Sequential(nn.Linear(summary_size + 2 * _CHANNELS + 3, _HIDDEN), nn.SiLU())
        self.head = nn.Linear(_HIDDEN, 4)
        nn.init.normal_(self.head.weight, std=0.01)

    def forward(self, summary: Tensor, features: Tensor, points: Tensor, out: Tensors) -> Tensors:
        """`has_front`, a logit; `front`, a (B, 2) unit vector in the level frame; and `out`'s code with both in it.

        `points` is the (B, MAP_PX ** 2, 3) predicted surface, as `Poser.surface_points` gives it.
        """
        parts = self.parts(features)
        logits = flat_maps(self.attention_head(parts))
        attention = logits.softmax(dim=2)
        place = (attention @ points.detach())[:, 0] - functional.pad(out["centre"].detach(), (0, 1))
        offset = in_level_frame(place[:, None], out["fitted_axis"].detach())[:, 0] * _OFFSET_GAIN
        coarse = functional.avg_pool2d(attention.unflatten(2, (2 * parts.shape[2], -1)), 2).flatten(2) * 4
        attended = (coarse * parts.flatten(2)).sum(dim=2)
        evidence = [summary, attended, parts.amax(dim=(2, 3)), offset, offset.norm(dim=1, keepdim=True)]
        has_front, widening, correction = self.head(self.mix(torch.cat(evidence, dim=1))).split([1, 1, 2], dim=1)
        front = functional.normalize(offset + correction, dim=1)
        once = (has_front.sigmoid() * front).detach()
        twice = out["code"][:, TWICE] + widening * doubled_turn(once)
        code = torch.cat([out["code"][:, : ONCE.start], once, twice, out["code"][:, TWICE.stop : CODE_SIZE]], dim=1)
        found = {"has_front": has_front[:, 0], "front": front, "code": code}
        return found | {"front_map": logits[:, 0]} if self.training else found


def front_error(out: Tensors, true_code: Tensor) -> Tensor:
    """(B,). The direction counts only where there is a front."""
    has_front = true_code[:, ONCE].norm(dim=1)
    surprise = functional.binary_cross_entropy_with_logits(out["has_front"], has_front.round(), reduction="none")
    return surprise + 3 * has_front * (out["front"] - true_code[:, ONCE]).norm(dim=1)


def tip_error(out: Tensors, true_code: Tensor, points: Tensor, visible: Tensor) -> Tensor:
    """(B,): how far the attention is from the visible ones of the true (B, N, 3) points that lie furthest to the front.

    From the direction alone, it takes tens of thousands of handles to learn where to look.
    """
    forwards = (in_level_frame(points, true_code[:, AXIS]) * true_code[:, None, ONCE]).sum(dim=2)
    tip = (forwards / _TIP_DEPTH).masked_fill(~visible, -1e4).softmax(dim=1)
    divergence = functional.kl_div(out["front_map"].log_softmax(dim=1), tip, reduction="none").sum(dim=1)
    return divergence * true_code[:, ONCE].norm(dim=1) * visible.any(dim=1)
