"""A dataset in CHOC's layout. What that has no place for, such as a camera per background, goes in extra files."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.formats.choc import layout
from hoc_pipeline.formats.contents import depth_file, json_file
from hoc_pipeline.formats.exporter import ExportedObject, Exporter, Files, Slot, frame_list
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.pictures.images import to_bytes

_GRASPS = list(itertools.product(layout.HAND_SIDES, layout.GRASP_TYPES))
_GRASP_OFFSETS = {f"{side}_{kind}": offset for offset, (side, kind) in enumerate(_GRASPS)}


class ChocExporter(Exporter):
    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        quaternion, location = layout.stored_from_base(
            frame.rotation, frame.translation - frame.rotation[:, 2] * frame.size[2] / 2
        )
        annotation = {
            "background_id": _background_id(slot.background) + ".png",
            "object_id": slot.object,
            "grasp_id": self._grasp_id(slot.object, frame.grasp),
            "flip_box": False,  # a flip is part of the pose
            "location_xyz": location.tolist(),
            "pose_quaternion_wxyz": quaternion.tolist(),
            "occlusion_ratio": 100 * frame.occlusion,
        }
        files = {kind: png_file(image) for kind, image in _images(frame).items()}
        files["annotations"] = json_file(annotation)
        return {_path(kind, slot): content for kind, content in files.items()}, None

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        return frame_list(split, {slot: _path("rgb", slot) for slot in records})

    def common_files(self, exported: Sequence[ExportedObject]) -> Files:
        categories = [{"id": code, "name": name} for code, name in enumerate(layout.CATEGORY_CODES)]
        objects = {"categories": categories, "objects": [_object_entry(item) for item in self.objects]}
        grasps = [
            {
                "id": self._grasp_id(item.number, f"{side}_{kind}"),
                "object_string": item.name,
                "object_id": item.number,
                "object_category": layout.CATEGORY_CODES.index(item.category),
                "hand_side": layout.HAND_SIDES.index(side),
                "grasp_type": layout.GRASP_TYPES.index(kind),
            }
            for item in self.objects
            for side, kind in _GRASPS
        ]
        files = {
            f"{layout.FRAMES_FOLDER}/{layout.EXTRA_FOLDER}/{layout.OBJECTS_FILE}": json_file(objects),
            layout.GRASPS_FILE: json_file({"categories": categories, "grasps": grasps}),
        }
        for number, name in enumerate(self.backgrounds):
            backdrop, stem = self.dataset.backdrop(name), _background_id(number)
            files[f"backgrounds/rgb/{stem}.png"] = png_file(backdrop.rgb)
            if backdrop.depth_m.any():
                files[f"backgrounds/depth/{stem}.png"] = depth_file(backdrop.depth_m)
            camera = asdict(backdrop.camera) | {"name": name, "synthetic": backdrop.synthetic}
            files[f"backgrounds/camera/{stem}.json"] = json_file(camera)
        return files

    def _grasp_id(self, object_number: int, grasp: str | None) -> int | None:
        if grasp is None:
            return None
        if grasp not in _GRASP_OFFSETS:  # imported without its type, so it gets an id that no entry has
            return len(self.objects) * len(_GRASPS)
        return object_number * len(_GRASPS) + _GRASP_OFFSETS[grasp]


def _images(frame: Frame) -> dict[str, np.ndarray]:
    foreground, shape = frame.foreground, frame.camera.shape
    window, amodal = foreground.window.slices, foreground.object_depth_m > 0
    mask = np.zeros(shape, np.uint8)
    mask[window][foreground.object_mask] = layout.MASK_VALUES[frame.category]
    mask[window][foreground.hand_mask] = layout.HAND_VALUE
    depth_mm = np.zeros(shape, np.uint16)
    # Rounded down, as the release's is.
    depth_mm[window] = 1000 * np.where(foreground.object_mask, foreground.object_depth_m, foreground.hand_depth_m)
    nocs = np.full((*shape, 3), layout.NOCS_BACKGROUND, np.uint8)
    nocs[window][amodal] = to_bytes(frame.window_nocs[amodal])
    return {"rgb": frame.rgb, "depth": cv2.merge([depth_mm] * 3), "mask": mask, "nocs": nocs}


def _object_entry(item: ExportedObject) -> dict[str, Any]:
    return {
        "id": item.number,
        "category": layout.CATEGORY_CODES.index(item.category),
        "name": item.name,
        "shapenet_name": item.name,
        **dict(zip(("width", "depth", "height"), item.size.tolist(), strict=True)),
        "symmetry_deg": item.symmetry_deg,
        "transparent": item.transparent,
        "split": item.split,
    }


def _background_id(number: int) -> str:
    return f"{number + 1:06d}"


def _path(kind: str, slot: Slot) -> str:
    return f"{layout.FRAMES_FOLDER}/{layout.frame_path(kind, slot.index + 1)}"
