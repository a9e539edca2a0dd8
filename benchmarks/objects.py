"""Generating containers, and standing them upright again after a random turn.

python -m benchmarks.objects [instances per category]
"""

import sys
import time
from collections import Counter

import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.discovery import generated_names
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.shape import Shape
from hoc_pipeline.objects.upright import AmbiguousError, stand

_UP, _TILTED = np.array([0, 0, 1.0]), np.array([0.6, 0, 0.8])
_RIGHT_DEG = 1.0


def stood_again(container: Container, turn: np.ndarray) -> str:
    """What intake makes of the turned shape, with no hint from a file format."""
    vertices, faces = merged_triangles(container.parts)
    try:
        stance = stand(Shape(vertices @ turn.T, faces), container.category, None, None)
    except AmbiguousError:
        return "asked for `up`"
    net = stance.rotation @ turn
    # A plain box looks the same on any face, so only its being square to the axes can be judged.
    plain_box = container.category == "box" and container.kind != "carton"
    cosine = np.abs(net).max(axis=1).min() if plain_box else net[2, 2]
    if np.degrees(np.arccos(min(cosine, 1))) > _RIGHT_DEG:
        return "wrong"
    return "right" if plain_box or stance.symmetry_deg == container.symmetry_deg else "wrong symmetry"


def main(per_category: int = 40) -> None:
    rng, outcomes = np.random.default_rng(0), Counter[tuple[str, str]]()
    seconds, water_seconds, triangles, transparent = [], [], [], []
    for name, category in generated_names(per_category).items():
        start = time.process_time()
        container = generate_container(name, category, seed=0)
        seconds.append(time.process_time() - start)
        triangles.append(sum(len(part.faces) for part in container.parts_at(_UP)))
        transparent.append(container.transparent)
        if container.water is not None:
            start = time.process_time()
            container.parts_at(_TILTED)
            water_seconds.append(time.process_time() - start)
        outcomes[category, stood_again(container, Rotation.random(rng=rng).as_matrix())] += 1
    print(f"generation: {1000 * np.mean(seconds):.0f} ms mean, {1000 * max(seconds):.0f} ms at most")
    print(f"tilting water: {1000 * np.mean(water_seconds):.2f} ms mean")
    print(f"triangles: {min(triangles)} to {max(triangles)}; transparent: {np.mean(transparent):.0%}")
    for (group, outcome), count in sorted(outcomes.items()):
        print(f"{group}: {outcome}: {count}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
