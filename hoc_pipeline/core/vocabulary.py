"""The fixed names that every stage shares."""

from typing import Literal, get_args

Category = Literal["box", "nonstem", "stem"]
CATEGORIES: tuple[Category, ...] = get_args(Category)

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

GRASP_NAMES = tuple(f"{side}_{kind}" for side in ("left", "right") for kind in ("bottom", "natural", "top"))
ON_TABLE = "table"  # stands for the grasp in ids and counts of frames with no hand
