"""Which parts of the CHOC release a folder holds, and what their JSON files say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import RESERVED_CATEGORIES, Split
from hoc_pipeline.formats.choc import layout
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.symmetry import Solid
from hoc_pipeline.storage.files import Settings, read_json, validated, visible_entries

UNKNOWN_GRASP = "held"
_UNLESS_ABSENT = Field(None, exclude_if=lambda value: value is None)  # so that it alters no release's fingerprints
_Side = Annotated[float, Field(ge=0.002, le=2)]  # metres; catches millimetres


class Entry(Settings):
    """The release's files hold more than we use."""

    model_config = ConfigDict(extra="ignore")


class _OwnCategory(Entry):
    name: str = Field(pattern=r"^[^./\\\x00-\x1f][^/\\\x00-\x1f]*$")  # it may become a folder's name
    mask_value: int

    @model_validator(mode="after")
    def _is_free(self) -> "_OwnCategory":
        if self.name in RESERVED_CATEGORIES or self.mask_value not in layout.SPARE_MASK_VALUES:
            raise ValueError("its name or its mask value has another meaning")
        return self


class ObjectEntry(Entry):
    id: int = Field(ge=0)
    code: int = Field(alias="category", ge=0)
    shapenet_name: str = ""
    width: _Side
    height: _Side
    depth: _Side
    # Only in our own exports.
    symmetry_deg: Literal[0, 90, 180, 360] | None = None
    transparent: bool = False
    split: Split | None = None
    solid: Solid | None = _UNLESS_ABSENT
    own_category: _OwnCategory | None = _UNLESS_ABSENT

    @model_validator(mode="after")
    def _has_a_category(self) -> "ObjectEntry":
        if self.code >= len(layout.CATEGORY_CODES) and self.own_category is None:
            raise ValueError(f"category {self.code} is not 0 (box), 1 (nonstem) or 2 (stem)")
        return self

    @property
    def category(self) -> str:
        return self.own_category.name if self.own_category else layout.CATEGORY_CODES[self.code]

    @property
    def mask_value(self) -> int:
        return self.own_category.mask_value if self.own_category else layout.MASK_VALUES[self.category]

    @property
    def local_name(self) -> str:
        return f"choc_{self.id:02d}"


class GraspEntry(Entry):
    id: int = Field(ge=0)
    object_id: int
    hand_side: Literal[0, 1]
    grasp_type: Literal[0, 1, 2]

    @property
    def name(self) -> str:
        return f"{layout.HAND_SIDES[self.hand_side]}_{layout.GRASP_TYPES[self.grasp_type]}"


