"""How many objects and backgrounds are kept from training."""

from pydantic import Field

from hoc_pipeline.storage.files import Settings


class SplitParams(Settings):
    val_per_category: int = Field(
        default=1, ge=0, le=1000, description="Objects of each category that choose the weights."
    )
    test_per_category: int = Field(
        default=1, ge=0, le=1000, description="Objects of each category that are only scored."
    )
    test_backgrounds: int = Field(
        default=0,
        ge=0,
        le=1000,
        description="Backgrounds kept for the test objects alone. With 0, all splits share them all.",
    )
