"""Photos from other datasets: they have instance masks, and no pose."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hoc_pipeline.core.seeds import derive_seed

PHOTOS_PER_CLASS = 1721  # the paper's

Mask = dict[str, Any] | Path  # COCO's run lengths, or an image file at any resolution


@dataclass(frozen=True, eq=False)
class Photo:
    path: Path
    instances: tuple[tuple[str, Mask], ...]  # one of our classes, and where it is
    crowds: tuple[Mask, ...] = ()  # where there are things of our classes with no outline of their own


def chosen(names: Iterable[str], seed: int) -> list[str]:
    """The paper's number of `names`, or all if they are fewer. The choice does not depend on their order."""
    return sorted(set(names), key=lambda name: derive_seed(seed, "photo", name))[:PHOTOS_PER_CLASS]
