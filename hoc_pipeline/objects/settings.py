"""object.yaml: what the user says about one mesh. Whatever is left out is worked out from the mesh."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY, SYMMETRIES
from hoc_pipeline.storage.files import Settings, read_yaml, validated

UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
HEIGHT_LIMITS_M = (0.01, 1.0)
NO_TEXTURE = "none"
Direction = Literal["+x", "-x", "+y", "-y", "+z", "-z"]


class ObjectSettings(Settings):
    up: Direction | None = None
    straighten: bool = True
    unit: float | None = Field(default=None, gt=0)  # metres in one of the file's units
    height: float | None = None  # metres
    symmetry: int | None = None  # as in `geometry.symmetry`
    transparent: bool | None = None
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

    @field_validator("height", mode="before")
    @classmethod
    def _length(cls, value: Any) -> float | None:
        if value is None:
            return None
        match = re.fullmatch(r"(\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(m|cm|mm|in)?", str(value).strip().lower())
        if not match:
            raise ValueError(f"{value!r} is not a length. Write it like 0.12 or 12 cm")
        metres, (low, high) = float(match[1]) * UNITS_M[match[2] or "m"], HEIGHT_LIMITS_M
        if not low <= metres <= high:
            raise ValueError(f"{metres:g} m is not between {low:g} and {high:g} m. Give the unit, as in 12 cm")
        return metres

    @field_validator("symmetry", mode="before")
    @classmethod
    def _named_symmetry(cls, value: Any) -> int | None:
        known = {"any": ANY_ANGLE, "none": NO_SYMMETRY} | {str(degrees): degrees for degrees in SYMMETRIES}
        name = f"{value:g}" if isinstance(value, float) else str(value).strip().lower()
        if name not in known:
            raise ValueError(f"{value!r} is not any, 90, 180 or none")
        return None if value is None else known[name]

    @model_validator(mode="after")
    def _consistent(self) -> "ObjectSettings":
        if self.unit is not None and self.height is not None:
            raise ValueError("unit and height both set the size. Keep one")
        if not self.straighten and self.up is None:
            raise ValueError("straighten: false keeps the file's axes, so say which one is up")
        return self


def read_settings(path: Path | None) -> ObjectSettings:
    return ObjectSettings() if path is None else validated(ObjectSettings, read_yaml(path), path)
