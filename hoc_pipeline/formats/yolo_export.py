"""The Ultralytics layout. A row is one polygon, from which its loader takes the box or the mask, as the task needs."""

import json
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import cv2
import numpy as np
from scipy.spatial import cKDTree

from hoc_pipeline.core.vocabulary import SPLITS, Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.formats.catalogue import ExportedObject
from hoc_pipeline.formats.coco_export import image_name, image_path, shown_instances
from hoc_pipeline.formats.contents import jpeg_file, lines_of
from hoc_pipeline.formats.exporter import Exporter, Files, Slot, frame_list

_PADDING_GREY = 114  # what its loader fills borders with
_INSET_PX = 0.05  # keeps a corner in its own pixel, through six decimals and float32


class YoloExporter(Exporter):
    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        rows = ""
        for name, mask, _ in shown_instances(frame):
            corners = polygon_of(mask) / (frame.camera.width, frame.camera.height)
            rows += lines_of(str(self.classes.index(name)) + " %.6f" * corners.size, corners.reshape(1, -1))
        # The layout cannot say "ignore this", and a real cup with no row would be taught and scored as background.
        rgb = frame.rgb.copy()
        rgb[frame.photo_ignore_mask] = _PADDING_GREY
        labels = f"labels/{slot.split}/{PurePosixPath(image_name(slot)).stem}.txt"
        return {image_path(slot): jpeg_file(rgb), labels: rows.encode()}, None

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        return frame_list(split, {slot: image_path(slot) for slot in records})

    def notes(self) -> list[str]:
        if any(self.dataset.backdrop(name).ignore_mask.any() for name in self.backgrounds):
            return ["The photos' own things have no labels, so they are painted grey. The coco export leaves them."]
        return []

    def common_files(self, records: Mapping[ExportedObject, Any]) -> Files:
        # With no `path`, the folders are found beside this file, wherever it is moved to.
        lines = [*(f"{split}: images/{split}" for split in SPLITS), "names:"]
        lines += [f"  {number}: {json.dumps(name, ensure_ascii=False)}" for number, name in enumerate(self.classes)]
        return {"data.yaml": "".join(f"{line}\n" for line in lines).encode()}


def polygon_of(mask: np.ndarray) -> np.ndarray:
    """(N, 2) corners, N >= 3, of one outline around an (H, W) bool mask, where pixel (0, 0) spans 0 to 1.

    Separate parts and holes are joined to it by the shortest cuts, there and back. Its bounds are the mask's box.
    """
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    patch = np.ascontiguousarray(mask[top : top + height, left : left + width]).view(np.uint8)
    contours = cv2.findContours(patch, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline, *rings = sorted((contour[:, 0] for contour in contours), key=len, reverse=True)
    for ring in rings:
        distances, nearest = cKDTree(outline).query(ring)
        start = int(distances.argmin())
        ring, cut = np.roll(ring, -start, axis=0), nearest[start]
        outline = np.concatenate([outline[: cut + 1], ring, ring[:1], outline[cut:]])
    # Each corner is the middle of a pixel, except that those on the box move out to its edge.
    outline = np.repeat(outline, 3, axis=0) if len(outline) < 3 else outline
    last = outline == (width - 1, height - 1)
    last[0] &= outline[0] > 0  # a mask that is one pixel thin needs a corner on either edge
    within = np.where(last, 1 - _INSET_PX, np.where(outline == 0, _INSET_PX, 0.5))
    return outline + within + (left, top)
