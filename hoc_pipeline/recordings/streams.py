"""What bags and videos share: numbered shots from timed streams, and a camera file beside the recording."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from hoc_pipeline.backgrounds.camera_files import Calibration, read_camera
from hoc_pipeline.backgrounds.discovery import CAMERA_SUFFIXES, find_camera_file
from hoc_pipeline.backgrounds.rgbd import Capture
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.recordings.pairing import NO_PAIRS, paired
from hoc_pipeline.recordings.recording import Shot

C = TypeVar("C")
D = TypeVar("D")


def stream_shots(
    source: Path,
    colors: Iterable[tuple[float, C]],
    depths: Iterable[tuple[float, D]] | None,
    capture: Callable[[C, D | None], Capture],
) -> Iterator[Shot]:
    """A shot is named by its place among the colour frames, so one that is left out for want of depth renames none."""
    numbered = ((time_s, (number, color)) for number, (time_s, color) in enumerate(colors))
    pairs = ((*color, None) for color in numbered) if depths is None else paired(numbered, depths)
    start_s = None
    for time_s, (number, color), depth in pairs:
        start_s = time_s if start_s is None else start_s
        yield Shot(f"{number:06d}", time_s - start_s, partial(capture, color, depth))
    if start_s is None:
        raise HocError(f"{source}: {'has no colour frame that can be read.' if depths is None else NO_PAIRS}")


def camera_beside(source: Path) -> Calibration:
    """For a recording that has no intrinsics of its own: a file of the same name, or the folder's camera file."""
    namesakes = [path for path in map(source.with_suffix, CAMERA_SUFFIXES) if path.is_file()]
    try:
        path = namesakes[0] if namesakes else find_camera_file(source.parent)
    except HocError as error:
        raise HocError(f"{source}: holds no intrinsics. Give --camera, or put a file beside it.\n{error}") from None
    return read_camera(path)
