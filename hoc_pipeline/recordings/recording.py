"""What every kind of source is read as: a run of shots, each decoded only when it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.rgbd import Capture, Rgbd

_STREAM_STEP = 10  # a third of a second at 30 Hz


@dataclass(frozen=True)
class Choices:
    """What the user says where a source is silent or ambiguous."""

    camera: Path | None = None
    color_topic: str | None = None
    depth_topic: str | None = None


@dataclass(frozen=True)
class Shot:
    name: str
    time_s: float | None  # since the first shot; None where the source has no clock
    load: Callable[[], Capture]

    def read(self, long_side: int | None = None) -> Rgbd:
        """Registered and undistorted, and scaled down to `long_side` if it is larger."""
        return self.load().rectified(long_side)


@dataclass(frozen=True)
class Recording:
    """Iterate over it, as often as you like. Memory stays flat however long it is."""

    source: Path
    kind: str  # in words, such as "ROS 2 bag"
    shots: Callable[[], Iterator[Shot]]
    has_depth: bool
    count: int | None = None  # None where only reading it through would tell
    fps: float | None = None

    def __iter__(self) -> Iterator[Shot]:
        return self.shots()

    def sample(self, count: int) -> Iterator[Shot]:
        """Up to so many shots: spread over all of it or, where its length is not known, over its beginning."""
        step = _STREAM_STEP if self.count is None else max(1, self.count // count)
        return islice(self, 0, step * (count - 1) + 1, step)


def frame_rate(times_s: Sequence[float]) -> float | None:
    """From the median step. None if time never moves on."""
    steps_s = np.diff(times_s)
    return float(1 / np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else None
