"""Training examples for Mask R-CNN, from our frames and from other datasets' photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from pycocotools import mask as rle
from torchvision.ops import masks_to_boxes

from hoc_pipeline.backgrounds.image_files import read_rgb
from hoc_pipeline.core.vocabulary import CATEGORIES
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.models.nocs_rcnn.photos import Mask, Photo

CLASSES = ("background", *CATEGORIES, "person")
OUTSIDE_SHARE = 0.2
COCO_WEIGHT, OPEN_IMAGES_WEIGHT = 2, 1  # with the share above, 12 : 2 : 1

# At the network's resolution: "image" (3, h, w) uint8, "masks" (K, h, w) bool, "boxes" (K, 4) between pixel edges,
# "labels" (K,), "ignore" (h, w) bool. A frame adds "symmetry_deg", and its container's "nocs" (3, H, W) and
# "visible" (H, W) at the frame's own resolution, since NOCS must not be filtered.
Example = dict[str, Any]


@dataclass(frozen=True)
class MixedBatches:
    frames: Frames
    outside: Sequence[tuple[int, Sequence[Photo]]]  # each dataset's weight and photos
    batch: int
    long_side: int

    def __call__(self, rng: np.random.Generator) -> list[Example]:
        return [self._example(rng) for _ in range(self.batch)]

    def _example(self, rng: np.random.Generator) -> Example:
        if self.outside and rng.random() < OUTSIDE_SHARE:
            weights = np.array([weight for weight, _ in self.outside])
            _, photos = self.outside[rng.choice(len(weights), p=weights / weights.sum())]
            return photo_example(photos[rng.integers(len(photos))], self.long_side)
        return frame_example(self.frames[int(rng.integers(len(self.frames)))], self.long_side)


def frame_example(frame: Frame, long_side: int) -> Example:
    instances = [(frame.category, frame.object_mask), ("person", frame.hand_mask)]
    return _example(frame.rgb, instances, [frame.ignore_mask], long_side) | {
        "nocs": torch.from_numpy(frame.nocs).permute(2, 0, 1),
        "visible": torch.from_numpy(frame.object_mask),
        "symmetry_deg": frame.symmetry_deg,
    }


def photo_example(photo: Photo, long_side: int) -> Example:
    instances = [(name, _decoded(mask)) for name, mask in photo.instances]
    return _example(read_rgb(photo.path), instances, [_decoded(mask) for mask in photo.crowds], long_side)


def network_image(rgb: np.ndarray, long_side: int) -> torch.Tensor:
    """(H, W, 3) uint8 to (3, h, w) uint8 with that long side."""
    scale = long_side / max(rgb.shape[:2])
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return torch.from_numpy(cv2.resize(rgb, size, interpolation=method)).permute(2, 0, 1)


def _example(
    rgb: np.ndarray, instances: Sequence[tuple[str, np.ndarray]], ignored: Sequence[np.ndarray], long_side: int
) -> Example:
    image = network_image(rgb, long_side)
    _, height, width = image.shape

    def fitted(masks: Sequence[np.ndarray]) -> torch.Tensor:
        resized = [cv2.resize(mask.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA) for mask in masks]
        return torch.from_numpy(np.reshape(resized, (-1, height, width)) >= 0.5)

    masks = fitted([mask for _, mask in instances])
    seen = masks.flatten(1).any(dim=1)
    return {
        "image": image,
        "masks": masks[seen],
        "boxes": masks_to_boxes(masks[seen]) + torch.tensor([0, 0, 1, 1]),
        "labels": torch.tensor([CLASSES.index(name) for name, _ in instances], dtype=torch.int64)[seen],
        "ignore": fitted(ignored).any(dim=0),
    }


def _decoded(mask: Mask) -> np.ndarray:
    return read_rgb(mask).any(axis=2) if isinstance(mask, Path) else rle.decode(mask) > 0
