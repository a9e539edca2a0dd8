"""Tells what kind of source a path is, and opens it."""

from pathlib import Path

from hoc_pipeline.backgrounds.rgbd import require_agreement
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.recordings.folders import holds_frames, open_folder
from hoc_pipeline.recordings.recording import Choices, Recording
from hoc_pipeline.storage.files import visible_entries

BAG_SUFFIXES = (".bag", ".mcap", ".db3")
VIDEO_SUFFIXES = (".mkv", ".mp4", ".mov", ".m4v", ".avi", ".webm", ".mpg", ".mpeg", ".mts")
# Depth is judged by two frames of three, since a quick movement can put any one out of register.
_CHECKED_FRAMES, _MAJORITY = 3, 2
_CHECKED_SIDE_PX = 640
_MAX_LISTED = 10


def open_recording(
    source: Path, camera: Path | None = None, color_topic: str | None = None, depth_topic: str | None = None
) -> Recording:
    """`source` is a folder of frames, a recording, or a folder that holds one recording.

    `camera` replaces the source's own intrinsics. The topics choose among a bag's.
    """
    if not source.exists():
        raise HocError(f"{source}: no such file or folder.")
    if source.is_dir() and not holds_frames(source) and not _is_bag(source):
        source = _only_recording_in(source)
    recording = _opened(source, Choices(camera, color_topic, depth_topic))
    if recording.has_depth:
        _require_depth_agrees(recording)
    return recording


def _opened(source: Path, choices: Choices) -> Recording:
    """rosbags and PyAV are slow to import, and a folder needs neither."""
    if _is_bag(source):
        from hoc_pipeline.recordings.bags import open_bag

        return open_bag(source, choices)
    if choices.color_topic or choices.depth_topic:
        raise HocError(f"{source}: not a ROS bag, so it has no topics to choose from. Leave them out.")
    if source.is_dir():
        return open_folder(source, choices)
    if source.suffix.lower() in VIDEO_SUFFIXES:
        from hoc_pipeline.recordings.videos import open_video

        return open_video(source, choices)
    kinds = ", ".join(BAG_SUFFIXES + VIDEO_SUFFIXES)
    raise HocError(f"{source}: not a kind of recording that hoc reads. Give a folder of frames, or one of {kinds}.")


def _is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in BAG_SUFFIXES
    return (path / "metadata.yaml").is_file() and any(set(e.suffixes) & set(BAG_SUFFIXES) for e in path.iterdir())


def _only_recording_in(folder: Path) -> Path:
    found = [path for path in visible_entries(folder) if _is_bag(path) or path.suffix.lower() in VIDEO_SUFFIXES]
    if not found:
        raise HocError(f"{folder}: no frames. Give it rgb/, a camera file and, optionally, depth/; or one recording.")
    if len(found) > 1:
        names = ", ".join(path.name for path in found[:_MAX_LISTED])
        raise HocError(f"{folder}: holds {len(found)} recordings ({names}). Give one of them.")
    return found[0]


def _require_depth_agrees(recording: Recording) -> None:
    faults, passed = [], 0
    for shot in recording.sample(_CHECKED_FRAMES):
        try:
            capture = shot.load()
            frame = capture.rectified(_CHECKED_SIDE_PX)
        except HocError:  # whoever reads this shot is told
            continue
        try:
            require_agreement(frame, capture.calibration, capture.depth_source or recording.source)
            passed += 1
        except HocError as fault:
            faults.append(fault)
        if _MAJORITY in (passed, len(faults)):
            break
    if len(faults) > passed:
        raise faults[0]
