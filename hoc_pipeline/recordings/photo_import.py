"""`hoc import photo`: one frame of a recording as a photo in `inputs/backgrounds`."""

from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import write_photo
from hoc_pipeline.backgrounds.discovery import new_photo_folder
from hoc_pipeline.backgrounds.intake import require_coverage
from hoc_pipeline.backgrounds.rgbd import Rgbd, require_agreement
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.recordings.opening import open_recording
from hoc_pipeline.recordings.recording import Recording, Shot
from hoc_pipeline.storage.files import read_json, replacing, write_json

_CANDIDATES = 12  # of a stream, four seconds at 30 Hz: long enough for the exposure to settle
_COMPARED_SIDE_PX = 320


def import_photo(
    source: Path,
    backgrounds_folder: Path,
    name: str | None = None,
    frame: str | None = None,
    camera: Path | None = None,
    color_topic: str | None = None,
    depth_topic: str | None = None,
) -> Path:
    """Writes the frame called `frame`, or else the clearest, undistorted and registered. Returns the new folder."""
    whole = source.resolve()
    folder = new_photo_folder(backgrounds_folder, name or (whole.name if whole.is_dir() else whole.stem))
    recording = open_recording(source, camera, color_topic, depth_topic)
    if not recording.has_depth:
        raise HocError(f"{source}: has no depth, which a background needs. Record colour and depth together.")
    capture = (_clearest(recording) if frame is None else _shot_named(recording, frame)).load()
    photo = capture.rectified()
    assert photo.depth_m is not None
    require_coverage(source, photo.depth_m)
    require_agreement(photo, capture.calibration, source)
    try:
        with replacing(folder) as partial:
            partial.mkdir()
            write_photo(photo.rgb, photo.depth_m, photo.camera, partial)
            if capture.calibration.depth_is_registered:  # or the build would refuse what the user has vouched for
                camera_file = partial / "camera.json"
                write_json(camera_file, read_json(camera_file) | {"depth_is_registered": True})
    except OSError as error:
        raise HocError(f"{folder}: {error.strerror}.") from None
    return folder


def _shot_named(recording: Recording, frame: str) -> Shot:
    first = last = ""
    for shot in recording:
        if shot.name == frame or (shot.name.isdecimal() and frame.isdecimal() and int(shot.name) == int(frame)):
            return shot
        first, last = first or shot.name, shot.name
    raise HocError(f"{recording.source}: has no frame {frame}. Its frames run from {first} to {last}.")


def _clearest(recording: Recording) -> Shot:
    return max(recording.sample(_CANDIDATES), key=lambda shot: _clarity(shot.read(_COMPARED_SIDE_PX)))


def _clarity(frame: Rgbd) -> float:
    """Fine detail, which blur and bad exposure take away, times the share of pixels with depth."""
    assert frame.depth_m is not None
    detail = np.abs(cv2.Laplacian(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), cv2.CV_32F)).mean()
    return float(detail * np.mean(frame.depth_m > 0))
