"""What every kind of source is read as: a run of shots, each decoded only when it is asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hoc_pipeline.backgrounds.rgbd import Capture, Rgbd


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
