"""Pose records: what every method reports and every truth states, one JSON object a line."""

import difflib
import json
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, PositiveFloat, StrictBool, field_validator, model_validator

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import OTHER
from hoc_pipeline.dataset.frame import Frame, FrameContainer
from hoc_pipeline.evaluation.ignore import IgnoreRegions
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import box_corners
from hoc_pipeline.geometry.symmetry import Solid
from hoc_pipeline.storage.file_names import composed, is_printable
from hoc_pipeline.storage.files import Settings, read_text, validated, write_text

MAX_RECORDS_PER_FRAME = 1000  # matching compares every prediction in a frame with every truth in it
MIN_VISIBLE_SHARE = 0.1  # as in the BOP challenge: a container of which less shows need not be found
_MAX_PROBLEMS = 20
_ROTATION_TOLERANCE = 0.02  # admits entries rounded to two decimals, and no scaled matrix of any consequence
_MAX_TYPICAL_SIZE_M = 2.0
_MAX_TYPICAL_DISTANCE_M = 20.0
_DECIMALS = 9
_POSE_KEYS = ("rotation", "size")  # without them, a truth is only a centre


@dataclass(frozen=True, eq=False)
class PoseRecord:
    frame: str
    category: str
    rotation: np.ndarray  # (3, 3), object to camera; NaN in a truth that has only a centre
    translation: np.ndarray  # (3,) metres
    size: np.ndarray  # (3,) metres; NaN where the rotation is
    score: float | None = None  # of a prediction: higher is surer
    symmetry_deg: int | None = None  # of a truth; None takes the default for its category and size
    ignore: IgnoreRegions | None = None  # of a truth, for its whole frame
    _: KW_ONLY
    solid: Solid = "upright"  # of a truth
    object: str | None = None  # of a truth: which container it is, in whatever frame
    required: bool = True  # of a truth. One that is not is neither missed nor found
    held: bool | None = None
    track: int | None = None
    velocity: np.ndarray | None = None  # (3,) m/s in the camera frame

    @classmethod
    def at_centre(cls, frame: str, category: str, translation: np.ndarray, **fields: Any) -> "PoseRecord":
        return cls(frame, category, np.full((3, 3), np.nan), translation, np.full(3, np.nan), **fields)

    @property
    def has_pose(self) -> bool:
        return not math.isnan(self.size[0])

    @property
    def counts(self) -> bool:
        """Whether a method has to find this truth."""
        return self.required and self.category != OTHER


def truths_of(frame: Frame) -> list[PoseRecord]:
    """One for each container, the main one first. That one carries the photo's ignore regions."""
    has_ignored = frame.backdrop.ignore_mask.any()
    ignore = IgnoreRegions.from_mask(frame.photo_ignore_mask, frame.camera) if has_ignored else None
    return [
        PoseRecord(
            frame.id,
            container.category,
            container.rotation,
            container.translation,
            container.size,
            symmetry_deg=container.symmetry_deg,
            ignore=None if container.index else ignore,
            solid=container.solid,
            object=container.object,
            required=container.index == 0 or shows_enough(container),
            held=container.grasp is not None,
        )
        for container in frame.containers
    ]


def shows_enough(container: FrameContainer) -> bool:
    return _visible_share(container, container.camera) >= MIN_VISIBLE_SHARE


def _visible_share(container: FrameContainer, camera: Camera) -> float:
    """Occlusion is of the pixels in the image, so what the image's edge cuts off is estimated from the box."""
    corners_m = box_corners(container.size) @ container.rotation.T + container.translation
    if not container.visible_px or corners_m[:, 2].min() <= 0:
        return 0.0
    pixels = camera.project(corners_m)
    in_view = np.ptp(pixels.clip(0, (camera.width, camera.height)), axis=0).prod() / np.ptp(pixels, axis=0).prod()
    return float((1 - container.occlusion) * in_view)


