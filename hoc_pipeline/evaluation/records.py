"""Pose records: what every method reports and every truth states, one JSON object a line."""

import difflib
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, PositiveFloat, field_validator

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import Category
from hoc_pipeline.dataset.frame import Frame
from hoc_pipeline.evaluation.ignore import IgnoreRegions
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import Settings, read_text, validated, write_text

MAX_RECORDS_PER_FRAME = 1000  # matching compares every prediction in a frame with every truth in it
_MAX_PROBLEMS = 20
_ROTATION_TOLERANCE = 0.02  # admits entries rounded to two decimals, and no scaled matrix of any consequence
_MAX_TYPICAL_SIZE_M = 2.0
_MAX_TYPICAL_DISTANCE_M = 20.0
_DECIMALS = 9


@dataclass(frozen=True, eq=False)
class PoseRecord:
    frame: str
    category: Category
    rotation: np.ndarray  # (3, 3), object to camera
    translation: np.ndarray  # (3,) metres
    size: np.ndarray  # (3,) metres
    score: float | None = None  # of a prediction: higher is surer
    symmetry_deg: int | None = None  # of a truth; None takes the default for its category and size
    ignore: IgnoreRegions | None = None  # of a truth, for its whole frame


def truth_of(frame: Frame) -> PoseRecord:
    ignore = IgnoreRegions.from_mask(frame.ignore_mask, frame.camera) if frame.backdrop.ignore_mask.any() else None
    return PoseRecord(
        frame.id, frame.category, frame.rotation, frame.translation, frame.size, None, frame.symmetry_deg, ignore
    )


def record_json(record: PoseRecord) -> dict[str, Any]:
    data: dict[str, Any] = {"frame": record.frame, "category": record.category}
    for name in ("rotation", "translation", "size"):
        data[name] = np.asarray(getattr(record, name), float).round(_DECIMALS).tolist()
    if record.score is not None:
        data["score"] = float(record.score)
    if record.symmetry_deg is not None:
        data["symmetry_deg"] = int(record.symmetry_deg)
    if record.ignore:
        regions = [[ring.ravel().tolist() for ring in region] for region in record.ignore.regions]
        data["ignore"] = {"intrinsics": [float(value) for value in record.ignore.intrinsics], "regions": regions}
    return data


def write_records(path: Path, records: Iterable[PoseRecord]) -> None:
    lines = (json.dumps(record_json(r), ensure_ascii=False, allow_nan=False, separators=(",", ":")) for r in records)
    write_text(path, "".join(f"{line}\n" for line in lines))


def read_truths(path: Path) -> list[PoseRecord]:
    truths = _read(path, _Truth)
    if not truths:
        raise HocError(f"{path}: holds no records, so there is nothing to score against.")
    return truths


def read_predictions(path: Path) -> list[PoseRecord]:
    """An empty file is a method that found nothing."""
    return _read(path, _Prediction)


def require_metres(path: Path, records: list[PoseRecord]) -> None:
    """Refuses a file in other units. It goes by the median, as a method may well give a few wild poses."""
    if not records:
        return
    size = np.median([record.size.max() for record in records])
    distance = np.median([np.abs(record.translation).max() for record in records])
    if size > _MAX_TYPICAL_SIZE_M or distance > _MAX_TYPICAL_DISTANCE_M:
        raise HocError(
            f"{path}: the typical container is {size:.3g} m long and {distance:.3g} m away. "
            "Give `size` and `translation` in metres."
        )


_Number = Annotated[float, Field(strict=True, ge=-1e12, le=1e12)]
_Length = Annotated[float, Field(strict=True, gt=1e-9, le=1e12)]
_Vector = tuple[_Number, _Number, _Number]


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
    category: Category
    rotation: tuple[_Vector, _Vector, _Vector]
    translation: _Vector
    size: tuple[_Length, _Length, _Length]

    @field_validator("frame", mode="before")
    @classmethod
    def _as_hoc_names_it(cls, frame: Any) -> Any:
        """7.0 is frame 7, and an accent is the same however a file system stored it."""
        if isinstance(frame, float) and frame.is_integer():
            return int(frame)
        return composed(frame) if isinstance(frame, str) else frame

    @field_validator("rotation", mode="before")
    @classmethod
    def _has_three_rows(cls, rows: Any) -> Any:
        if not isinstance(rows, list) or len(rows) != 3 or not all(isinstance(row, list) for row in rows):
            raise ValueError("should be a 3x3 matrix, as three rows of three numbers")
        return rows

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.array(self.rotation), np.array(self.translation), np.array(self.size)


class _Prediction(_Pose):
    score: _Number

    def record(self) -> PoseRecord:
        return PoseRecord(self.frame, self.category, *self.arrays(), score=self.score)


class _Truth(_Pose):
    symmetry_deg: Literal[0, 90, 180, 360] | None = None
    ignore: _Ignore | None = None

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
        return PoseRecord(self.frame, self.category, *self.arrays(), symmetry_deg=self.symmetry_deg, ignore=ignore)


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

    rotations = np.array([record.rotation for record in records]).reshape(-1, 3, 3)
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
            if meant := _misspelt_option(key):
                raise HocError(f"{source}: {key}: unknown key. Did you mean `{meant}`?")
    return validated(model, data, source).record()


@lru_cache(maxsize=256)
def _misspelt_option(key: str) -> str | None:
    """The optional key that `key` resembles. Passing over a misspelt one would change the score in silence."""
    options = ("symmetry_deg", "ignore")
    if key in options:
        return None
    stem = key.lower().split("_")[0]
    return next((o for o in options if difflib.SequenceMatcher(None, stem, o.split("_")[0]).ratio() >= 0.8), None)
