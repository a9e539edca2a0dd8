"""The `backgrounds` section of params.yaml."""

from pydantic import Field

from hoc_pipeline.storage.files import Settings


class BackgroundParams(Settings):
    starter: int = Field(default=4, ge=0, le=1000, description="Generated scenes added to your photos; 0 for none.")
    long_side: int = Field(
        default=640,
        ge=128,
        le=4096,
        description="Larger photos are scaled down to this many pixels on their long side.",
    )
