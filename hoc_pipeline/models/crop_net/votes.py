"""Pooling the crop network's maps into a distance and a rotation, each pixel with a learned say."""

import torch
from torch import Tensor
from torch.nn import functional

from hoc_pipeline.models.crop_net.blocks import Tensors
from hoc_pipeline.models.crop_net.inference.pose_code import AXIS, TYPICAL_AXIS, TYPICAL_XY

FAR = 8.0  # depths further than this from the reference all look alike
_AXIS_PRIOR = 0.01  # the weight of the direct estimate of z, against points with a variance of about 0.1


def voted_depth(out: Tensors, depth: Tensor, valid: Tensor, by_looks: Tensor) -> Tensor:
    """(B,) the centre's depth. Every measured pixel votes, with a learned weight, and so does the apparent size.

    On glass the weight moves to the fingers or the table, and with no depth at all only the looks are left.
    """
    trust = (out["depth_vote"] * 2 - depth.abs().clamp(max=FAR)).masked_fill(~valid, -1e4)
    weights = torch.cat([trust, out["looks_vote"][:, None] * 4], dim=1).softmax(dim=1)
    return (weights * torch.cat([depth - out["relief"], by_looks[:, None]], dim=1)).sum(dim=1)


def voted_faces(out: Tensors) -> Tensor:
    """(B, 2) four times the turn of the normals about z, on which all of a box's sides agree.

    Unlike that harmonic, a normal can be read off one face.
    """
    normals = out["normal"] / out["normal"].norm(dim=2, keepdim=True).clamp(min=1)
    level = in_level_frame(normals, out["fitted_axis"].detach())
    return (_trust(out, "faces_vote") * doubled_turn(doubled_turn(level))).sum(dim=1)


def in_level_frame(vectors: Tensor, axis: Tensor) -> Tensor:
    """(B, N, 3) vectors to their (B, N, 2) parts across the (B, 3) axis, in the frame that `pose_code` turns in."""
    halfway = functional.normalize(axis + axis.new_tensor(TYPICAL_AXIS), dim=1)[..., None]
    return (vectors - 2 * (vectors @ halfway) * halfway.transpose(1, 2)) @ axis.new_tensor(TYPICAL_XY).T


def fitted_axis(out: Tensors, points: Tensor) -> Tensor:
    """(B, 3) the direction in which the predicted heights grow, by least squares held near the direct estimate."""
    weights = _trust(out, "axis_vote")
    centred = points - (weights * points).sum(dim=1, keepdim=True)
    weighted = (weights * centred).transpose(1, 2)
    direct = functional.normalize(out["code"][:, AXIS], dim=1)
    moments = weighted @ centred + _AXIS_PRIOR * torch.eye(3, device=points.device)
    # ONNX has no linear solver. Only the direction is wanted, and for that the adjugate does as well as the inverse.
    adjugate = torch.linalg.cross(moments[:, [1, 2, 0]], moments[:, [2, 0, 1]])
    pull = weighted @ out["height"][..., None] + _AXIS_PRIOR * direct[..., None]
    return functional.normalize((adjugate @ pull)[..., 0], dim=1)


def doubled_turn(vectors: Tensor) -> Tensor:
    """(..., 2) squared as complex numbers, which ONNX lacks."""
    x, y = vectors.unbind(-1)
    return torch.stack([x * x - y * y, 2 * x * y], dim=-1)


def _trust(out: Tensors, vote: str) -> Tensor:
    """(B, N, 1) weights that sum to 1, mostly on the container."""
    return (out[vote] + 2 * functional.logsigmoid(out["mask"].detach())).softmax(dim=1)[..., None]