class Annotation(Entry):
    background_id: str = Field(pattern=r"^[\w-]{1,100}(\.\w+)?$")  # it becomes a folder's name
    object_id: int
    grasp_id: int | None
    flip_box: bool = False
    location_xyz: tuple[float, float, float]
    pose_quaternion_wxyz: tuple[float, float, float, float]
    unlabelled: list[Literal["containers", "people", "things"]] | None = _UNLESS_ABSENT  # only in our own exports

    @field_validator("pose_quaternion_wxyz")
    @classmethod
    def _is_a_rotation(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs(np.linalg.norm(quaternion) - 1) > 0.01:
            raise ValueError("not of unit length")
        return quaternion

    @property
    def background(self) -> str:
        return Path(self.background_id).stem

    @property
    def rotation_and_base(self) -> tuple[np.ndarray, np.ndarray]:
        return layout.base_from_stored(np.array(self.pose_quaternion_wxyz), np.array(self.location_xyz))


class _View(Entry):
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    width: PositiveInt
    height: PositiveInt
    synthetic: bool = False


class _Objects(Entry):
    objects: list[ObjectEntry]


class _Grasps(Entry):
    grasps: list[GraspEntry]


@dataclass(frozen=True)
class ListedFrame:
    number: int
    annotation: Annotation
    images: dict[str, Path]  # rgb, depth, mask and nocs


@dataclass(frozen=True)
class Release:
    roots: tuple[Path, ...]  # where the inputs may lie
    frames_folder: Path | None
    objects: dict[int, ObjectEntry]
    grasps: dict[int, GraspEntry]

    def find(self, relative: str) -> Path | None:
        return _find(self.roots, relative)

    def files_in(self, relative: str, suffix: str) -> list[Path]:
        folder = self.find(relative)
        return [path for path in visible_entries(folder) if path.suffix.lower() == suffix] if folder else []

    def view(self, background: str) -> tuple[Camera, bool]:
        """Its camera, and whether it is synthetic. Only our own exports say."""
        if (path := self.find(f"backgrounds/camera/{background}.json")) is None:
            return layout.CAMERA, False
        view = validated(_View, read_json(path), path)
        return Camera(**view.model_dump(exclude={"synthetic"})), view.synthetic

    def annotation_files(self) -> list[Path]:
        if self.frames_folder is None:
            return []
        batches = visible_entries(self.frames_folder / "annotations") or visible_entries(self.frames_folder / "info")
        files = (path for batch in batches for path in visible_entries(batch))
        return [path for path in files if path.suffix == ".json" and path.stem.isdecimal()]

    def listed_frame(self, path: Path) -> ListedFrame:
        annotation = validated(Annotation, read_json(path), path)
        if annotation.object_id not in self.objects:
            raise HocError(f"{path}: object {annotation.object_id} is not in object_datastructure.json.")
        frames_folder, batch = path.parents[2], path.parent.name
        images = {kind: frames_folder.joinpath(kind, batch, f"{path.stem}.png") for kind in layout.IMAGE_KINDS}
        return ListedFrame(int(path.stem), annotation, images)

    def grasp_name(self, annotation: Annotation) -> str | None:
        if annotation.grasp_id is None:
            return None
        return self.grasps[annotation.grasp_id].name if annotation.grasp_id in self.grasps else UNKNOWN_GRASP


def open_release(folder: Path) -> Release:
    """`folder` holds the unpacked archives, or is their `mixed-reality` folder itself."""
    if not folder.is_dir():
        raise HocError(f"{folder}: not a folder. Unpack the CHOC archives into one, and give that.")
    has_frames = (path for path in (folder / layout.FRAMES_FOLDER, folder) if (path / "rgb").is_dir())
    frames_folder = next((path for path in has_frames if (path / "mask").is_dir()), None)
    roots = (folder, (frames_folder or folder / layout.FRAMES_FOLDER) / layout.EXTRA_FOLDER)
    objects_file, grasps_file = _find(roots, layout.OBJECTS_FILE), _find(roots, layout.GRASPS_FILE)
    has_meshes = _find(roots, "object_models/meshes")
    if not (frames_folder or has_meshes or _find(roots, "backgrounds/rgb")):
        raise HocError(
            f"{folder}: holds none of mixed-reality/rgb, backgrounds/rgb and object_models/meshes. "
            "Unpack the CHOC archives into it."
        )

    problems, objects, grasps = Problems(), [], []
    if objects_file is None and (frames_folder or has_meshes):
        problems.add(f"{folder}: no {layout.OBJECTS_FILE}, which gives the sizes. Unpack object_models.zip here.")
    if grasps_file is None and _find(roots, "grasps/meshes"):
        problems.add(f"{folder}: no {layout.GRASPS_FILE}, which says what each grasp holds. Unpack it here.")
    with problems.collect():
        objects = validated(_Objects, read_json(objects_file), objects_file).objects if objects_file else []
        if len({entry.id for entry in objects}) < len(objects):
            raise HocError(f"{objects_file}: two objects have the same id. Unpack it again.")
    with problems.collect():
        grasps = validated(_Grasps, read_json(grasps_file), grasps_file).grasps if grasps_file else []
    problems.raise_if_any()
    return Release(roots, frames_folder, {e.id: e for e in objects}, {e.id: e for e in grasps})


def local_background_name(background: str) -> str:
    return f"choc_{background}"


def _find(roots: tuple[Path, ...], relative: str) -> Path | None:
    return next((root / relative for root in roots if (root / relative).exists()), None)
