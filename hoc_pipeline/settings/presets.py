"""The sizes that `hoc init` offers, as departures from the defaults of `Params`."""

from typing import Any

_PAPER_OBJECTS = {"objects.generated_per_category": 16, "split.val_per_category": 2, "split.test_per_category": 2}
PRESETS: dict[str, dict[str, Any]] = {
    "quick": {"backgrounds.starter": 4, "objects.generated_per_category": 6, "train.steps": 1000},
    "standard": _PAPER_OBJECTS
    | {"backgrounds.starter": 24, "poses.per_grasp": 1, "poses.on_table": 1, "train.steps": 9000},
    "paper": _PAPER_OBJECTS
    | {"backgrounds.starter": 30, "poses.per_grasp": 15, "poses.on_table": 6, "train.steps": 100_000},
}
