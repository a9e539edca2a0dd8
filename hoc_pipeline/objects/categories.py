"""What a category says about its containers. Five are built in, and any other name is the user's own."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.symmetry import Solid
from hoc_pipeline.objects.proportions import Range
from hoc_pipeline.objects.settings import CategorySettings
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import read_yaml, validated

# How a thing stands and is held. box: it has flat sides. cup and bowl: it opens upwards, or is bulkier above its
# middle if it has a lid. stemmed: a cup on a stem and a foot. bottle: its narrow end is its top.
Form = Literal["box", "cup", "stemmed", "bottle", "bowl"]


@dataclass(frozen=True)
class Category:
    """Where `form`, `symmetry_deg` or `solid` is None, each mesh's shape decides."""

    name: str
    form: Form | None = None
    # What a real one could measure. Game assets often come out at two or three times these.
    plausible_heights_m: Range = (0.02, 0.45)
    plausible_narrow_sides_m: Range = (0.012, 0.35)
    # What generated ones measure, and what a mesh with no real size is scaled to, as far as its shape allows.
    usual_heights_m: Range = (0.05, 0.25)
    usual_narrow_sides_m: Range = (0.05, 0.09)
    symmetry_deg: int | None = None
    solid: Solid | None = None
    # What its generator makes. The number that ends a name picks one, so that even a few instances are a mix.
    kinds: tuple[str, ...] = ()


_BOXES = ("pasta_box", "cereal_box", "carton", "small_box", "slim_box", "wide_box", "pasta_box", "drink_brick")
_CUPS = (
    *("tumbler", "paper_cup", "mug", "clear_cup", "party_cup"),
    *("ceramic_cup", "highball", "beaker", "stemless", "paper_cup"),
    *("clear_cup", "mug", "beaker", "highball", "party_cup"),
    *("ceramic_cup", "tumbler", "paper_cup", "clear_cup", "mug"),
)
_STEMS = (
    *("wine_glass", "cocktail_glass", "goblet", "flute", "coupe", "wine_glass"),
    *("snifter", "flute", "cordial_glass", "wine_glass", "cocktail_glass"),
)
# The first three's usual heights are the CHOC paper's.
BUILT_IN = {
    category.name: category
    for category in (
        Category("box", "box", (0.05, 0.45), (0.012, 0.14), (0.10, 0.32), (0.025, 0.09), kinds=_BOXES),
        Category("nonstem", "cup", (0.035, 0.25), (0.012, 0.14), (0.05, 0.18), (0.055, 0.09), kinds=_CUPS),
        Category("stem", "stemmed", (0.05, 0.28), (0.012, 0.14), (0.06, 0.20), (0.05, 0.09), kinds=_STEMS),
        Category("bottle", "bottle", (0.05, 0.42), (0.015, 0.16), (0.10, 0.32), (0.04, 0.09)),
        Category("bowl", "bowl", (0.02, 0.2), (0.06, 0.4), (0.035, 0.11), (0.11, 0.22)),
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
        category = replace(category, plausible_heights_m=said.height, usual_heights_m=said.height)
    return replace(category, name=name, symmetry_deg=said.symmetry, solid=said.solid)
