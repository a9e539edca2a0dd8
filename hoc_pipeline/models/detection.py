"""What every model finds in a frame, before a solver turns it into a pose."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.vocabulary import Category


@dataclass(frozen=True, eq=False)
class Detection:
    """One container: a mask, and NOCS at N sample pixels inside it."""

    category: Category
    score: float
    window: Window
    mask: np.ndarray  # bool over `window`
    pixels: np.ndarray  # (N, 2) as (u, v) in the caller's image
    nocs: np.ndarray  # (N, 3)
    depth_m: np.ndarray  # (N,) the depth to fit to, measured or repaired by the model; 0 for none
    weights: np.ndarray  # (N,) trust in each sample, above 0
    extents: np.ndarray  # (3,) size / box diagonal
    prior_diagonal_m: float  # the mean box diagonal of this category in training


class Detector(Protocol):
    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        """(H, W, 3) uint8 and optional (H, W) float32 to the containers seen, best first."""
        ...
