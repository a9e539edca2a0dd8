"""The `objects` section of params.yaml."""

from pydantic import Field

from hoc_pipeline.storage.files import Settings


class ObjectParams(Settings):
    generated_per_category: int = Field(
        default=16,
        ge=0,
        le=10_000,
        description="Generated containers added to your meshes in each category; 0 for none.",
    )
