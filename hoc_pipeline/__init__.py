"""Labelled RGB-D images of hand-held containers, and a pose and size model trained on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hoc_pipeline.core.errors import HocError
    from hoc_pipeline.dataset.batches import collate
    from hoc_pipeline.dataset.clips import open_clips
    from hoc_pipeline.dataset.reader import open_dataset
    from hoc_pipeline.models.predictor import load_predictor

__all__ = ["HocError", "collate", "load_predictor", "open_clips", "open_dataset"]
_HOMES = {
    "HocError": "core.errors",
    "collate": "dataset.batches",
    "load_predictor": "models.predictor",
    "open_clips": "dataset.clips",
    "open_dataset": "dataset.reader",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `hoc --help` loads no numpy and a reader loads no torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
