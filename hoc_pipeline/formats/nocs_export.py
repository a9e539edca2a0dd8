"""The layout of the NOCS "Real" dataset. Its object frame has y up, and its images store 1 - z in the blue channel."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import CATEGORIES, Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.formats.contents import depth_file, json_file, lines_of
from hoc_pipeline.formats.exporter import ExportedObject, Exporter, Files, Slot, frame_list
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.pictures.images import to_bytes

CLASS_IDS = {name: number for number, name in enumerate(CATEGORIES, 1)}
_Y_UP_FROM_OBJECT = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_INSTANCE, _NO_INSTANCE = 1, 255


class NocsExporter(Exporter):
    has_models = True

    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        model = _model_name(self.objects[slot.object])
        files = {
            "color.png": png_file(frame.rgb),
            "depth.png": depth_file(frame.depth),
            "sensor.png": depth_file(frame.sensor_depth),
            "mask.png": png_file(np.where(frame.object_mask, np.uint8(_INSTANCE), np.uint8(_NO_INSTANCE))),
            "coord.png": png_file(_coord_image(frame)),
            "meta.txt": f"{_INSTANCE} {CLASS_IDS[frame.category]} {model}\n".encode(),
            "label.json": json_file(_label(frame, model)),
        }
        return {f"Real/{_stem(slot)}_{name}": content for name, content in files.items()}, None

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        listing = "".join(f"{_stem(slot)}\n" for slot in sorted(records, key=_stem)).encode()
        files = {f"Real/{split}_list_all.txt": listing, f"Real/{split}_list.txt": listing}
        for scene, number in {_scene(slot): slot.background for slot in records}.items():
            matrix = self.dataset.backdrop(self.backgrounds[number]).camera.matrix
            files[f"Real/{scene}/intrinsics.txt"] = lines_of("%r %r %r", matrix).encode()
        return files | frame_list(split, {slot: f"Real/{_stem(slot)}_color.png" for slot in records})

    def object_files(self, item: ExportedObject) -> Files:
        stem = f"obj_models/real_{item.split}/{_model_name(item)}"
        files = {f"{stem}.txt": lines_of("%.6f", _y_up_size(item.size)).encode()}
        if parts := self.mesh_of(item):
            vertices, faces = merged_triangles(parts)
            text = lines_of("v %.6f %.6f %.6f", vertices @ _Y_UP_FROM_OBJECT.T) + lines_of("f %d %d %d", faces + 1)
            files[f"{stem}.obj"] = text.encode()
        return files

    def common_files(self, exported: Sequence[ExportedObject]) -> Files:
        models = {
            _model_name(item): {"object": item.name, "symmetry_about_y_deg": item.symmetry_deg} for item in exported
        }
        return {"dataset_info.json": json_file({"synset_names": ["BG", *CLASS_IDS], "models": models})}


def _scene(slot: Slot) -> str:
    return f"{slot.split}/scene_{slot.background + 1}"


def _stem(slot: Slot) -> str:
    return f"{_scene(slot)}/{slot.in_scene:04d}"


def _model_name(item: ExportedObject) -> str:
    """Not the object's own name, as readers split meta.txt at spaces."""
    return f"{item.category}_{item.number + 1:03d}_norm"


def _y_up_size(size: np.ndarray) -> np.ndarray:
    return np.abs(_Y_UP_FROM_OBJECT) @ size


def _coord_image(frame: Frame) -> np.ndarray:
    visible = frame.foreground.object_mask
    centred = (frame.window_nocs[visible] - 0.5) @ _Y_UP_FROM_OBJECT.T
    image = np.zeros((*frame.camera.shape, 3), np.uint8)
    image[frame.foreground.window.slices][visible] = to_bytes(centred * (1, 1, -1) + 0.5)
    return image


def _label(frame: Frame, model: str) -> dict[str, Any]:
    """What the usual preprocessing would estimate from the images, under its names, but exact."""
    left, top, width, height = cv2.boundingRect(frame.object_mask.view(np.uint8))
    diagonal_m = float(np.linalg.norm(frame.size))
    return {
        "class_ids": [CLASS_IDS[frame.category]],
        "instance_ids": [_INSTANCE],
        "model_list": [model],
        "bboxes": [[top, left, top + height, left + width]],
        "scales": [diagonal_m],
        "sizes": [(_y_up_size(frame.size) / diagonal_m).tolist()],
        "rotations": [(frame.rotation @ _Y_UP_FROM_OBJECT.T).tolist()],
        "translations": [frame.translation.tolist()],
    }
