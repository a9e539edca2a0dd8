"""Training examples for Mask R-CNN, from our frames and from other datasets' photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from pycocotools import mask as rle
from torchvision.ops import masks_to_boxes

from hoc_pipeline.backgrounds.image_files import read_rgb
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.models.nocs_rcnn.photos import Mask, Photo
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER

_LEAST_VISIBLE = 0.1  # a companion that shows less of itself is an ignore region
OUTSIDE_SHARE = 0.2
COCO_WEIGHT, OPEN_IMAGES_WEIGHT = 2, 1  # with the share above, 12 : 2 : 1

# At the network's resolution: "image" (3, h, w) uint8, "masks" (K, h, w) bool, "boxes" (K, 4) between pixel edges,
# "labels" (K,), "ignore" (h, w) bool. A frame's containers come first among the K. It adds "hands" (h, w) bool, and
# "containers", a list with each one's "number", "held", "symmetry_deg" and "solid". At its own resolution, since NOCS
# must not be filtered, it adds "nocs" (3, H, W) of all that shows, and "numbers" (H, W), whose each pixel is.
Example = dict[str, Any]


@dataclass(frozen=True)
class MixedBatches:
    frames: Frames
    outside: Sequence[tuple[int, Sequence[Photo]]]  # each dataset's weight and photos
    batch: int
    long_side: int
    classes: tuple[str, ...]

    def __call__(self, rng: np.random.Generator) -> list[Example]:
        return [self._example(rng) for _ in range(self.batch)]

    def _example(self, rng: np.random.Generator) -> Example:
        if self.outside and rng.random() < OUTSIDE_SHARE:
            weights = np.array([weight for weight, _ in self.outside])
            _, photos = self.outside[rng.choice(len(weights), p=weights / weights.sum())]
            return photo_example(photos[rng.integers(len(photos))], self.long_side, self.classes)
        return frame_example(self.frames[int(rng.integers(len(self.frames)))], self.long_side, self.classes)


def classes_of(categories: Sequence[str]) -> tuple[str, ...]:
    return ("background", *categories, "person")


def frame_example(frame: Frame, long_side: int, classes: tuple[str, ...]) -> Example:
    shown = [one for one in frame.containers if one.index == 0 or one.occlusion <= 1 - _LEAST_VISIBLE]
    hidden = [one.mask for one in frame.containers if one not in shown]
    instances = [(one.category, one.mask) for one in shown] + [("person", mask) for mask in frame.person_masks]
    example, seen = _example(frame.rgb, instances, [frame.photo_ignore_mask, *hidden], long_side, classes)
    nocs = np.zeros((*frame.camera.shape, 3), np.float32)
    for one in shown:
        np.copyto(nocs[one.window.slices], one.window_nocs, where=one.window_mask[..., None])
    return example | {
        "hands": _fitted([one.hand_mask for one in shown], example["image"]).any(dim=0),
        "nocs": torch.from_numpy(nocs).permute(2, 0, 1),
        "numbers": torch.from_numpy(frame.instances),
        "containers": [
            {
                "number": FIRST_CONTAINER + one.index,
                "held": one.grasp is not None,
                "symmetry_deg": one.symmetry_deg,
                "solid": one.solid,
            }
            for one in compress(shown, seen)
        ],
    }


def photo_example(photo: Photo, long_side: int, classes: tuple[str, ...]) -> Example:
    instances = [(name, _decoded(mask)) for name, mask in photo.instances]
    return _example(read_rgb(photo.path), instances, [_decoded(mask) for mask in photo.crowds], long_side, classes)[0]


def network_image(rgb: np.ndarray, long_side: int) -> torch.Tensor:
    """(H, W, 3) uint8 to (3, h, w) uint8 with that long side."""
    scale = long_side / max(rgb.shape[:2])
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return torch.from_numpy(cv2.resize(rgb, size, interpolation=method)).permute(2, 0, 1)


def _example(
    rgb: np.ndarray,
    instances: Sequence[tuple[str, np.ndarray]],
    ignored: Sequence[np.ndarray],
    long_side: int,
    classes: tuple[str, ...],
) -> tuple[Example, list[bool]]:
    """Also gives, for each instance, whether any of it is left at the network's resolution."""
    image = network_image(rgb, long_side)
    masks = _fitted([mask for _, mask in instances], image)
    seen = masks.flatten(1).any(dim=1)
    example = {
        "image": image,
        "masks": masks[seen],
        "boxes": masks_to_boxes(masks[seen]) + torch.tensor([0, 0, 1, 1]),
        "labels": torch.tensor([classes.index(name) for name, _ in instances], dtype=torch.int64)[seen],
        "ignore": _fitted(ignored, image).any(dim=0),
    }
    return example, seen.tolist()


def _fitted(masks: Sequence[np.ndarray], image: torch.Tensor) -> torch.Tensor:
    _, height, width = image.shape
    resized = [cv2.resize(mask.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA) for mask in masks]
    return torch.from_numpy(np.reshape(resized, (-1, height, width)) >= 0.5)


def _decoded(mask: Mask) -> np.ndarray:
    return read_rgb(mask).any(axis=2) if isinstance(mask, Path) else rle.decode(mask) > 0
