"""The layout of the NOCS "Real" dataset. Its object frame has y up, and its images store 1 - z in the blue channel."""

import re
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.formats.catalogue import ExportedObject
from hoc_pipeline.formats.contents import depth_file, json_file, lines_of
from hoc_pipeline.formats.exporter import Exporter, Files, Slot, frame_list
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import object_from_nocs, pose_matrix
from hoc_pipeline.geometry.symmetry import NO_SYMMETRY, SQUARE_TOLERANCE
from hoc_pipeline.pictures.images import to_bytes

_Y_UP_FROM_OBJECT = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_NO_INSTANCE = 255
_HANDLE_SEEN = 0.01  # of a mug's visible pixels: a handle that just peeps out
_HANDLE_FROM = 1.03  # of the body's width, which leaves room for a lip


class NocsExporter(Exporter):
    has_models = True

    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        mask = np.full(frame.camera.shape, _NO_INSTANCE, np.uint8)
        coord = np.zeros((*frame.camera.shape, 3), np.uint8)
        meta, labels = "", []
        for container in frame.containers:
            instance, class_id = container.index + 1, self.categories.index(container.category) + 1
            model, window, visible = (
                _model_name(self.objects[container]),
                container.window.slices,
                container.window_mask,
            )
            meta += f"{instance} {class_id} {model}\n"
            if container.visible_px:
                centred = (container.window_nocs[visible] - 0.5) @ _Y_UP_FROM_OBJECT.T
                mask[window][visible], coord[window][visible] = instance, to_bytes(centred * (1, 1, -1) + 0.5)
                labels.append(
                    {"class_ids": class_id, "instance_ids": instance, "model_list": model} | nocs_label(container)
                )
        files = {
            "color.png": png_file(frame.rgb),
            "depth.png": depth_file(frame.depth),
            "sensor.png": depth_file(frame.sensor_depth),
            "mask.png": png_file(mask),
            "coord.png": png_file(coord),
            "meta.txt": meta.encode(),
            "label.json": json_file({key: [label[key] for label in labels] for key in next(iter(labels), ())}),
        }
        return {f"Real/{_stem(slot)}_{name}": content for name, content in files.items()}, bool(labels)

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        slots = sorted(records, key=_stem)
        # Readers pick one of a frame's labels, so the shorter list leaves out any frame in which no container shows.
        lists = {"list_all": slots, "list": [slot for slot in slots if records[slot]]}
        files = {
            f"Real/{split}_{name}.txt": "".join(f"{_stem(slot)}\n" for slot in listed).encode()
            for name, listed in lists.items()
        }
        for scene, number in {_scene(slot): slot.background for slot in records}.items():
            matrix = self.dataset.backdrop(self.backgrounds[number]).camera.matrix
            files[f"Real/{scene}/intrinsics.txt"] = lines_of("%r %r %r", matrix).encode()
        return files | frame_list(split, {slot: f"Real/{_stem(slot)}_color.png" for slot in records})

    def object_files(self, item: ExportedObject) -> tuple[Files, Any]:
        texts = {"txt": lines_of("%.6f", _y_up_size(item.labels.size))}
        if parts := self.objects.mesh_of(item):
            vertices, faces = merged_triangles(parts)
            texts["obj"] = lines_of("v %.6f %.6f %.6f", vertices @ _Y_UP_FROM_OBJECT.T) + lines_of(
                "f %d %d %d", faces + 1
            )
        stems = [f"obj_models/real_{split}/{_model_name(item)}" for split in item.splits]
        return {f"{stem}.{suffix}": text.encode() for stem in stems for suffix, text in texts.items()}, None

    def common_files(self, records: Mapping[ExportedObject, Any]) -> Files:
        models = {
            _model_name(item): {
                "object": item.labels.object,
                "symmetry_about_y_deg": item.labels.symmetry_deg,
                "solid": item.labels.solid,
            }
            for item in records
        }
        return {"dataset_info.json": json_file({"synset_names": ["BG", *self.categories], "models": models})}


def _scene(slot: Slot) -> str:
    return f"{slot.split}/scene_{slot.background + 1}"


def _stem(slot: Slot) -> str:
    return f"{_scene(slot)}/{slot.in_scene:04d}"


def _model_name(item: ExportedObject) -> str:
    """Plain and short, as readers split meta.txt at spaces and file names at dots."""
    return f"{re.sub('[^a-z0-9]', '-', item.labels.category)[:40]}_{item.number + 1:03d}_norm"


def _y_up_size(size: np.ndarray) -> np.ndarray:
    return np.abs(_Y_UP_FROM_OBJECT) @ size


def nocs_label(container: FrameContainer) -> dict[str, Any]:
    """What the usual preprocessing would estimate from the images, under its names, but exact."""
    left, top, width, height = cv2.boundingRect(container.mask.view(np.uint8))
    diagonal_m, rotation = float(np.linalg.norm(container.size)), container.rotation @ _Y_UP_FROM_OBJECT.T
    size = (_y_up_size(container.size) / diagonal_m).tolist()
    return {
        "bboxes": [top, left, top + height, left + width],
        "scales": diagonal_m,
        "size": size,
        "sizes": size,
        "rotations": rotation.tolist(),
        "translations": container.translation.tolist(),
        "poses": pose_matrix(diagonal_m * rotation, container.translation).tolist(),
        "handle_visibility": int(not _hides_its_handle(container)),
    }


def _hides_its_handle(container: FrameContainer) -> bool:
    """Readers then score it as round. A handle is what lies along +x beyond a body that is as long as it is wide."""
    length, width, _ = container.size
    if container.symmetry_deg != NO_SYMMETRY or container.category == "box" or length < (1 + SQUARE_TOLERANCE) * width:
        return False
    along = object_from_nocs(container.window_nocs[container.window_mask], container.size)[:, 0]
    return bool(np.mean(along + length / 2 > _HANDLE_FROM * width) < _HANDLE_SEEN)
