"""How poses are drawn. The defaults of the ranges are the paper's."""

from typing import Literal

from pydantic import Field

from hoc_pipeline.storage.files import Settings


class PoseParams(Settings):
    per_grasp: int = Field(
        default=1, ge=0, le=1000, description="Hand-held frames for each background, object and grasp."
    )
    on_table: int = Field(
        default=1, ge=0, le=1000, description="Frames in which nobody holds it, for each background and object."
    )
    max_height_m: float = Field(
        default=0.4, ge=0.05, le=2, description="How far above the surface a container is held."
    )
    max_tilt_deg: float = Field(
        default=45,
        ge=0,
        le=90,
        description="With a forearm alone, the limit of the container's pitch, and of its roll.",
    )
    max_yaw_deg: float = Field(
        default=45, ge=0, le=180, description="How far a forearm alone may point away from the camera."
    )
    max_distance_m: float = Field(
        default=1.6, ge=0.2, le=10, description="How far from the camera a container may be put down or held."
    )


class SceneParams(Settings):
    people: Literal["forearm", "body"] = Field(
        default="forearm", description="`body` for whole people; `forearm` for the paper's hand and forearm alone."
    )
    companions: int = Field(
        default=0,
        ge=0,
        le=8,
        description="The most other containers in a frame. Above 0, things that are no containers stand among them.",
    )


class ClipParams(Settings):
    count: int = Field(
        default=0, ge=0, le=1000, description="Rendered handovers of test objects, about 6 s each, that score tracking."
    )
    fps: int = Field(default=30, ge=1, le=120, description="Frames in each second of a clip.")
