"""What a generator makes: a container before it has a filling or a frame."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, Solid


@dataclass(frozen=True, eq=False)
class Vessel:
    """A round, open hollow about the z axis."""

    cavity: np.ndarray  # (N, 2) radius and z of the inside, from the axis to the lip; z never falls
    wall_m: float  # the least thickness around the cavity
    fullest: float = 0.8  # the share of its depth that a filling may take
    pourable: bool = True  # whether rice or pasta could be put in


@dataclass(frozen=True, eq=False)
class Design:
    parts: tuple[Part, ...]  # +z up, and the body first
    vessel: Vessel | None = None  # None if it is closed
    symmetry_deg: int = ANY_ANGLE
    solid: Solid = "upright"
    contents: str = "none"  # what shows through a closed one's wall, and is already among its parts
