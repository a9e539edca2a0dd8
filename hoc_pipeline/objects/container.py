"""A container in the canonical frame: origin at the centre of its tight box, +z up."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Part
from hoc_pipeline.geometry.symmetry import Solid
from hoc_pipeline.objects.water import Water


@dataclass(frozen=True, eq=False)
class Container:
    name: str
    category: str
    parts: tuple[Part, ...]  # the container itself, without its filling
    size: np.ndarray  # (3,) extents in metres
    symmetry_deg: int
    transparent: bool
    generated: bool
    kind: str  # such as "carton" or "flute"; "mesh" for a user's
    source_to_canonical: np.ndarray  # (4, 4) similarity from the user's file's coordinates; identity if generated
    notes: tuple[str, ...] = ()  # what intake changed, for the build to tell the user
    filling: str = "none"  # or "water", "rice", "pasta"; "drink" in a capped bottle, which is one of its `parts`
    dry_filling: tuple[Part, ...] = ()
    water: Water | None = None
    solid: Solid = "upright"

    def parts_at(self, up: np.ndarray) -> tuple[Part, ...]:
        """All that is drawn and labelled, filling included, when `up` (object frame) opposes gravity.

        Only a liquid's vertices and normals depend on `up`; every other part is the same object on each call.
        """
        liquid = () if self.water is None else (self.water.part_at(up),)
        return self.parts + self.dry_filling + liquid
