"""Frames from a camera to train on, with what little is known of them, and how weights remember them."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.rgbd import Rgbd
from hoc_pipeline.geometry.symmetry import Solid

_DIGEST_BYTES = 8


@dataclass(frozen=True, eq=False)
class RealContainer:
    category: str | None  # None for a thing that is taught neither as a container nor as none
    translation: np.ndarray  # (3,) metres
    rotation: np.ndarray | None  # (3, 3) object to camera. None, as is `size`, where only the centre is known
    size: np.ndarray | None  # (3,) metres
    symmetry_deg: int
    solid: Solid
    held: bool | None


@dataclass(frozen=True, eq=False)
class RealFrame:
    images: Rgbd
    containers: tuple[RealContainer, ...]
    unlabelled: np.ndarray  # (H, W) bool: where there may be other containers. All of it in an incomplete set


@dataclass(frozen=True)
class RealFrames:
    """Every real set with `use: train`, as one."""

    read: Callable[[], Iterator[RealFrame]]
    digests: frozenset[str]  # of every picture in the sets, including those that `read` skips
    fingerprint: str  # equal only for the same frames and truths


def picture_digest(rgb: np.ndarray) -> str | None:
    """The same for the same pixels, whatever file holds them. None for a blank picture, which any camera may give."""
    if rgb.min() == rgb.max():
        return None
    return hashlib.blake2b(np.ascontiguousarray(rgb).data, digest_size=_DIGEST_BYTES).hexdigest()
