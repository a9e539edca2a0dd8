"""Frames as batches for PyTorch. Torch is imported only when a batch is made, so that reading needs none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.dataset.labels import LABEL_DEFAULTS, LABEL_NAMES

_IMAGES = (
    *("rgb", "depth", "sensor_depth", "nocs", "instances"),
    *("object_mask", "hand_mask", "amodal_mask", "ignore_mask", "photo_ignore_mask", "person_mask"),
)
_VALUES = ("id", "split", "background", "intrinsics", "hand_joints")
_OPTIONAL = {"grasp", *(name for name, default in LABEL_DEFAULTS.items() if default is None)}


def collate(frames: Sequence[Frame]) -> dict[str, Any]:
    """The frames' fields by name: arrays and numbers as tensors, with the frame first, and the rest as lists.

    Images of different sizes are padded with zeros on the right and below, which leaves the intrinsics true, and
    `image_size` has each one's own (height, width). `containers` has a dict for each frame, with the container first.
    """
    shapes = [frame.camera.shape for frame in frames]
    height, width = np.max(shapes, axis=0)
    batch = {name: _stacked([getattr(frame, name) for frame in frames], name) for name in (*_VALUES, *LABEL_NAMES)}
    for name in _IMAGES:
        batch[name] = _stacked([_padded(getattr(frame, name), height, width) for frame in frames], name)
    containers = [_containers(frame.containers, height, width) for frame in frames]
    return batch | {"image_size": _stacked(shapes, "image_size"), "containers": containers}


def register_collate() -> None:
    """Makes `collate` what torch's default does with frames, by the table that torch documents for this."""
    from torch.utils.data._utils.collate import default_collate_fn_map

    default_collate_fn_map.setdefault(Frame, lambda frames, **_: collate(frames))


def _containers(containers: Sequence[FrameContainer], height: int, width: int) -> dict[str, Any]:
    columns = {name: _stacked([getattr(container, name) for container in containers], name) for name in LABEL_NAMES}
    for name in ("mask", "amodal_mask"):
        columns[name] = _stacked([_padded(getattr(container, name), height, width) for container in containers], name)
    return columns


def _padded(image: np.ndarray, height: int, width: int) -> np.ndarray:
    missing = (0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)
    return image if image.shape[:2] == (height, width) else np.pad(image, missing[: image.ndim])


def _stacked(values: list[Any], name: str) -> Any:
    import torch

    if name in _OPTIONAL or isinstance(values[0], str):
        return values
    stacked = torch.from_numpy(np.stack(values))
    return stacked.float() if stacked.is_floating_point() else stacked
