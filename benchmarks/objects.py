"""Generating containers, and standing them upright again after a random turn.

python -m benchmarks.objects [instances per category]
"""

import sys
import time
from collections import Counter

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.objects.categories import BUILT_IN, Form
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.discovery import generated_names
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.shape import Shape
from hoc_pipeline.objects.solids import solid_of
from hoc_pipeline.objects.topside import AmbiguousError
from hoc_pipeline.objects.upright import find_orientation

_UP, _TILTED = np.array([0, 0, 1.0]), np.array([0.6, 0, 0.8])
_RIGHT_DEG = 1.0


def stood_again(container: Container, form: Form | None, turn: np.ndarray) -> str:
    """What intake makes of the turned shape, with no hint from a file format."""
    vertices, faces = merged_triangles(container.parts)
    try:
        stance = find_orientation(Shape(vertices @ turn.T, faces), form, None, None)
    except AmbiguousError:
        return "asked for `up`"
    net = stance.rotation @ turn
    # A plain box is the same on any face, and a can on either end.
    cosines = {"cuboid": np.abs(net).max(axis=1).min(), "reversible": abs(net[2, 2]), "upright": net[2, 2]}
    if np.degrees(np.arccos(min(cosines[container.solid], 1))) > _RIGHT_DEG:
        return f"wrong way up ({container.kind})"
    if container.solid != "cuboid" and stance.symmetry_deg != container.symmetry_deg:
        return f"wrong symmetry ({container.kind})"
    same_solid = solid_of(container.parts, container.size, container.symmetry_deg) == container.solid
    return "right" if same_solid else f"wrong solid ({container.kind})"


def main(per_category: int = 40) -> None:
    rng, outcomes = np.random.default_rng(0), Counter[tuple[str, str]]()
    seconds, water_seconds, triangles, transparent = [], [], [], []
    for name, category in generated_names(per_category, BUILT_IN).items():
        start = time.process_time()
        container = generate_container(name, category, seed=0)
        seconds.append(time.process_time() - start)
        triangles.append(sum(len(part.faces) for part in container.parts_at(_UP)))
        transparent.append(container.transparent)
        if container.water is not None:
            start = time.process_time()
            container.parts_at(_TILTED)
            water_seconds.append(time.process_time() - start)
        turn = Rotation.random(rng=rng).as_matrix()
        outcomes[category, stood_again(container, BUILT_IN[category].form, turn)] += 1
        outcomes["in a category of the user's own", stood_again(container, None, turn)] += 1
    print(f"generation: {1000 * np.mean(seconds):.0f} ms mean, {1000 * max(seconds):.0f} ms at most")
    print(f"tilting water: {1000 * np.mean(water_seconds):.2f} ms mean")
    print(f"triangles: {min(triangles)} to {max(triangles)}; transparent: {np.mean(transparent):.0%}")
    for (group, outcome), count in sorted(outcomes.items()):
        print(f"{group}: {outcome}: {count}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
