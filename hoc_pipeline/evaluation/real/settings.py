"""real.yaml: what a real set's files do not say themselves."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from hoc_pipeline.storage.files import Settings, entry_named, read_yaml, validated


class BopObject(Settings):
    category: str = Field(min_length=1)
    solid: Literal["upright", "reversible", "cuboid"] | None = None  # None: a box is a cuboid, and the rest upright


class SetSettings(Settings):
    use: Literal["score", "train"] = "score"
    complete: bool = True  # every container in view has a truth
    fps: float | None = Field(default=None, gt=0, le=10_000)  # the frames are a video
    color_topic: str | None = None
    depth_topic: str | None = None
    objects: dict[int, BopObject] = Field(default_factory=dict)  # of a BOP set, by their numbers

    @field_validator("objects", mode="before")
    @classmethod
    def _a_name_is_a_category(cls, objects: Any) -> Any:
        if not isinstance(objects, dict):
            return objects
        return {number: {"category": entry} if isinstance(entry, str) else entry for number, entry in objects.items()}


def settings_file(folder: Path) -> Path | None:
    return entry_named(folder, "real.yaml", "real.yml")


def read_settings(folder: Path) -> SetSettings:
    path = settings_file(folder)
    return validated(SetSettings, read_yaml(path), path) if path else SetSettings()
