"""NOCS as a choice among bins for each axis: the heads, the symmetry loss, and the way back to coordinates."""

from functools import partial

import torch
from torch import nn
from torch.nn import functional
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor

from hoc_pipeline.geometry.symmetry import Solid, equivalent_turns

BINS = 32
CELLS = 28  # along each side of a region
ROUND_TURNS = 6  # the paper tries 60 degree turns of what is the same at any angle
_CHANNELS_PER_GROUP = 8


class NocsHeads(nn.Module):
    """One head like the mask's for each of x, y and z, with its own bins for each category."""

    def __init__(self, channels: int, categories: int) -> None:
        super().__init__()
        # One image a step leaves batch statistics meaningless, so these normalise by group.
        norm = partial(nn.GroupNorm, channels // _CHANNELS_PER_GROUP)
        self.axes = nn.ModuleList()
        for _ in range(3):
            predictor = MaskRCNNPredictor(channels, channels, categories * BINS)
            self.axes.append(nn.Sequential(MaskRCNNHeads(channels, [channels] * 4, 1, norm), predictor))

    def forward(self, pooled: torch.Tensor, categories: torch.Tensor) -> torch.Tensor:
        """(R, C, 14, 14) features and (R,) places among the categories to (R, BINS, 3, 28, 28) float32 logits."""
        regions = torch.arange(len(pooled), device=pooled.device)
        logits = [head(pooled).unflatten(1, (-1, BINS))[regions, categories] for head in self.axes]
        return torch.stack(logits, dim=2).float()


def symmetry_losses(
    logits: torch.Tensor, nocs: torch.Tensor, visible: torch.Tensor, symmetry_deg: int, solid: Solid
) -> torch.Tensor:
    """(R,) cross-entropy, summed over the axes and averaged over visible cells, at each region's best turn.

    `nocs` is (R, 3, 28, 28) and `visible` is (R, 28, 28). A region takes one turn as a whole, or x and y could each
    follow another and fit no pose.
    """
    turns = torch.from_numpy(equivalent_turns(symmetry_deg, solid, ROUND_TURNS)).to(nocs)
    with torch.autocast(nocs.device.type, enabled=False):
        turned = torch.einsum("tij,rjhw->rtihw", turns, nocs - 0.5) + 0.5
    bins = (turned * BINS).long().clamp(0, BINS - 1)
    surprise = -functional.log_softmax(logits, dim=1).gather(1, bins).sum(dim=2)  # (R, T, 28, 28)
    return (surprise * visible[:, None]).sum(dim=(2, 3)).amin(dim=1) / visible.sum(dim=(1, 2)).clamp(min=1)


def decoded_nocs(logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(R, 3, 28, 28) centres of the likeliest bins, and (R, 28, 28) the geometric mean of their probabilities."""
    log_probability, bins = functional.log_softmax(logits, dim=1).max(dim=1)
    return (bins + 0.5) / BINS, log_probability.mean(dim=1).exp()


def cell_centres(boxes: torch.Tensor) -> torch.Tensor:
    """(R, 4) boxes as left, top, right, bottom to the (R, 28, 28, 2) centres of their cells as (x, y)."""
    steps = (torch.arange(CELLS, device=boxes.device) + 0.5) / CELLS
    within = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=2)
    return boxes[:, None, None, :2] + within * (boxes[:, 2:] - boxes[:, :2])[:, None, None]
