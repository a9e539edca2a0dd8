"""COCO instances: every container and person that shows, with the photo's unlabelled things kept apart from them."""

from collections.abc import Iterator, Mapping
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.formats.contents import jpeg_file, json_file
from hoc_pipeline.formats.exporter import PERSON, Exporter, Files, Slot, frame_list


class CocoExporter(Exporter):
    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        image = {"id": slot.index + 1, "file_name": image_name(slot), "frame": slot.id}
        image |= {"width": frame.camera.width, "height": frame.camera.height}
        if frame.photo_ignore_mask.any():
            image["ignore"] = coco_region(frame.photo_ignore_mask)["segmentation"]
        things = [
            {"category_id": self.classes.index(name) + 1, "iscrowd": 0} | coco_region(mask) | more
            for name, mask, more in shown_instances(frame)
        ]
        crowds = [] if slot.split == "train" else [coco_region(mask) for mask in _ignored_things(frame)]
        return {image_path(slot): jpeg_file(frame.rgb)}, {"image": image, "things": things, "crowds": crowds}

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        description, images = f"Hand-held containers, {split} split", [record["image"] for record in records.values()]
        categories = [
            {"id": number, "name": name, "supercategory": PERSON if name == PERSON else "container"}
            for number, name in enumerate(self.classes, 1)
        ]
        things = [
            {"image_id": slot.index + 1} | thing for slot, record in records.items() for thing in record["things"]
        ]
        files = {f"annotations/instances_{split}.json": coco_file(description, images, things, categories)}
        if split != "train":
            # A crowd excuses only detections of its own category, and nobody knows what these things are.
            crowds = [
                {"image_id": slot.index + 1, "category_id": category["id"], "iscrowd": 1} | region
                for slot, record in records.items()
                for region in record["crowds"]
                for category in categories
            ]
            files[f"scoring/instances_{split}.json"] = coco_file(description, images, things + crowds, categories)
        return files | frame_list(split, {slot: image_path(slot) for slot in records})


def shown_instances(frame: Frame) -> Iterator[tuple[str, np.ndarray, dict[str, Any]]]:
    """Each container and person that shows: its class, its (H, W) mask, and what else is known of it."""
    for container in frame.containers:
        if container.visible_px:
            yield container.category, container.mask, {"object": container.object, "held": container.grasp is not None}
    yield from ((PERSON, mask, {}) for mask in frame.person_masks if mask.any())


def coco_region(mask: np.ndarray) -> dict[str, Any]:
    """An annotation's `segmentation`, `area` and `bbox` for an (H, W) bool mask. Run lengths lose no pixel."""
    runs = coco_mask.encode(cv2.transpose(mask.view(np.uint8)).T)  # by columns, and quicker than `np.asfortranarray`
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


def image_name(slot: Slot) -> str:
    return f"{slot.index + 1:012d}.jpg"


def image_path(slot: Slot) -> str:
    return f"images/{slot.split}/{image_name(slot)}"


def _ignored_things(frame: Frame) -> Iterator[np.ndarray]:
    """One mask each, since a single box around them all would excuse detections anywhere between them."""
    if not frame.backdrop.ignore_mask.any():
        return
    count, labels = cv2.connectedComponents(frame.backdrop.ignore_mask.view(np.uint8))
    labels = labels * frame.photo_ignore_mask
    yield from (mask for label in range(1, count) if (mask := labels == label).any())
