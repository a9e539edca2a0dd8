"""Generated containers. An instance depends only on its name and the seed."""

from dataclasses import replace

import numpy as np

from hoc_pipeline.core.seeds import derive_rng, derive_seed
from hoc_pipeline.geometry.mesh import Part, merged_triangles
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY, default_symmetry_deg
from hoc_pipeline.objects import fillings
from hoc_pipeline.objects.boxes import BOX_KINDS, make_box
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.cups import CUP_KINDS, make_cup
from hoc_pipeline.objects.stemware import STEM_KINDS, make_stemware
from hoc_pipeline.objects.vessel import Vessel
from hoc_pipeline.objects.water import Water

_OPAQUE_STEM_EVERY = 5
# Fillings take turns too, from a place that the seed picks. Seven shares no factor with the cycles above.
_FILLING_CYCLE = ("none", "water", "rice", "none", "water", "pasta", "none")
_FILL_RANGE = (0.35, 0.8)  # of the cavity's depth


def generate_container(name: str, category: str, seed: int) -> Container:
    """The container for one of `discovery.generated_names`."""
    index = int(name.rpartition("_")[2])
    kinds = BUILT_IN[category].kinds
    kind = kinds[index % len(kinds)]
    rng = derive_rng(seed, "container", name)
    vessel = None
    if category == "box":
        parts = make_box(BOX_KINDS[kind], rng)
    else:
        if category == "nonstem":
            vessel = make_cup(CUP_KINDS[kind], rng)
        else:
            vessel = make_stemware(STEM_KINDS[kind], index % _OPAQUE_STEM_EVERY != 2, rng)
        parts = vessel.parts

    vertices = merged_triangles(parts)[0].astype(float)
    centre, size = (vertices.min(axis=0) + vertices.max(axis=0)) / 2, np.ptp(vertices, axis=0)
    if category == "nonstem":
        symmetry_deg = NO_SYMMETRY if CUP_KINDS[kind].handle else ANY_ANGLE
    else:
        symmetry_deg = default_symmetry_deg(category, size)
    transparent = parts[0].material.transmission > 0
    empty = Container(name, category, _moved(parts, -centre), size, symmetry_deg, transparent, True, kind, np.eye(4))
    filling = _FILLING_CYCLE[(index + derive_seed(seed, "fillings", category)) % len(_FILLING_CYCLE)]
    return empty if vessel is None or filling == "none" else _filled(empty, vessel, centre, filling, rng)


def _filled(empty: Container, vessel: Vessel, centre: np.ndarray, filling: str, rng: np.random.Generator) -> Container:
    level = float(np.interp(rng.uniform(*_FILL_RANGE), (0, 1), vessel.cavity[[0, -1], 1]))
    if filling == "water":
        water = Water(fillings.wetted_profile(vessel) - (0, centre[2]), float(-centre[0]), float(level - centre[2]))
        return replace(empty, filling=filling, water=water)
    pour = fillings.rice if filling == "rice" else fillings.pasta
    return replace(empty, filling=filling, dry_filling=_moved(pour(vessel, level, rng), -centre))


def _moved(parts: tuple[Part, ...], offset: np.ndarray) -> tuple[Part, ...]:
    return tuple(replace(part, vertices=(part.vertices + offset).astype(np.float32)) for part in parts)