def record_json(record: PoseRecord) -> dict[str, Any]:
    data: dict[str, Any] = {"frame": record.frame, "category": record.category}
    for name in (*(("rotation", "translation", "size") if record.has_pose else ("translation",)), "velocity"):
        if (values := getattr(record, name)) is not None:
            data[name] = np.asarray(values, float).round(_DECIMALS).tolist()
    for name, kind in (("score", float), ("symmetry_deg", int), ("object", str), ("held", bool), ("track", int)):
        if (value := getattr(record, name)) is not None:
            data[name] = kind(value)
    if record.solid != "upright":
        data["solid"] = record.solid
    if not record.required:
        data["required"] = False
    if record.ignore:
        regions = [[ring.ravel().tolist() for ring in region] for region in record.ignore.regions]
        data["ignore"] = {"intrinsics": [float(value) for value in record.ignore.intrinsics], "regions": regions}
    return data


def write_records(path: Path, records: Iterable[PoseRecord]) -> None:
    lines = (json.dumps(record_json(r), ensure_ascii=False, allow_nan=False, separators=(",", ":")) for r in records)
    write_text(path, "".join(f"{line}\n" for line in lines))


def read_truths(path: Path, may_be_empty: bool = False) -> list[PoseRecord]:
    truths = _read(path, _Truth)
    if not truths and not may_be_empty:
        raise HocError(f"{path}: holds no records, so there is nothing to score against.")
    return truths


def read_predictions(path: Path) -> list[PoseRecord]:
    """An empty file is a method that found nothing."""
    return _read(path, _Prediction)


def require_metres(path: Path, records: list[PoseRecord]) -> None:
    """Refuses a file in other units. It goes by the median, as a method may well give a few wild poses."""
    if not records:
        return
    size = np.median([record.size.max() for record in records if record.has_pose] or [0])
    distance = np.median([np.abs(record.translation).max() for record in records])
    if size > _MAX_TYPICAL_SIZE_M or distance > _MAX_TYPICAL_DISTANCE_M:
        raise HocError(
            f"{path}: the typical container is {size:.3g} m long and {distance:.3g} m away. "
            "Give `size` and `translation` in metres."
        )


_Number = Annotated[float, Field(strict=True, ge=-1e12, le=1e12)]
_Length = Annotated[float, Field(strict=True, gt=1e-9, le=1e12)]
_Vector = tuple[_Number, _Number, _Number]
_Matrix = tuple[_Vector, _Vector, _Vector]
_Size = tuple[_Length, _Length, _Length]


class _Ignore(Settings):
    intrinsics: tuple[PositiveFloat, PositiveFloat, float, float]
    regions: list[Annotated[list[list[_Number]], Field(min_length=1)]]

    @field_validator("regions")
    @classmethod
    def _rings_are_polygons(cls, regions: list[list[list[float]]]) -> list[list[list[float]]]:
        if any(len(ring) < 6 or len(ring) % 2 for region in regions for ring in region):
            raise ValueError("a polygon is [u, v, u, v, ...] with three corners or more")
        return regions


class _Pose(Settings):
    model_config = ConfigDict(extra="ignore")  # other methods' files carry their own keys

    frame: str = Field(min_length=1)
    category: Annotated[str, Field(strict=True)]
    translation: _Vector
    held: bool | None = None
    track: int | None = None

    @field_validator("category")
    @classmethod
    def _is_a_name(cls, category: str) -> str:
        name = composed(category).strip().lower()
        if not name or name == "mean" or not is_printable(name):
            raise ValueError("should be a name such as `box`, other than `mean`")
        return name

    @field_validator("frame", mode="before")
    @classmethod
    def _as_hoc_names_it(cls, frame: Any) -> Any:
        """7.0 is frame 7, and an accent is the same however a file system stored it."""
        if isinstance(frame, float) and frame.is_integer():
            return int(frame)
        return composed(frame) if isinstance(frame, str) else frame

    @field_validator("rotation", mode="before", check_fields=False)
    @classmethod
    def _has_three_rows(cls, rows: Any) -> Any:
        is_matrix = isinstance(rows, list) and len(rows) == 3 and all(isinstance(row, list) for row in rows)
        if rows is not None and not is_matrix:
            raise ValueError("should be a 3x3 matrix, as three rows of three numbers")
        return rows


class _Prediction(_Pose):
    rotation: _Matrix
    size: _Size
    score: _Number
    velocity: _Vector | None = None

    def record(self) -> PoseRecord:
        pose = np.array(self.rotation), np.array(self.translation), np.array(self.size)
        velocity = None if self.velocity is None else np.array(self.velocity)
        return PoseRecord(
            self.frame, self.category, *pose, self.score, held=self.held, track=self.track, velocity=velocity
        )


