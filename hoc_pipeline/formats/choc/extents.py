"""Which of an object's three listed lengths lies along which axis. The authors' tools disagree, so frames decide."""

from collections.abc import Sequence

import numpy as np

from hoc_pipeline.formats.choc.frame_images import LabelImages
from hoc_pipeline.formats.choc.release import Annotation, ObjectEntry

_CLEARLY_BETTER_M = 0.003  # below this, noise could decide, and the names stand


def extents_of(entry: ObjectEntry, frames: Sequence[tuple[Annotation, LabelImages]]) -> np.ndarray:
    """(3,) metres along the x, y and z of the release's object frame. The diagonal is the same in any order."""
    lengths = [entry.height, entry.width, entry.depth]
    diagonal_m = np.linalg.norm(lengths)
    half_heights, reaches = [], []
    for annotation, images in frames:
        if not (seen := images.object_mask & images.has_nocs).any():
            continue
        rotation, base = annotation.rotation_and_base
        above_base = (images.rays[seen] * images.depth_m[seen, None] - base) @ rotation[:, 2]
        half_heights.append(np.median(above_base - (images.nocs[seen, 2] - 0.5) * diagonal_m))
        reaches.append(np.percentile(np.abs(images.nocs[images.has_nocs, :2] - 0.5), 99.5, axis=0) * diagonal_m)
    if not half_heights:
        return np.array([entry.width, entry.depth, entry.height])

    misfit = np.abs(np.subtract(lengths, 2 * np.median(half_heights))) + np.array([0, 1, 1]) * _CLEARLY_BETTER_M
    z = lengths.pop(int(misfit.argmin()))
    spans = 2 * np.max(reaches, axis=0)
    swapped = np.abs(lengths[::-1] - spans).sum() + _CLEARLY_BETTER_M < np.abs(lengths - spans).sum()
    return np.array([*(lengths[::-1] if swapped else lengths), z])
