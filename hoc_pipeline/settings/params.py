"""params.yaml: every setting of a workspace."""

import zoneinfo
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from hoc_pipeline.backgrounds.params import BackgroundParams
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.params import SplitParams
from hoc_pipeline.evaluation.params import EvaluateParams
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.objects.params import ObjectParams
from hoc_pipeline.rendering.params import RenderParams
from hoc_pipeline.sampling.params import ClipParams, PoseParams, SceneParams
from hoc_pipeline.settings.params_file import with_values
from hoc_pipeline.storage.files import S, Settings, read_yaml, validated
from hoc_pipeline.storage.workspace import Workspace

# Params that came after a release, each with the value that does what that release did. At that value they are left
# out of fingerprints, so that an upgrade makes nothing stale.
_ADDED_LATER: list[tuple[str, Any]] = [
    ("backgrounds.per_object", None),
    ("train.real_share", 0.25),
    ("train.tune_backbone", False),
]


class ClusterParams(Settings):
    workers: int | None = Field(
        default=None, ge=1, le=1024, description="Local worker processes; empty for one per core."
    )
    scheduler: str | None = Field(
        default=None, min_length=1, description="A Dask scheduler's address, to use its workers in place of local ones."
    )


class KeepParams(Settings):
    gigabytes: float = Field(
        default=20,
        ge=0,
        description="Room for replaced work, which undoing an edit brings back. The oldest goes first.",
    )


class ScheduleParams(Settings):
    cron: str = Field(
        default="0 2 * * 6",
        pattern=r"^(@\w+|(\S+ +){4}\S+)$",
        description="When the schedule, once on, makes a generation.",
    )
    timezone: str = Field(default="UTC", description="The IANA time zone of `cron`.")
    keep: int = Field(default=3, ge=0, le=1000, description="Earlier generations that stay on disk.")

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as Europe/London") from None
        return name


class Params(Settings):
    seed: int = Field(default=0, description="Fixes objects, grasps, starter scenes, splits, poses and training.")
    generation: int = Field(
        default=0, ge=0, description="Draws the training frames afresh; validation and test frames stay."
    )
    source: Literal["rendered", "imported"] = Field(
        default="rendered",
        description="Whether the dataset is rendered here, or is the frames that `hoc import` took in.",
    )
    backgrounds: BackgroundParams = BackgroundParams()
    objects: ObjectParams = ObjectParams()
    scene: SceneParams = SceneParams()
    poses: PoseParams = PoseParams()
    clips: ClipParams = ClipParams()
    render: RenderParams = RenderParams()
    split: SplitParams = SplitParams()
    train: TrainParams = TrainParams()
    evaluate: EvaluateParams = EvaluateParams()
    cluster: ClusterParams = ClusterParams()
    keep: KeepParams = KeepParams()
    schedule: ScheduleParams = ScheduleParams()

    @model_validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, data: Any) -> Any:
        """A section whose lines were all deleted reads as null, and means the defaults."""
        if not isinstance(data, dict):
            return data
        sections = {name for name, field in cls.model_fields.items() if isinstance(field.default, Settings)}
        return {key: value for key, value in data.items() if value is not None or key not in sections}


def read_params(workspace: Workspace) -> Params:
    typed = read_yaml(workspace.params_file)
    if typed is None:  # more likely a failed save than a wish to shrink the dataset to the defaults
        raise HocError(f"{workspace.params_file}: it is empty. Restore it, or write `seed: 0` to take every default.")
    return validated(Params, typed, workspace.params_file)


def affects_outputs(key: str) -> bool:
    """False for the dotted keys that only say where or when the work is done."""
    return not key.startswith(("cluster.", "keep.", "schedule.", "render.device", "train.workers"))


def fingerprinted(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of these values, by dotted key, that go into a fingerprint."""
    return {key: value for key, value in values.items() if affects_outputs(key) and (key, value) not in _ADDED_LATER}


def narrowed(values: Mapping[str, Any]) -> Params:
    """Params that hold these dotted keys alone. Reading any other is an AttributeError."""
    return _without_defaults(Params.model_validate(with_values({}, values)))


def _without_defaults(settings: S) -> S:
    for name, value in list(vars(settings).items()):
        if name not in settings.model_fields_set:
            del vars(settings)[name]
        elif isinstance(value, Settings):
            _without_defaults(value)
    return settings


def flattened(settings: Settings, prefix: str = "") -> dict[str, Any]:
    """JSON values by dotted key."""
    flat: dict[str, Any] = {}
    for name, value in settings.model_dump(mode="json").items():
        section = getattr(settings, name)
        flat |= flattened(section, f"{prefix}{name}.") if isinstance(section, Settings) else {prefix + name: value}
    return flat
