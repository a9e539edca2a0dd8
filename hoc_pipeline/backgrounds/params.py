"""The `backgrounds` section of params.yaml."""

from pydantic import Field

from hoc_pipeline.storage.files import Settings


class BackgroundParams(Settings):
    starter: int = Field(default=4, ge=0, le=1000, description="Generated scenes added to your photos; 0 for none.")
    per_object: int | None = Field(
        default=None,
        ge=1,
        le=100_000,
        description="Each object is shown in at most this many starters and this many photos; null for all of them.",
    )
    long_side: int = Field(
        default=640,
        ge=128,
        le=4096,
        description="Larger photos are scaled down to this many pixels on their long side.",
    )
