"""Generated containers. An instance depends only on its name and the seed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from hoc_pipeline.core.seeds import derive_rng, derive_seed
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.generators import fillings
from hoc_pipeline.objects.generators.bottles import BOTTLE_KINDS, make_bottle
from hoc_pipeline.objects.generators.bowls import BOWL_KINDS, make_bowl
from hoc_pipeline.objects.generators.boxes import BOX_KINDS, make_box
from hoc_pipeline.objects.generators.cans import CAN_KINDS, make_can
from hoc_pipeline.objects.generators.cups import CUP_KINDS, make_cup
from hoc_pipeline.objects.generators.design import Design, Vessel
from hoc_pipeline.objects.generators.modelling import moved, tight_box
from hoc_pipeline.objects.generators.stemware import STEM_KINDS, make_stemware
from hoc_pipeline.objects.water import Water

_MAKERS: dict[str, Callable[[np.random.Generator], Design]] = (
    {name: partial(make_box, kind) for name, kind in BOX_KINDS.items()}
    | {name: partial(make_cup, kind) for name, kind in CUP_KINDS.items()}
    | {name: partial(make_can, kind) for name, kind in CAN_KINDS.items()}
    | {name: partial(make_stemware, kind) for name, kind in STEM_KINDS.items()}
    | {name: partial(make_bottle, kind) for name, kind in BOTTLE_KINDS.items()}
    | {name: partial(make_bowl, kind) for name, kind in BOWL_KINDS.items()}
)
# Fillings take turns, from a place that the seed picks. Seven shares no factor with a category's number of kinds.
_FILLING_CYCLE = ("none", "water", "rice", "none", "water", "pasta", "none")
_EMPTIEST = 0.35  # of the cavity's depth


def generate_container(name: str, category: str, seed: int) -> Container:
    """`category` is built in, and `name` ends in an underscore and a number."""
    index, kinds = int(name.rpartition("_")[2]), BUILT_IN[category].kinds
    kind, rng = kinds[index % len(kinds)], derive_rng(seed, "container", name)
    design = _MAKERS[kind](rng)
    centre, size = tight_box(design.parts)
    empty = Container(
        name,
        category,
        tuple(moved(part, -centre) for part in design.parts),
        size,
        design.symmetry_deg,
        transparent=design.parts[0].material.transmission > 0,
        generated=True,
        kind=kind,
        source_to_canonical=np.eye(4),
        filling=design.contents,
        solid=design.solid,
    )
    filling = _FILLING_CYCLE[(index + derive_seed(seed, "fillings", category)) % len(_FILLING_CYCLE)]
    return empty if design.vessel is None or filling == "none" else _filled(empty, design.vessel, centre, filling, rng)


def _filled(empty: Container, vessel: Vessel, centre: np.ndarray, filling: str, rng: np.random.Generator) -> Container:
    level = float(np.interp(rng.uniform(_EMPTIEST, vessel.fullest), (0, 1), vessel.cavity[[0, -1], 1]))
    if filling == "water" or not vessel.pourable:
        water = Water(fillings.wetted_profile(vessel) - (0, centre[2]), float(-centre[0]), float(level - centre[2]))
        return replace(empty, filling="water", water=water)
    pour = fillings.rice if filling == "rice" else fillings.pasta
    return replace(empty, filling=filling, dry_filling=tuple(moved(part, -centre) for part in pour(vessel, level, rng)))
