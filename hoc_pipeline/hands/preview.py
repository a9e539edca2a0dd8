"""A picture of a container's grasps."""

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.core.vocabulary import GRASP_NAMES
from hoc_pipeline.hands.grasp import GraspSet
from hoc_pipeline.hands.wardrobe import dress
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.preview import preview_parts


def preview_grasps(container: Container, grasp_set: GraspSet, size_px: int = 160) -> np.ndarray:
    """(size_px, 6 x size_px, 3) uint8: each grasp from its thumb's side, or the bare container where it failed."""
    views = []
    for name in GRASP_NAMES:
        parts, azimuth_deg, centre = container.parts, -60.0, np.zeros(3)
        if grasp := grasp_set.grasps.get(name):
            parts += dress(grasp, derive_seed(container.name, name)).parts
            turn_deg = 100 if name.startswith("right") else -100
            azimuth_deg = float(np.degrees(np.arctan2(grasp.forearm[1], grasp.forearm[0]))) + turn_deg
            centre = 0.35 * grasp.vertices.mean(axis=0)
        view = preview_parts(parts, size_px, azimuth_deg, 15, (centre, container.size.max() + 0.13))
        caption = f"{name} {grasp_set.styles.get(name, 'FAILED')}"
        cv2.putText(view, caption, (4, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.36, (0, 0, 0), 1, cv2.LINE_AA)
        views.append(view)
    return np.hstack(views)
