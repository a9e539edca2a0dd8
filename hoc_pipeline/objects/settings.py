"""object.yaml and category.yaml: what the user says about meshes. Whatever is left out is worked out from the mesh."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY, SYMMETRIES, Solid
from hoc_pipeline.storage.files import Settings, read_yaml, validated

UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
HEIGHT_LIMITS_M = (0.01, 1.0)
NO_TEXTURE = "none"
Direction = Literal["+x", "-x", "+y", "-y", "+z", "-z"]
_LENGTH = re.compile(r"(\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(m|cm|mm|in)?")


def _metres(value: Any) -> float:
    match = _LENGTH.fullmatch(str(value).strip().lower())
    if not match:
        raise ValueError(f"{value!r} is not a length. Write it like 0.12 or 12 cm")
    metres, (low, high) = float(match[1]) * UNITS_M[match[2] or "m"], HEIGHT_LIMITS_M
    if not low <= metres <= high:
        raise ValueError(f"{metres:g} m is not between {low:g} and {high:g} m. Give the unit, as in 12 cm")
    return metres


def _degrees(value: Any) -> int | None:
    known = {"any": ANY_ANGLE, "none": NO_SYMMETRY} | {str(degrees): degrees for degrees in SYMMETRIES}
    name = f"{value:g}" if isinstance(value, float) else str(value).strip().lower()
    if name not in known:
        raise ValueError(f"{value!r} is not any, 90, 180 or none")
    return None if value is None else known[name]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Length = Annotated[float, BeforeValidator(_metres)]
Symmetry = Annotated[int | None, BeforeValidator(_degrees)]  # as in `geometry.symmetry`


class ObjectSettings(Settings):
    up: Direction | None = None
    straighten: bool = True
    unit: float | None = Field(default=None, gt=0)  # metres in one of the file's units
    height: Length | None = None
    symmetry: Symmetry = None
    solid: Annotated[Solid | None, BeforeValidator(_lower)] = None
    transparent: bool | None = None
    scenery: Annotated[Literal["drop", "keep"] | None, BeforeValidator(_lower)] = None
    mesh: str | None = None
    texture: str | None = None

    @field_validator("up", mode="before")
    @classmethod
    def _signed_axis(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        name = value.strip().lower().replace("\N{MINUS SIGN}", "-")
        return f"+{name}" if len(name) == 1 else name

    @field_validator("unit", mode="before")
    @classmethod
    def _named_unit(cls, value: Any) -> Any:
        if value is None or type(value) in (int, float):
            return value
        name = str(value).strip().lower()
        try:
            return UNITS_M.get(name) or float(name)
        except ValueError:
            raise ValueError(f"{value!r} is not {', '.join(UNITS_M)} or a number of metres") from None

    @model_validator(mode="after")
    def _consistent(self) -> "ObjectSettings":
        if self.unit is not None and self.height is not None:
            raise ValueError("unit and height both set the size. Keep one")
        if not self.straighten and self.up is None:
            raise ValueError("straighten: false keeps the file's axes, so say which one is up")
        return self


class CategorySettings(Settings):
    like: Annotated[str | None, BeforeValidator(_lower)] = None  # the built-in category that it starts from
    height: tuple[Length, Length] | None = None  # of the lowest and the tallest real one
    symmetry: Symmetry = None
    solid: Annotated[Solid | None, BeforeValidator(_lower)] = None

    @field_validator("height", mode="before")
    @classmethod
    def _range(cls, value: Any) -> list[str] | None:
        """A list of two lengths, or text like "8 to 20 cm". The second's unit serves a first that has none."""
        if value is None:
            return None
        ends = value if isinstance(value, list) else re.split(r"to|(?<!e)-|\N{EN DASH}|,", str(value).lower())
        if len(ends) != 2:
            raise ValueError(f"{value!r} is not a range. Write it like 8 to 20 cm")
        low, high = (str(end).strip().lower() for end in ends)
        return [low if low[-1:].isalpha() else low + high.lstrip("0123456789.+-e"), high]

    @field_validator("height")
    @classmethod
    def _rising(cls, value: tuple[float, float] | None) -> tuple[float, float] | None:
        if value and value[0] > value[1]:
            raise ValueError("give the lowest height first")
        return value


def read_settings(path: Path | None) -> ObjectSettings:
    return ObjectSettings() if path is None else validated(ObjectSettings, read_yaml(path), path)
