"""What every model finds in a frame, before a solver turns it into a pose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

import numpy as np

from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.geometry.symmetry import Solid

if TYPE_CHECKING:
    from hoc_pipeline.models.calibration import Calibration

_SAME_CONTAINER = 0.5  # of the smaller mask. Masks are of what is visible, so two containers share none


class RegressedPose(NamedTuple):
    rotation: np.ndarray  # (3, 3) object to camera
    translation: np.ndarray  # (3,) metres
    diagonal_m: float


@dataclass(frozen=True, eq=False)
class Detection:
    """One container: a mask, and NOCS at N sample pixels inside it."""

    category: str
    score: float  # raw, as a detector gives it, until its `calibration` is applied
    window: Window
    mask: np.ndarray  # bool over `window`
    pixels: np.ndarray  # (N, 2) as (u, v) in the caller's image
    nocs: np.ndarray  # (N, 3)
    depth_m: np.ndarray  # (N,) the depth to fit to, measured or repaired by the model; 0 for none
    weights: np.ndarray  # (N,) trust in each sample, above 0
    extents: np.ndarray  # (3,) size / box diagonal
    prior_diagonal_m: float  # the mean box diagonal of this category in training
    held: bool | None = None  # None, as is `hand`, from a model that cannot tell
    hand: tuple[Window, np.ndarray] | None = None  # bool over a window of its own
    symmetry_deg: int | None = None  # as far as this view shows. None is the default for its category and extents
    solid: Solid = "upright"
    heat: float = 1.0  # how strongly a search of the whole frame marks it, which a track remembers until the next
    regressed: RegressedPose | None = None  # from a model that makes its samples from a pose, which they fit exactly

    @property
    def has_depth(self) -> bool:
        return bool((self.depth_m > 0).any())


@dataclass(frozen=True, eq=False)
class TrackPrior:
    """Where a track says that its container is in a new frame."""

    centre: np.ndarray  # (3,) metres
    rotation: np.ndarray  # (3, 3) object to camera
    diagonal_m: float
    solid: Solid
    heat: float  # of its last detection
    observations: int  # so far
    held: bool = False


class Detector(Protocol):
    @property
    def prior_diagonals_m(self) -> dict[str, float]:
        """The categories that it knows, in its own order, each with its mean box diagonal in training."""
        ...

    @property
    def calibration(self) -> "Calibration": ...

    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        """(H, W, 3) uint8 and optional (H, W) float32 to the containers seen, best first."""
        ...


@runtime_checkable
class Follower(Protocol):
    """A detector that is quicker where it knows where to look. A tracker has any other detect in every frame."""

    def follow(
        self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera, expected: Sequence[TrackPrior], search: bool
    ) -> list[Detection]:
        """As `detect`, for those of the expected containers that show, and with `search` for any others too."""
        ...


def non_maximum_suppression(detections: Iterable[Detection]) -> list[Detection]:
    """Surest first, less those that are a second sighting of the same container or of a part of it."""
    kept: list[Detection] = []
    for found in sorted(detections, key=lambda found: -found.score):
        if all(_shared(found, surer) < _SAME_CONTAINER for surer in kept):
            kept.append(found)
    return kept


def _shared(one: Detection, other: Detection) -> float:
    """The share of the smaller mask that lies in both."""
    left, top = max(one.window.left, other.window.left), max(one.window.top, other.window.top)
    right, bottom = min(one.window.right, other.window.right), min(one.window.bottom, other.window.bottom)
    if left >= right or top >= bottom:
        return 0.0
    first, second = (
        found.mask[top - found.window.top :, left - found.window.left :][: bottom - top, : right - left]
        for found in (one, other)
    )
    return np.count_nonzero(first & second) / min(np.count_nonzero(one.mask), np.count_nonzero(other.mask))
