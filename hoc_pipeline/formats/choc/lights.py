"""CHOC's lights files, which are dumps of Blender lamps."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field, RootModel
from scipy.spatial.transform import Rotation

from hoc_pipeline.backgrounds.light_rig import Light, as_vector
from hoc_pipeline.formats.choc.layout import CAMERA_FROM_WORLD
from hoc_pipeline.formats.choc.release import Entry
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.storage.files import read_json, validated


def _unwrapped(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


_Amount = Annotated[float, BeforeValidator(_unwrapped), Field(ge=0)]


class _Lamp(Entry):
    """The defaults are Blender's."""

    type: Literal["POINT", "SUN", "AREA", "SPOT"]
    red: _Amount = Field(alias="colorR")
    green: _Amount = Field(alias="colorG")
    blue: _Amount = Field(alias="colorB")
    location_x: float
    location_y: float
    location_z: float
    rotation_w: float  # the angle about the axis that the other three give
    rotation_x: float
    rotation_y: float
    rotation_z: float
    energy: _Amount = Field(validation_alias=AliasChoices("energy", "power"))
    shadow_soft_size: _Amount = 0.25
    angle: _Amount = math.radians(0.526)
    shape: Annotated[Literal["SQUARE", "RECTANGLE", "DISK", "ELLIPSE"], BeforeValidator(_unwrapped)] = "SQUARE"
    size: _Amount = 0.25
    size_y: _Amount = 0.25
    spread: _Amount = math.pi
    spot_size: _Amount = math.pi / 4
    spot_blend: _Amount = 0.15

    def light(self) -> Light:
        axis = normalized(np.array([self.rotation_x, self.rotation_y, self.rotation_z]))
        aim = Rotation.from_rotvec(axis * self.rotation_w).apply([0, 0, -1.0])
        angle_rad = {"SUN": self.angle, "AREA": self.spread}.get(self.type, self.spot_size)
        sides = (self.size, self.size_y if self.shape in ("RECTANGLE", "ELLIPSE") else self.size)
        return Light(
            kind=self.type.lower(),  # type: ignore[arg-type]
            color=(self.red, self.green, self.blue),
            strength=self.energy,
            direction=as_vector(CAMERA_FROM_WORLD @ aim),
            position_m=as_vector(CAMERA_FROM_WORLD @ (self.location_x, self.location_y, self.location_z)),
            angle_deg=min(math.degrees(angle_rad), 180.0),  # pi in float32 is a little more
            size_m=sides if self.type == "AREA" else (2 * self.shadow_soft_size, 2 * self.shadow_soft_size),
            blend=self.spot_blend,
        )


def read_choc_lights(path: Path) -> list[Light]:
    return [lamp.light() for lamp in validated(RootModel[list[_Lamp]], read_json(path), path).root]
