"""Pose records: what every method reports and every truth states."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.vocabulary import Category


@dataclass(frozen=True, eq=False)
class PoseRecord:
    frame: str
    category: Category
    rotation: np.ndarray  # (3, 3), object to camera
    translation: np.ndarray  # (3,) metres
    size: np.ndarray  # (3,) metres
