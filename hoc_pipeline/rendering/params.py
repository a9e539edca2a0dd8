"""The `render` section of params.yaml."""

from typing import Literal

from pydantic import Field

from hoc_pipeline.storage.files import Settings

Device = Literal["cpu", "optix", "cuda", "hip", "metal"]


class RenderParams(Settings):
    quality: Literal["default", "high"] = Field(
        default="default", description="`high` takes more samples and a larger denoiser, and several times as long."
    )
    device: Device = Field(
        default="cpu", description="Where Cycles runs: cpu, optix, cuda, hip or metal. One GPU per worker."
    )