class _Truth(_Pose):
    rotation: _Matrix | None = None
    size: _Size | None = None
    symmetry_deg: Literal[0, 90, 180, 360] | None = None
    solid: Solid = "upright"
    object: Any = None  # only compared with other truths'
    required: StrictBool = True
    ignore: _Ignore | None = None

    @model_validator(mode="after")
    def _has_a_whole_pose_or_none(self) -> "_Truth":
        if (self.rotation is None) != (self.size is None):
            raise ValueError("give both `rotation` and `size`, or neither if only the centre is known")
        return self

    @field_validator("symmetry_deg", mode="before")
    @classmethod
    def _is_not_a_switch(cls, value: Any) -> Any:
        if isinstance(value, bool):  # false would pass for 0, which means the opposite
            raise ValueError("should be 0 for any angle, 90, 180, or 360 for no symmetry")
        return value

    def record(self) -> PoseRecord:
        ignore = None
        if self.ignore:
            regions = [[np.array(ring, np.float32).reshape(-1, 2) for ring in region] for region in self.ignore.regions]
            ignore = IgnoreRegions(self.ignore.intrinsics, regions)
        return PoseRecord(
            self.frame,
            self.category,
            np.array(self.rotation or np.full((3, 3), np.nan)),
            np.array(self.translation),
            np.array(self.size or np.full(3, np.nan)),
            symmetry_deg=self.symmetry_deg,
            ignore=ignore,
            solid=self.solid,
            object=None if self.object is None else str(self.object),
            required=self.required,
            held=self.held,
            track=self.track,
        )


def _read(path: Path, model: type[_Truth] | type[_Prediction]) -> list[PoseRecord]:
    problems, records, line_numbers = Problems(), [], []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if len(problems.messages) >= _MAX_PROBLEMS:
            problems.add(f"{path}: stopped reading at line {number}.")
            break
        if line.strip():
            with problems.collect():
                records.append(_parse(line, model, f"{path}: line {number}"))
                line_numbers.append(number)

    rotations = np.array([record.rotation if record.has_pose else np.eye(3) for record in records]).reshape(-1, 3, 3)
    skew = np.abs(rotations @ np.swapaxes(rotations, 1, 2) - np.eye(3)).max(axis=(1, 2))
    for row in np.flatnonzero((skew > _ROTATION_TOLERANCE) | (np.linalg.det(rotations) < 0))[:_MAX_PROBLEMS]:
        cause = "is not orthonormal. Any scale belongs in `size`" if skew[row] > _ROTATION_TOLERANCE else "is a mirror"
        problems.add(f"{path}: line {line_numbers[row]}: rotation: {cause}.")
    for frame, count in Counter(record.frame for record in records).most_common(1):
        if count > MAX_RECORDS_PER_FRAME:
            problems.add(f"{path}: frame {frame!r} has {count} records. The limit is {MAX_RECORDS_PER_FRAME} a frame.")
    problems.raise_if_any()
    return records


def _parse(line: str, model: type[_Truth] | type[_Prediction], source: str) -> PoseRecord:
    try:
        data = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too long or too deep")
        raise HocError(f"{source}: not valid JSON: {cause}. Write one whole record on each line.") from None
    if not isinstance(data, dict):
        raise HocError(f"{source}: not a JSON object. Write one record on each line, with no list around them.")
    if model is _Truth:
        for key in data:
            if (meant := _misspelt_option(key)) and (meant not in _POSE_KEYS or meant not in data):
                raise HocError(f"{source}: {key}: unknown key. Did you mean `{meant}`?")
    return validated(model, data, source).record()


@lru_cache(maxsize=256)
def _misspelt_option(key: str) -> str | None:
    """The optional key that `key` resembles. Passing over a misspelt one would change the score in silence."""
    options = ("symmetry_deg", "ignore", "solid", "required", *_POSE_KEYS)
    if key in options:
        return None
    stem = key.lower().split("_")[0]
    return next((o for o in options if difflib.SequenceMatcher(None, stem, o.split("_")[0]).ratio() >= 0.8), None)
