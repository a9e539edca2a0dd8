"""Tells what kind of source a path is, and opens it."""

from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.recordings.folders import holds_frames, open_folder
from hoc_pipeline.recordings.recording import Choices, Recording


def open_recording(
    source: Path, camera: Path | None = None, color_topic: str | None = None, depth_topic: str | None = None
) -> Recording:
    """`source` is a folder of frames, a recording, or a folder that holds one recording."""
    if not holds_frames(source):
        raise HocError(f"{source}: no frames. Give a folder that holds rgb/, a camera file and, optionally, depth/.")
    return open_folder(source, Choices(camera, color_topic, depth_topic))
