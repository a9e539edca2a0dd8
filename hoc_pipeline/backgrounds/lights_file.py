"""`lights.yaml`: a photo's lights as its owner types them, in the camera frame."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from ruamel.yaml import YAML

from hoc_pipeline.backgrounds.light_rig import Light, Vector, as_vector
from hoc_pipeline.pictures.images import linear_from_srgb
from hoc_pipeline.storage.files import Settings, read_yaml, validated, write_text

MAX_LIGHTS = 64
# Far enough for any lamp, and near enough to catch most positions typed in centimetres or millimetres.
MAX_DISTANCE_M = 100.0
# Past this, a colour was surely typed on a scale of 0 to 255.
MAX_CHANNEL = 10.0

_OPTIONAL_KEYS = {
    "sun": {"angle_deg"},
    "point": {"size_m"},
    "spot": {"target_m", "angle_deg", "size_m", "blend"},
    "area": {"target_m", "angle_deg", "size_m"},
}
_NEEDED_KEYS = {
    "sun": {"direction"},
    "point": {"position_m"},
    "spot": {"position_m", "direction"},
    "area": {"position_m", "direction"},
}
_DEFAULT_ANGLE_DEG = {"sun": 10.0, "point": 10.0, "spot": 45.0, "area": 180.0}


def _parse_color(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"#?[0-9a-fA-F]{6}", value):
        return linear_from_srgb(np.frombuffer(bytes.fromhex(value.removeprefix("#")), np.uint8)).tolist()
    if _is_number(value):
        value = [value] * 3
    if not (isinstance(value, list) and len(value) == 3 and all(_is_number(channel) for channel in value)):
        raise ValueError('write [red, green, blue], one number for grey, or "#rrggbb" in quotes')
    if not all(0 <= channel <= MAX_CHANNEL for channel in value):
        raise ValueError(f'each channel is 0 to {MAX_CHANNEL:g}, and 1 is white. For 0 to 255, write "#rrggbb"')
    return value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _parse_triple(value: Any) -> Any:
    if not (isinstance(value, list) and len(value) == 3):
        raise ValueError("write three numbers as [x, y, z], with a point for decimals")
    return value


_Color = Annotated[Vector | None, BeforeValidator(_parse_color)]
_Coordinate = Annotated[float, Field(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)]
_Triple = Annotated[tuple[_Coordinate, _Coordinate, _Coordinate] | None, BeforeValidator(_parse_triple)]
_Side = Annotated[float, Field(ge=0, le=MAX_DISTANCE_M)]


class _TypedLight(Settings):
    type: Literal["sun", "point", "spot", "area"]
    strength: float = Field(ge=0, le=1e6, strict=True)
    color: _Color = None
    direction: _Triple = None
    position_m: _Triple = None
    target_m: _Triple = None
    angle_deg: float | None = Field(None, ge=0, le=180)
    size_m: Annotated[tuple[_Side, _Side], BeforeValidator(lambda v: v if isinstance(v, list) else [v, v])] = (0.1, 0.1)
    blend: float = Field(0.15, ge=0, le=1)

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        given, needed = self.model_fields_set - {"type", "strength", "color"}, _NEEDED_KEYS[self.type]
        problems = [f"{key} does not apply" for key in sorted(given - needed - _OPTIONAL_KEYS[self.type])]
        if self.target_m and self.direction:
            problems.append("give direction or target_m, not both")
        problems += [
            f"{key} is missing" for key in sorted(needed - given - ({"direction"} if self.target_m else set()))
        ]
        if self.type == "area" and min(self.size_m) == 0:
            problems.append("size_m must be above 0")
        if not problems and math.hypot(*self._aim()) < 1e-9:
            problems.append("it points nowhere: direction is zero, or target_m is the same as position_m")
        if problems:
            raise ValueError(f"for this {self.type} light, {'; '.join(problems)}")
        return self

    def _aim(self) -> Vector:
        if self.target_m and self.position_m:
            return as_vector(np.subtract(self.target_m, self.position_m))
        return self.direction or (0.0, 0.0, 1.0)

    def light(self) -> Light:
        return Light(
            kind=self.type,
            color=self.color or (1.0, 1.0, 1.0),
            strength=self.strength,
            direction=as_vector(np.divide(self._aim(), math.hypot(*self._aim()))),
            position_m=self.position_m or (0.0, 0.0, 0.0),
            angle_deg=_DEFAULT_ANGLE_DEG[self.type] if self.angle_deg is None else self.angle_deg,
            size_m=self.size_m,
            blend=self.blend,
        )


class _TypedFile(Settings):
    lights: list[_TypedLight] | None = Field(None, min_length=1, max_length=MAX_LIGHTS)
    ambient: _Color = None
    blur_px: float | None = Field(None, ge=0, le=5)
    grain: float | None = Field(None, ge=0, le=0.2)
    contrast: float | None = Field(None, ge=0.5, le=3)
    sharpening: float | None = Field(None, ge=0, le=3)

    @model_validator(mode="before")
    @classmethod
    def _a_bare_list_is_the_lights(cls, data: Any) -> Any:
        if not isinstance(data, list | dict):
            raise ValueError("expected `lights:` and a list of lights under it")
        return {"lights": data} if isinstance(data, list) else data


@dataclass(frozen=True)
class GivenLights:
    """What a lights file says. None is for what it leaves to the estimate."""

    lights: tuple[Light, ...] | None = None
    ambient: Vector | None = None
    blur_px: float | None = None
    grain: float | None = None
    contrast: float | None = None
    sharpening: float | None = None


def read_lights_file(path: Path) -> GivenLights:
    typed = validated(_TypedFile, read_yaml(path), path)
    lights = None if typed.lights is None else tuple(entry.light() for entry in typed.lights)
    return GivenLights(lights, typed.ambient, typed.blur_px, typed.grain, typed.contrast, typed.sharpening)


def write_lights_file(lights: Sequence[Light], path: Path) -> None:
    """Writes a file that `read_lights_file` reads back, with only the keys that apply to each light."""
    entries = []
    for light in lights:
        applies = {"color", "strength"} | _NEEDED_KEYS[light.kind] | _OPTIONAL_KEYS[light.kind]
        values = {key: np.round(value, 6).tolist() for key, value in vars(light).items() if key in applies}
        entries.append({"type": light.kind} | values)
    yaml, text = YAML(), StringIO()
    yaml.default_flow_style = None
    yaml.dump({"lights": entries}, text)
    write_text(path, "# Camera frame, in metres: x right, y down, z forward.\n" + text.getvalue())
