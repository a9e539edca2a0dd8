"""The ranges that generated containers' measurements are drawn from."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

Range = tuple[float, float]
Kind = TypeVar("Kind")
_MOST_BLENDED = 0.5  # beyond half way it would be the other kind


def within(bounds: Range, share: float) -> float:
    """The value that lies `share` of the way through a range."""
    return bounds[0] + share * (bounds[1] - bounds[0])


def height_and_width_m(height_cm: Range, width_cm: Range, rng: np.random.Generator) -> tuple[float, float]:
    """Taller ones lean to the wide end."""
    tallness = rng.random()
    return within(height_cm, tallness) / 100, within(width_cm, 0.5 * tallness + 0.5 * rng.random()) / 100


def blended(kind: Kind, relatives: Sequence[Kind], rng: np.random.Generator) -> Kind:
    """`kind` with all its ranges moved part of the way to a relative's, so that the named kinds leave no gaps."""
    own: Any = kind
    other, share = relatives[rng.integers(len(relatives))], _MOST_BLENDED * rng.random() ** 1.5
    moved = {
        field.name: tuple(within(ends, share) for ends in zip(bounds, getattr(other, field.name), strict=True))
        for field in fields(own)
        if isinstance(bounds := getattr(own, field.name), tuple)
    }
    return replace(own, **moved)
