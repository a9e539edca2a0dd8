"""Every stage, in an order in which they can run. A new one takes one line here."""

from importlib import import_module
from typing import get_args

from hoc_pipeline.graph.stage import Stage, Target

# Each is a module in this package, and the `Stage` of that name in it.
_NAMES = (
    "objects",
    "grasps",
    "grasp_quality",
    "backgrounds",
    "surfaces",
    "lights",
    "poses",
    "renders",
    "manifest",
    "splits",
    "clips",
    "clip_index",
    "model",
    "predictions",
    "real",
    "ccm",
    "tracking",
    "evaluation",
    "metrics",
    "report",
)
STAGES: dict[str, Stage] = {name: getattr(import_module(f"{__package__}.{name}"), name) for name in _NAMES}
ASSETS = {stage.asset: [other for other in STAGES.values() if other.asset == stage.asset] for stage in STAGES.values()}
TARGETS = ASSETS | {
    target: [stage for stage in STAGES.values() if stage.target == target] for target in get_args(Target)
}
