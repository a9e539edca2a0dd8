"""The fixed names that every stage shares."""

from collections.abc import Iterable
from typing import Literal, get_args

PAPER_CATEGORIES = ("box", "nonstem", "stem")
OTHER = "other"  # in a real frame's truth, a thing that is neither required nor counted as false
# Scores, exports, legends and class lists put these beside the categories' names.
RESERVED_CATEGORIES = (OTHER, "person", "mean", "background", "ignored")

# Generated things that are no containers.
HANDHELD_THING_KINDS = ("phone", "pen", "fruit", "banana", "ball", "remote", "tool", "mouse")
PLATES = ("plate", "deep_plate")
THING_KINDS = (*HANDHELD_THING_KINDS, "book", "keyboard", "laptop", "tape", "toy", "cloth", "cable", *PLATES)

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

GRASP_NAMES = tuple(f"{side}_{kind}" for side in ("left", "right") for kind in ("bottom", "natural", "top"))
ON_TABLE = "table"  # stands for the grasp in ids and counts of frames with no hand


def ordered_categories(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once: the paper's three first, so that they keep their numbers, and the rest by alphabet."""
    return tuple(sorted(set(names), key=lambda name: (name not in PAPER_CATEGORIES, name)))
