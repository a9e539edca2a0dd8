"""BOP scenes with their models, in our conventions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, RootModel

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import OTHER
from hoc_pipeline.evaluation.real.bop_models import ModelBox, model_box, read_ply_vertices
from hoc_pipeline.evaluation.real.labelled import LabelledShots, require_rigid
from hoc_pipeline.evaluation.real.layouts import BOP_TARGETS, BOP_TRUTH, bop_models, bop_scenes
from hoc_pipeline.evaluation.real.settings import BopObject
from hoc_pipeline.evaluation.records import MIN_VISIBLE_SHARE, PoseRecord
from hoc_pipeline.geometry.symmetry import Solid
from hoc_pipeline.recordings.opening import open_recording
from hoc_pipeline.recordings.recording import Shot
from hoc_pipeline.storage.files import read_json, validated

_MM = 1000
_OBJECTS_LISTED = 40
_CAN = BopObject(category="nonstem", solid="reversible")
# YCB-Video is known by its first three diameters. Its meat tin and its pitcher fit no category.
_YCBV_DIAMETERS_MM = [172, 270, 198]
_YCBV = {
    **dict.fromkeys((1, 4, 6), _CAN),
    **dict.fromkeys((2, 3, 7, 8), BopObject(category="box")),
    **dict.fromkeys((5, 12), BopObject(category="bottle")),
    13: BopObject(category="bowl"),
    14: BopObject(category="nonstem"),
}

T = TypeVar("T")
_Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class _ContinuousSymmetry(BaseModel):
    axis: _Vector


class _Model(BaseModel):
    diameter: FiniteFloat
    symmetries_continuous: list[_ContinuousSymmetry] = []
    category: str | None = None  # our own exports give these two
    solid: Solid | None = None


class _Instance(BaseModel):
    obj_id: int
    cam_R_m2c: Annotated[list[FiniteFloat], Field(min_length=9, max_length=9)]
    cam_t_m2c: _Vector


class _Visibility(BaseModel):
    visib_fract: float = 1


class _Target(BaseModel):
    scene_id: int
    im_id: int


def open_bop(folder: Path, listed: Mapping[int, BopObject]) -> LabelledShots:
    """`listed` is what real.yaml says the objects are."""
    scenes = bop_scenes(folder)
    models_folder = bop_models(scenes[0])
    models = _read(models_folder / "models_info.json", dict[int, _Model])
    objects = _known_objects(folder, models, listed)
    targets = _read(folder / BOP_TARGETS, list[_Target]) if (folder / BOP_TARGETS).is_file() else []
    wanted = {(f"{target.scene_id:06d}", target.im_id) for target in targets}

    @cache
    def box_of(number: int) -> ModelBox:
        if number not in models:
            raise HocError(f"{models_folder / 'models_info.json'}: has no object {number}, which a scene holds.")
        up = np.array(next((turning.axis for turning in models[number].symmetries_continuous), (0, 0, 1)))
        vertices_m = read_ply_vertices(models_folder / f"obj_{number:06d}.ply") / _MM
        return model_box(vertices_m, up, number in objects and objects[number].category.lower() == "box")

    shots: list[Shot] = []
    truths = []
    for scene in scenes:
        prefix = (
            "" if scene == folder else f"{scene.relative_to(folder if scene.parent == folder else _splits(scenes))}/"
        )
        annotated = {n: found for n, found in _annotations(scene) if not wanted or (scene.name, n) in wanted}
        shots += [
            replace(shot, name=f"{prefix}{int(shot.name):06d}")
            for shot in open_recording(scene)
            if int(shot.name) in annotated
        ]
        truths += [
            _truth(f"{prefix}{number:06d}", instance, box_of(instance.obj_id), objects.get(instance.obj_id), visible)
            for number, instances in annotated.items()
            for instance, visible in instances
        ]
    return LabelledShots(lambda: shots, truths, len(shots), is_video=True)


def _splits(scenes: list[Path]) -> Path:
    """The folder from which the scenes' paths differ: their split, or the dataset if it has several cameras' splits."""
    return scenes[0].parent if len({scene.parent for scene in scenes}) == 1 else scenes[0].parents[1]


def _known_objects(folder: Path, models: Mapping[int, _Model], listed: Mapping[int, BopObject]) -> dict[int, BopObject]:
    if strangers := sorted(listed.keys() - models.keys()):
        raise HocError(f"{folder / 'real.yaml'}: objects: the models have no object {strangers[0]}.")
    is_ycbv = [round(models[number].diameter) for number in (1, 2, 3) if number in models] == _YCBV_DIAMETERS_MM
    stated = {n: BopObject(category=model.category, solid=model.solid) for n, model in models.items() if model.category}
    if objects := {**(_YCBV if is_ycbv else {}), **stated, **listed}:
        return objects
    sizes = ", ".join(
        f"{number} ({model.diameter:.0f} mm)" for number, model in sorted(models.items())[:_OBJECTS_LISTED]
    )
    raise HocError(
        f"{folder}: BOP does not say which objects are containers. List them in real.yaml, as in "
        f"`objects: {{2: box, 14: nonstem}}`. The objects, with their diameters, are {sizes}."
    )


def _annotations(scene: Path) -> Iterator[tuple[int, list[tuple[_Instance, float]]]]:
    """Each frame's number, and its instances with the share of each that is visible."""
    info = scene / "scene_gt_info.json"
    visibility = _read(info, dict[int, list[_Visibility]]) if info.is_file() else {}
    for number, instances in sorted(_read(scene / BOP_TRUTH, dict[int, list[_Instance]]).items()):
        shares = [seen.visib_fract for seen in visibility.get(number, [_Visibility()] * len(instances))]
        if len(shares) != len(instances):
            raise HocError(f"{info}: frame {number} has {len(shares)} instances, and {len(instances)} in {BOP_TRUTH}.")
        for instance in instances:
            source = f"{scene / BOP_TRUTH}: the pose of object {instance.obj_id} in frame {number}"
            require_rigid(np.reshape(instance.cam_R_m2c, (3, 3)), np.array(instance.cam_t_m2c), source)
        yield number, list(zip(instances, shares, strict=True))


def _truth(frame: str, instance: _Instance, box: ModelBox, known: BopObject | None, visible: float) -> PoseRecord:
    rotation = np.reshape(instance.cam_R_m2c, (3, 3))
    centre_m = rotation @ box.centre_m + np.divide(instance.cam_t_m2c, _MM)
    if known is None:
        return PoseRecord.at_centre(frame, OTHER, centre_m)
    category = known.category.lower()
    return PoseRecord(
        frame,
        category,
        rotation @ box.model_from_object,
        centre_m,
        box.size_m,
        symmetry_deg=box.symmetry_deg,
        solid=known.solid or ("cuboid" if category == "box" else "upright"),
        object=f"obj_{instance.obj_id:06d}",
        required=visible >= MIN_VISIBLE_SHARE,
    )


def _read(path: Path, shape: type[T]) -> T:
    return validated(RootModel[shape], read_json(path), path).root  # type: ignore[valid-type]
