"""What a category says about its containers. Five are built in, and any other name is the user's own."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.symmetry import Solid
from hoc_pipeline.objects.generators.proportions import Range
from hoc_pipeline.objects.settings import CategorySettings
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import read_yaml, validated

# How a thing stands and is held. box: it has flat sides. cup and bowl: it opens upwards, or is bulkier above its
# middle if it has a lid. stemmed: a cup on a stem and a foot. bottle: its narrow end is its top.
Form = Literal["box", "cup", "stemmed", "bottle", "bowl"]
BOWL_DEPTH = 0.62  # an open vessel is shaped like a bowl if its height is under this share of its width


@dataclass(frozen=True)
class Category:
    """Where `form`, `symmetry_deg` or `solid` is None, each mesh's shape decides."""

    name: str
    form: Form | None = None
    # What a real one could measure. Game assets often come out at two or three times these.
    plausible_heights_m: Range = (0.025, 0.4)
    plausible_narrow_sides_m: Range = (0.012, 0.14)
    # What a mesh with no real size is scaled to, as far as its shape allows.
    usual_heights_m: Range = (0.05, 0.25)
    usual_narrow_sides_m: Range = (0.05, 0.09)
    symmetry_deg: int | None = None
    solid: Solid | None = None
    # What its generator makes. The number that ends a name picks one, so that even a few instances are a mix.
    kinds: tuple[str, ...] = ()


_BOXES = (
    *("pasta_box", "cereal_box", "carton", "flat_box", "small_box", "drink_brick", "squat_box", "slim_box"),
    *("wide_box", "parcel", "small_box", "carton", "flat_box"),
)
_CUPS = (
    *("tumbler", "paper_cup", "mug", "drink_can", "clear_cup", "food_can", "highball", "mug", "party_cup"),
    *("tube_can", "stemless", "teacup", "ceramic_cup", "flat_can", "beer_glass", "glass_mug", "beaker"),
    *("drink_can", "takeaway_cup", "clear_cup", "mug", "shot_glass", "food_can"),
)
_STEMS = (
    *("wine_glass", "snifter", "chalice", "cocktail_glass", "flute", "tulip_glass", "coupe", "dessert_cup"),
    *("balloon_glass", "goblet", "cordial_glass"),
)
_BOTTLES = (
    *("water_bottle", "squeeze_bottle", "soda_bottle", "spray_bottle", "glass_bottle", "flask", "clear_squeeze_bottle"),
    *("milk_bottle", "pump_bottle", "water_bottle", "sports_bottle", "clear_spray_bottle", "squeeze_bottle"),
)
_BOWLS = (
    *("cereal_bowl", "glass_bowl", "rice_bowl", "plastic_bowl", "noodle_bowl", "mixing_bowl", "cereal_bowl"),
    *("ramekin", "soup_dish", "wooden_bowl"),
)
# The first three's usual heights are the CHOC paper's.
BUILT_IN = {
    category.name: category
    for category in (
        Category("box", "box", (0.05, 0.45), (0.012, 0.14), (0.10, 0.32), (0.025, 0.09), kinds=_BOXES),
        Category("nonstem", "cup", (0.035, 0.25), (0.012, 0.14), (0.05, 0.18), (0.055, 0.09), kinds=_CUPS),
        Category("stem", "stemmed", (0.05, 0.28), (0.012, 0.14), (0.06, 0.20), (0.05, 0.09), kinds=_STEMS),
        Category("bottle", "bottle", (0.05, 0.42), (0.015, 0.16), (0.10, 0.32), (0.04, 0.09), kinds=_BOTTLES),
        Category("bowl", "bowl", (0.02, 0.2), (0.06, 0.34), (0.035, 0.11), (0.11, 0.22), kinds=_BOWLS),
    )
}


def category_name(text: str) -> str:
    """A folder's name, or a name that the user typed, as it appears in labels."""
    return composed(text).strip().lower()


def read_category(name: str, path: Path | None) -> Category:
    """`path` is the category.yaml in its folder."""
    said = CategorySettings() if path is None else validated(CategorySettings, read_yaml(path), path)
    if said.like is not None and said.like not in BUILT_IN:
        raise HocError(f"{path}: like: {said.like!r} is not one of {', '.join(BUILT_IN)}.")
    category = BUILT_IN.get(said.like or name, Category(name))
    if said.height is not None:
        low, high = said.height
        # The height alone then decides, and one that is a hair outside the range keeps its size.
        category = replace(
            category,
            plausible_heights_m=(0.95 * low, 1.05 * high),
            plausible_narrow_sides_m=(0, math.inf),
            usual_heights_m=said.height,
        )
    return replace(category, name=name, symmetry_deg=said.symmetry, solid=said.solid)
