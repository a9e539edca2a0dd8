"""BOP's scene-wise layout. A scene is one background's frames in one split, so it has one camera."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import DEPTH_UNIT_M
from hoc_pipeline.core.vocabulary import Split
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.formats.bop.models import MM, model_files, model_info
from hoc_pipeline.formats.bop.silhouettes import Silhouettes, is_cut_off
from hoc_pipeline.formats.coco_export import coco_file, coco_region
from hoc_pipeline.formats.contents import depth_file, json_file
from hoc_pipeline.formats.exporter import ExportedObject, Exporter, Files, Slot, frame_list
from hoc_pipeline.formats.png import png_file
from hoc_pipeline.geometry.camera import Camera

MIN_TARGET_VISIBLE = 0.1  # BOP scores no instance of which less is seen
_DEPTH_SCALE = DEPTH_UNIT_M * MM


class BopExporter(Exporter):
    has_models = True

    def frame_files(self, frame: Frame, slot: Slot) -> tuple[Files, Any]:
        scene, image = _scene(slot), f"{slot.in_scene:06d}"
        files = {
            _rgb_path(slot): png_file(frame.rgb),
            f"{scene}/depth/{image}.png": depth_file(frame.depth),
            f"{scene}/depth_sensor/{image}.png": depth_file(frame.sensor_depth),
            f"{scene}/mask/{image}_000000.png": png_file(frame.amodal_mask),
            f"{scene}/mask_visib/{image}_000000.png": png_file(frame.object_mask),
        }
        pose = {"cam_R_m2c": frame.rotation.ravel().tolist(), "cam_t_m2c": (frame.translation * MM).tolist()}
        coco = coco_region(frame.object_mask) | {"bbox": cv2.boundingRect(frame.amodal_mask.view(np.uint8))}
        return files, {"gt": {"obj_id": slot.object + 1} | pose, "gt_info": self._gt_info(frame, slot), "coco": coco}

    def split_files(self, split: Split, records: Mapping[Slot, Any]) -> Files:
        scenes: dict[str, dict[Slot, Any]] = defaultdict(dict)
        for slot, record in records.items():
            scenes[_scene(slot)][slot] = record
        files = frame_list(split, {slot: _rgb_path(slot) for slot in records})
        for scene, its_records in scenes.items():
            files |= {f"{scene}/{name}": content for name, content in self._scene_files(its_records).items()}
        if split == "test":
            targets = [slot for slot, record in records.items() if _is_target(record)]
            files["test_targets_bop19.json"] = json_file(
                [_image_of(slot) | {"obj_id": slot.object + 1, "inst_count": 1} for slot in targets]
            )
            files["test_targets_bop24.json"] = json_file([_image_of(slot) for slot in records])
        return files

    def object_files(self, item: ExportedObject) -> Files:
        parts = self.mesh_of(item)
        return model_files(f"obj_{item.number + 1:06d}", parts) if parts else {}

    def common_files(self, exported: Sequence[ExportedObject]) -> Files:
        about = {
            "description": "Hand-held containers, exported by hoc",
            "objects": {item.number + 1: _object_about(item) for item in self.objects},
            "scenes": dict(enumerate(self.backgrounds, 1)),
        }
        camera = asdict(self._camera(0)) | {"depth_scale": _DEPTH_SCALE}
        files = {"dataset_info.json": json_file(about), "camera.json": json_file(camera)}
        # Readers open a model for every entry, so the splits that were not exported have none.
        if infos := {item.number + 1: model_info(item, parts) for item in exported if (parts := self.mesh_of(item))}:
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
            {"image_id": slot.in_scene, "category_id": slot.object + 1, "iscrowd": 0, "ignore": not _is_target(record)}
            | record["coco"]
            for slot, record in records.items()
        ]
        categories = [
            {"id": item.number + 1, "name": str(item.number + 1), "supercategory": item.category}
            for item in self.objects
        ]
        return {
            "scene_camera.json": json_file({slot.in_scene: view for slot in records}),
            "scene_gt.json": json_file({slot.in_scene: [record["gt"]] for slot, record in records.items()}),
            "scene_gt_info.json": json_file({slot.in_scene: [record["gt_info"]] for slot, record in records.items()}),
            "scene_gt_coco.json": coco_file("One BOP scene", images, annotations, categories),
        }

    def _gt_info(self, frame: Frame, slot: Slot) -> dict[str, Any]:
        foreground = frame.foreground
        amodal, corner = foreground.object_depth_m > 0, (foreground.window.left, foreground.window.top)
        whole, visible = (np.argwhere(mask)[:, ::-1] + corner for mask in (amodal, foreground.object_mask))
        if is_cut_off(frame) and not self.imported:
            if slot.object not in self._silhouettes:
                self._silhouettes[slot.object] = Silhouettes(self.mesh_of(self.objects[slot.object]) or ())
            whole = np.concatenate([whole, self._silhouettes[slot.object].outside(frame)])
        return {
            "bbox_obj": _box(whole),
            "bbox_visib": _box(visible),
            "px_count_all": len(whole),
            "px_count_valid": int(np.count_nonzero(frame.depth[foreground.window.slices][amodal])),
            "px_count_visib": len(visible),
            "visib_fract": len(visible) / len(whole),
        }

    @cached_property
    def _silhouettes(self) -> dict[int, Silhouettes]:
        return {}


def _scene(slot: Slot) -> str:
    return f"{slot.split}/{slot.background + 1:06d}"


def _rgb_path(slot: Slot) -> str:
    return f"{_scene(slot)}/rgb/{slot.in_scene:06d}.png"


def _image_of(slot: Slot) -> dict[str, int]:
    return {"scene_id": slot.background + 1, "im_id": slot.in_scene}


def _is_target(record: dict[str, Any]) -> bool:
    return record["gt_info"]["visib_fract"] >= MIN_TARGET_VISIBLE


def _object_about(item: ExportedObject) -> dict[str, Any]:
    return {"name": item.name, "category": item.category, "split": item.split, "size": (item.size * MM).tolist()}


def _box(pixels: np.ndarray) -> list[int]:
    """(x, y, width, height) of (N, 2) pixels. BOP's toolkit measures from the first pixel's centre to the last's."""
    return [*pixels.min(axis=0).tolist(), *np.ptp(pixels, axis=0).tolist()]
