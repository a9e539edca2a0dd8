"""Settings of the evaluation."""

from pydantic import Field

from hoc_pipeline.storage.files import Settings


class EvaluateParams(Settings):
    ccm: str | None = Field(
        default=None,
        min_length=1,
        description="Folder of the annotated CCM videos, absolute or from the workspace, to also score on real frames.",
    )
