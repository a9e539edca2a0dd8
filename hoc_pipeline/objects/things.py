"""Generated things that are no containers. An instance depends only on its name, its kind and the seed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.objects.generators import gadgets, soft_things
from hoc_pipeline.objects.generators.modelling import moved, tight_box

_MAKERS: dict[str, Callable[[np.random.Generator], list[Part]]] = {
    make.__name__: make
    for make in (
        *(gadgets.phone, gadgets.remote, gadgets.keyboard, gadgets.laptop, gadgets.mouse, gadgets.cable),
        *(gadgets.book, gadgets.pen, gadgets.tool, gadgets.tape),
        *(soft_things.fruit, soft_things.banana, soft_things.ball, soft_things.toy),
        *(soft_things.cloth, soft_things.plate, soft_things.deep_plate),
    )
}


@dataclass(frozen=True, eq=False)
class Thing:
    """As it rests on a table, with +z up and the origin at the centre of its tight box."""

    name: str
    kind: str
    parts: tuple[Part, ...]
    size: np.ndarray  # (3,) extents in metres


def generate_thing(name: str, kind: str, seed: int) -> Thing:
    """`kind` is one of `THING_KINDS`."""
    parts = _MAKERS[kind](derive_rng(seed, "thing", name))
    centre, size = tight_box(parts)
    return Thing(name, kind, tuple(moved(part, -centre) for part in parts), size)
