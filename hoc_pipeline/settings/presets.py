"""The sizes that `hoc init` offers, as departures from the defaults of `Params`."""

from typing import Any

_WHOLE_SCENES = {
    "objects.categories": ["box", "nonstem", "stem", "bottle", "bowl"],
    "scene.people": "body",
    "scene.companions": 3,
    "poses.max_height_m": 0.6,
    "poses.max_distance_m": 2.5,
}
PRESETS: dict[str, dict[str, Any]] = {
    "quick": _WHOLE_SCENES
    | {"backgrounds.starter": 4, "backgrounds.per_object": 2, "objects.generated_per_category": 6}
    | {"train.steps": 750},
    "standard": _WHOLE_SCENES
    | {"backgrounds.starter": 36, "backgrounds.per_object": 2, "objects.generated_per_category": 60}
    | {"split.val_per_category": 3, "split.test_per_category": 6}
    | {"clips.count": 4, "train.steps": 5400},
    "paper": {"backgrounds.starter": 30, "objects.generated_per_category": 16, "train.steps": 100_000}
    | {"poses.per_grasp": 15, "poses.on_table": 6, "split.val_per_category": 2, "split.test_per_category": 2},
}
