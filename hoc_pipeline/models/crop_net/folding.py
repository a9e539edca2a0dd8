"""Making a network quicker once it has stopped learning."""

from copy import deepcopy
from itertools import pairwise
from typing import TypeVar

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

Network = TypeVar("Network", bound=nn.Module)


def folded(net: Network) -> Network:
    """`net`, which is in eval mode, with each batch norm merged in place into the convolution before it."""
    for module in list(net.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(module, norm_name, getattr(norm, "act", nn.Identity()))  # timm's norms carry the activation
    return net


def frozen_copy(net: Network) -> Network:
    return folded(deepcopy(net).eval().requires_grad_(False))
