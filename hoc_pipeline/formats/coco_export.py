"""COCO instances: the container, the person, and the photo's unlabelled things as crowds."""

from collections.abc import Iterator, Mapping
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from hoc_pipeline.core.vocabulary import CATEGORIES, Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.formats.contents import json_file
from hoc_pipeline.formats.exporter import Exporter, Files, Slot, frame_list
from hoc_pipeline.pictures.images import encode_image

CATEGORY_IDS = {name: number for number, name in enumerate((*CATEGORIES, "person"), 1)}
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


class CocoExporter(Exporter):
    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        things = {frame.category: frame.object_mask, "person": frame.hand_mask}
        record = {
            "width": frame.camera.width,
            "height": frame.camera.height,
            "things": {name: coco_region(mask) for name, mask in things.items() if mask.any()},
            "crowds": [coco_region(mask) for mask in _ignored_things(frame)],
        }
        return {_image_path(slot): encode_image(frame.rgb, ".jpg", _JPEG)}, record

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        images, annotations = [], []
        for slot, record in records.items():
            image = {"id": slot.index + 1, "file_name": _image_name(slot), "frame": slot.id}
            images.append(image | {side: record[side] for side in ("width", "height")})
            # A crowd excuses only detections of its own category, and nobody knows what these things are.
            regions = [(name, region, 0) for name, region in record["things"].items()]
            regions += [(name, region, 1) for region in record["crowds"] for name in CATEGORY_IDS]
            annotations += [
                {"image_id": image["id"], "category_id": CATEGORY_IDS[name], "iscrowd": crowd, **region}
                for name, region, crowd in regions
            ]
        categories = [
            {"id": number, "name": name, "supercategory": "container" if name in CATEGORIES else name}
            for name, number in CATEGORY_IDS.items()
        ]
        instances = coco_file(f"Hand-held containers, {split} split", images, annotations, categories)
        paths = {slot: _image_path(slot) for slot in records}
        return {f"annotations/instances_{split}.json": instances} | frame_list(split, paths)


def coco_region(mask: np.ndarray) -> dict[str, Any]:
    """An annotation's `segmentation`, `area` and `bbox` for an (H, W) bool mask. Run lengths lose no pixel."""
    runs = coco_mask.encode(np.asfortranarray(mask).view(np.uint8))
    return {
        "segmentation": {"size": list(mask.shape), "counts": runs["counts"].decode()},
        "area": int(coco_mask.area(runs)),
        "bbox": coco_mask.toBbox(runs).astype(int).tolist(),
    }


def coco_file(
    description: str, images: list[dict[str, Any]], annotations: list[dict[str, Any]], categories: list[dict[str, Any]]
) -> bytes:
    # From 1, because the evaluator takes a match with annotation 0 for no match.
    numbered = [{"id": number, **annotation} for number, annotation in enumerate(annotations, 1)]
    about = {"info": {"description": description}, "licenses": []}
    return json_file(about | {"categories": categories, "images": images, "annotations": numbered})


def _ignored_things(frame: Frame) -> Iterator[np.ndarray]:
    """One mask each, since a single box around them all would excuse detections anywhere between them."""
    if not frame.backdrop.ignore_mask.any():
        return
    count, labels = cv2.connectedComponents(frame.backdrop.ignore_mask.view(np.uint8))
    labels = np.asfortranarray(labels * frame.ignore_mask)
    yield from (mask for label in range(1, count) if (mask := labels == label).any())


def _image_name(slot: Slot) -> str:
    return f"{slot.index + 1:012d}.jpg"


def _image_path(slot: Slot) -> str:
    return f"images/{slot.split}/{_image_name(slot)}"
