"""The `objects` section of params.yaml."""

from pydantic import Field, field_validator

from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES, ordered_categories
from hoc_pipeline.objects.categories import BUILT_IN, category_name
from hoc_pipeline.storage.files import Settings


class ObjectParams(Settings):
    categories: list[str] = Field(
        default=list(PAPER_CATEGORIES),
        description=f"Those that get generated containers, of {', '.join(BUILT_IN)}. Your meshes are always used.",
    )
    generated_per_category: int = Field(
        default=16,
        ge=0,
        le=10_000,
        description="Generated containers added to your meshes in each of those categories; 0 for none.",
    )

    @field_validator("categories", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return value.split(",") if isinstance(value, str) else value

    @field_validator("categories")
    @classmethod
    def _in_order(cls, names: list[str]) -> list[str]:
        return list(ordered_categories(filter(None, map(category_name, names))))
