"""A dataset in CHOC's layout. What that has no place for, such as a camera per background, goes in extra files."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.formats.catalogue import ExportedObject
from hoc_pipeline.formats.choc import layout
from hoc_pipeline.formats.contents import depth_file, json_file
from hoc_pipeline.formats.exporter import PERSON, Exporter, Files, Slot, frame_list
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.pictures.images import to_bytes
from hoc_pipeline.rendering.foreground import PHOTO, THING

_GRASPS = list(itertools.product(layout.HAND_SIDES, layout.GRASP_TYPES))
_GRASP_OFFSETS = {f"{side}_{kind}": offset for offset, (side, kind) in enumerate(_GRASPS)}


class ChocExporter(Exporter):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        own = self.categories[len(layout.CATEGORY_CODES) :]
        if len(own) > len(layout.SPARE_MASK_VALUES):
            limit = len(layout.MASK_VALUES) + len(layout.SPARE_MASK_VALUES)
            raise HocError(f"{dataset.workspace.root}: a CHOC mask can tell {limit} categories apart. Export as nocs.")
        self._mask_values = layout.MASK_VALUES | dict(zip(own, layout.SPARE_MASK_VALUES, strict=False))
        # The authors' code takes a code plus one for the class, and class 4 for the person. So no category has code 3.
        self._codes = self.classes if own else layout.CATEGORY_CODES
        self._mains = {item.labels.object: item for item in self.objects if item.is_main}
        self._ids = {name: number for number, name in enumerate(self._mains)}

    def notes(self) -> list[str]:
        notes = []
        if own := self._codes[len(layout.CATEGORY_CODES) + 1 :]:
            notes.append(
                f"CHOC has no codes for {', '.join(own)}. They have new ones, which object_datastructure.json lists "
                "and the authors' code does not know."
            )
        if not all(item.is_main for item in self.objects):
            notes.append(
                "CHOC labels one container in a frame. The others are marked in mixed-reality/ignore/; "
                "the nocs and bop exports label them all."
            )
        return notes

    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        quaternion, location = layout.stored_from_base(
            frame.rotation, frame.translation - frame.rotation[:, 2] * frame.size[2] / 2
        )
        annotation = {
            "background_id": _background_id(slot.background) + ".png",
            "object_id": self._ids[frame.object],
            "grasp_id": self._grasp_id(frame.object, frame.grasp),
            "flip_box": False,  # a flip is part of the pose
            "location_xyz": location.tolist(),
            "pose_quaternion_wxyz": quaternion.tolist(),
            "occlusion_ratio": 100 * frame.occlusion,
        }
        if unlabelled := _unlabelled(frame):
            annotation["unlabelled"] = unlabelled
        files = {kind: png_file(image) for kind, image in _images(frame, self._mask_values[frame.category]).items()}
        files["annotations"] = json_file(annotation)
        return {_path(kind, slot): content for kind, content in files.items()}, None

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        return frame_list(split, {slot: _path("rgb", slot) for slot in records})

    def common_files(self, records: Mapping[ExportedObject, Any]) -> Files:
        categories = [self._category_entry(name) for name in self._codes]
        objects = {"categories": categories, "objects": [self._object_entry(item) for item in self._mains.values()]}
        grasps = [
            {
                "id": self._grasp_id(name, f"{side}_{kind}"),
                "object_string": name,
                "object_id": self._ids[name],
                "object_category": self._codes.index(item.labels.category),
                "hand_side": layout.HAND_SIDES.index(side),
                "grasp_type": layout.GRASP_TYPES.index(kind),
            }
            for name, item in self._mains.items()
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

    def _grasp_id(self, name: str, grasp: str | None) -> int | None:
        if grasp is None:
            return None
        if grasp not in _GRASP_OFFSETS:  # imported without its type, so it gets an id that no entry has
            return len(self._ids) * len(_GRASPS)
        return self._ids[name] * len(_GRASPS) + _GRASP_OFFSETS[grasp]

    def _category_entry(self, name: str) -> dict[str, Any]:
        trained = [item.labels for item in self._mains.values() if "train" in item.splits]
        diagonals_m = [np.linalg.norm(labels.size) for labels in trained if labels.category == name]
        return {
            "id": self._codes.index(name),
            "name": name,
            "mask_value": layout.HAND_VALUE if name == PERSON else self._mask_values[name],
            "average_train_scale_factor": 1000 * float(np.mean(diagonals_m)) if diagonals_m else None,  # millimetres
        }

    def _object_entry(self, item: ExportedObject) -> dict[str, Any]:
        labels = item.labels
        entry = {
            "id": self._ids[labels.object],
            "category": self._codes.index(labels.category),
            "name": labels.object,
            "shapenet_name": labels.object,
            **dict(zip(("width", "depth", "height"), labels.size.tolist(), strict=True)),
            "scales": (labels.size / np.linalg.norm(labels.size)).tolist(),
            "symmetry_deg": labels.symmetry_deg,
            "solid": labels.solid,
            "transparent": labels.transparent,
            "split": next(iter(item.splits), None),
        }
        if labels.category not in layout.CATEGORY_CODES:
            entry["own_category"] = {"name": labels.category, "mask_value": self._mask_values[labels.category]}
        return entry


def _unlabelled(frame: Frame) -> list[str]:
    """What is rendered beside the main container and the arm that holds it."""
    shown = {
        "containers": any(container.visible_px for container in frame.containers[1:]),
        "people": (frame.foreground.person_mask & ~frame.foreground.hand_mask).any(),
        "things": (frame.foreground.instances == THING).any(),
    }
    return [kind for kind, shows in shown.items() if shows]


def _images(frame: Frame, mask_value: int) -> dict[str, np.ndarray]:
    main, shape = frame.containers[0], frame.camera.shape
    mask = main.mask * np.uint8(mask_value) + main.hand_mask * np.uint8(layout.HAND_VALUE)
    depth_mm = (1000 * frame.depth * (mask > 0)).astype(np.uint16)  # rounded down, as the release's is
    nocs, amodal = np.full((*shape, 3), layout.NOCS_BACKGROUND, np.uint8), main.window_depth_m > 0
    nocs[main.window.slices][amodal] = to_bytes(main.window_nocs[amodal])
    ignore = frame.photo_ignore_mask | ((frame.instances != PHOTO) & (frame.instances != THING) & (mask == 0))
    return {"rgb": frame.rgb, "depth": cv2.merge([depth_mm] * 3), "mask": mask, "nocs": nocs, "ignore": ignore}


def _background_id(number: int) -> str:
    return f"{number + 1:06d}"


def _path(kind: str, slot: Slot) -> str:
    return f"{layout.FRAMES_FOLDER}/{layout.frame_path(kind, slot.index + 1)}"
