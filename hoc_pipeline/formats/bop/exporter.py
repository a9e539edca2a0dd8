"""BOP's scene-wise layout. A scene is one background's frames in one split, so it has one camera."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import DEPTH_UNIT_M
from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.evaluation.records import MIN_VISIBLE_SHARE
from hoc_pipeline.formats.bop.models import MM, model_files, model_info
from hoc_pipeline.formats.bop.silhouettes import may_leave_the_image, pixels_outside
from hoc_pipeline.formats.catalogue import ExportedObject
from hoc_pipeline.formats.coco_export import coco_file, coco_region
from hoc_pipeline.formats.contents import depth_file, json_file
from hoc_pipeline.formats.exporter import Exporter, Files, Slot, frame_list
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.geometry.camera import Camera

_NO_BOX = [-1, -1, -1, -1]
_DEPTH_SCALE = DEPTH_UNIT_M * MM


class BopExporter(Exporter):
    has_models = True

    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        scene, image = _scene(slot), f"{slot.in_scene:06d}"
        files = {
            _rgb_path(slot): png_file(frame.rgb),
            f"{scene}/depth/{image}.png": depth_file(frame.depth),
            f"{scene}/depth_sensor/{image}.png": depth_file(frame.sensor_depth),
        }
        instances = []
        for container in frame.containers:
            files[f"{scene}/mask/{image}_{container.index:06d}.png"] = png_file(container.amodal_mask)
            files[f"{scene}/mask_visib/{image}_{container.index:06d}.png"] = png_file(container.mask)
            gt = {
                "obj_id": self.objects[container].number + 1,
                "cam_R_m2c": container.rotation.ravel().tolist(),
                "cam_t_m2c": (container.translation * MM).tolist(),
            }
            coco = coco_region(container.mask) | {"bbox": cv2.boundingRect(container.amodal_mask.view(np.uint8))}
            instances.append({"gt": gt, "gt_info": self._gt_info(frame, container), "coco": coco})
        return files, instances

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        scenes: dict[str, dict[Slot, Any]] = defaultdict(dict)
        for slot, record in records.items():
            scenes[_scene(slot)][slot] = record
        files = frame_list(split, {slot: _rgb_path(slot) for slot in records})
        for scene, its_records in scenes.items():
            files |= {f"{scene}/{name}": content for name, content in self._scene_files(its_records).items()}
        if split == "test":
            files["test_targets_bop19.json"] = json_file(
                [
                    _image_of(slot) | {"obj_id": obj_id, "inst_count": count}
                    for slot, instances in records.items()
                    for obj_id, count in Counter(
                        found["gt"]["obj_id"] for found in filter(_is_target, instances)
                    ).items()
                ]
            )
            files["test_targets_bop24.json"] = json_file([_image_of(slot) for slot in records])
        return files

    def object_files(self, item: ExportedObject) -> tuple[Files, Any]:
        if parts := self.objects.mesh_of(item):
            return model_files(f"obj_{item.number + 1:06d}", parts), model_info(item.labels, parts)
        return {}, None

    def common_files(self, records: Mapping[ExportedObject, Any]) -> Files:
        about = {
            "description": "Hand-held containers, exported by hoc",
            "objects": {item.number + 1: _object_about(item) for item in self.objects},
            "scenes": dict(enumerate(self.backgrounds, 1)),
        }
        camera = asdict(self._camera(0)) | {"depth_scale": _DEPTH_SCALE}
        files = {"dataset_info.json": json_file(about), "camera.json": json_file(camera)}
        # Readers open a model for every entry, so the splits that were not exported have none.
        if infos := {item.number + 1: info for item, info in records.items() if info}:
            files |= {f"{folder}/models_info.json": json_file(infos) for folder in ("models", "models_eval")}
        return files

    def _camera(self, background: int) -> Camera:
        return self.dataset.backdrop(self.backgrounds[background]).camera

    def _scene_files(self, records: Mapping[Slot, Any]) -> Files:
        camera = self._camera(next(iter(records)).background)
        view = {"cam_K": camera.matrix.ravel().tolist(), "depth_scale": _DEPTH_SCALE}
        sides = {"width": camera.width, "height": camera.height}
        images = [{"id": slot.in_scene, "file_name": f"rgb/{slot.in_scene:06d}.png", **sides} for slot in records]
        annotations = [
            {
                "image_id": slot.in_scene,
                "category_id": found["gt"]["obj_id"],
                "iscrowd": 0,
                "ignore": not _is_target(found),
            }
            | found["coco"]
            for slot, instances in records.items()
            for found in instances
            if found["coco"]["area"]
        ]
        categories = [
            {"id": item.number + 1, "name": str(item.number + 1), "supercategory": item.labels.category}
            for item in self.objects
        ]
        files = {
            f"scene_{key}.json": json_file({slot.in_scene: [found[key] for found in records[slot]] for slot in records})
            for key in ("gt", "gt_info")
        }
        return files | {
            "scene_camera.json": json_file({slot.in_scene: view for slot in records}),
            "scene_gt_coco.json": coco_file("One BOP scene", images, annotations, categories),
        }

    def _gt_info(self, frame: Frame, container: FrameContainer) -> dict[str, Any]:
        amodal, window = container.window_depth_m > 0, container.window
        whole, visible = (
            np.argwhere(mask)[:, ::-1] + (window.left, window.top) for mask in (amodal, container.window_mask)
        )
        if may_leave_the_image(container) and (parts := self.objects.mesh_of(self.objects[container])):
            whole = np.concatenate([whole, pixels_outside(container, parts)])
        return {
            "bbox_obj": _box(whole) if len(visible) else _NO_BOX,
            "bbox_visib": _box(visible) if len(visible) else _NO_BOX,
            "px_count_all": len(whole),
            "px_count_valid": int(np.count_nonzero(frame.depth[window.slices][amodal])),
            "px_count_visib": len(visible),
            "visib_fract": len(visible) / max(len(whole), 1),
        }


def _scene(slot: Slot) -> str:
    return f"{slot.split}/{slot.background + 1:06d}"


def _rgb_path(slot: Slot) -> str:
    return f"{_scene(slot)}/rgb/{slot.in_scene:06d}.png"


def _image_of(slot: Slot) -> dict[str, int]:
    return {"scene_id": slot.background + 1, "im_id": slot.in_scene}


def _is_target(instance: dict[str, Any]) -> bool:
    return instance["gt_info"]["visib_fract"] >= MIN_VISIBLE_SHARE


def _object_about(item: ExportedObject) -> dict[str, Any]:
    labels, split = item.labels, item.splits[0] if item.splits else None
    about = {"name": labels.object, "category": labels.category, "split": split, "size": (labels.size * MM).tolist()}
    return about | {"companion": not item.is_main, "spilled": labels.spilled}


def _box(pixels: np.ndarray) -> list[int]:
    """(x, y, width, height) of (N, 2) pixels. BOP's toolkit measures from the first pixel's centre to the last's."""
    return [*pixels.min(axis=0).tolist(), *np.ptp(pixels, axis=0).tolist()]
