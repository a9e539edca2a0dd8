"""Plain video and Azure Kinect's MKV, through PyAV."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from hoc_pipeline.backgrounds.camera_files import Calibration, calibration_of, read_camera
from hoc_pipeline.backgrounds.discovery import DEPTH_SUFFIXES
from hoc_pipeline.backgrounds.image_files import depth_in_metres, read_depth, require_pixel_limit
from hoc_pipeline.backgrounds.kinect_calibration import depth_mode, kinect_sensor
from hoc_pipeline.backgrounds.reprojection import DepthCamera
from hoc_pipeline.backgrounds.rgbd import Capture
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.recordings.folders import natural_sort_key
from hoc_pipeline.recordings.recording import Choices, Recording, Shot
from hoc_pipeline.recordings.streams import camera_beside, stream_shots
from hoc_pipeline.storage.files import visible_entries

# FFmpeg goes by a file's content, and a playlist would make it open other files or addresses.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts", "protocol_whitelist": "file"}
USUAL_FPS = 30.0


def open_video(source: Path, choices: Choices) -> Recording:
    with _opened(source) as container:
        if not container.streams.video:
            raise HocError(f"{source}: has no video track.")
        for stream in container.streams.video:
            require_pixel_limit(source, stream.width, stream.height)
        tracks = {stream.metadata.get("title", "").upper(): stream.index for stream in container.streams.video}
        first = container.streams.video[0]
        first_index, fps = first.index, float(first.average_rate or USUAL_FPS)
        attached = [each.data for each in container.streams.attachments if each.name == "calibration.json"]
    if attached:
        return _kinect(source, choices, tracks, attached[0], fps)

    calibration = read_camera(choices.camera) if choices.camera else camera_beside(source)
    # Phones' LiDAR apps save rgb.mp4, and in depth/ a picture for each of its frames.
    beside = visible_entries(source.parent / "depth") if source.stem.lower() in ("rgb", "color", "colour") else []
    depths = sorted((p for p in beside if p.suffix.lower() in DEPTH_SUFFIXES), key=lambda p: natural_sort_key(p.stem))

    def capture(numbered: tuple[int, av.VideoFrame], _: None) -> Capture:
        number, frame = numbered
        if not depths:
            return Capture(_upright(frame, calibration), None, calibration, source)
        if number >= len(depths):
            raise HocError(f"{depths[0].parent}: has {len(depths)} pictures, and {source.name} has more frames.")
        depth_m = read_depth(depths[number], calibration.depth_unit_m)
        return Capture(frame.to_ndarray(format="rgb24"), depth_m, calibration, source, depths[number])

    def shots() -> Iterator[Shot]:
        frames = enumerate(_frames(source, first_index, fps))
        return stream_shots(source, ((time_s, (number, frame)) for number, (time_s, frame) in frames), None, capture)

    return Recording(source, "video", shots, bool(depths), fps=fps)


def _kinect(source: Path, choices: Choices, tracks: dict[str, int], attached: bytes, fps: float) -> Recording:
    if "COLOR" not in tracks:
        raise HocError(f"{source}: has no COLOR track, only {', '.join(tracks)}. Record with the colour camera on.")
    try:
        factory = json.loads(attached.rstrip(b"\0"))
    except ValueError:
        raise HocError(f"{source}: the calibration.json inside it is damaged. Copy the recording again.") from None
    calibration = read_camera(choices.camera) if choices.camera else calibration_of(factory, source)
    color_sensor, depth_sensor = (kinect_sensor(factory, purpose, source) for purpose in ("PhotoVideo", "Depth"))

    @cache
    def depth_camera(width: int, height: int) -> DepthCamera:
        camera = depth_mode(depth_sensor.camera, width, height, source)
        return DepthCamera(camera, depth_sensor.lens, color_sensor.sensor_from_depth)

    def capture(color: av.VideoFrame, depth: av.VideoFrame | None) -> Capture:
        rgb = color.to_ndarray(format="rgb24")
        if depth is None:
            return Capture(rgb, None, calibration, source)
        depth_m = depth_in_metres(depth.to_ndarray(format="gray16le"), None)
        return Capture(rgb, depth_m, calibration, source, source, depth_camera(depth.width, depth.height))

    def shots() -> Iterator[Shot]:
        track = partial(_frames, source, fps=fps)
        return stream_shots(
            source, track(tracks["COLOR"]), track(tracks["DEPTH"]) if "DEPTH" in tracks else None, capture
        )

    return Recording(source, "Azure Kinect recording", shots, "DEPTH" in tracks, fps=fps)


@contextmanager
def _opened(source: Path) -> Iterator[Any]:
    try:
        with av.open(str(source.resolve()), container_options=_CONTAINERS, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise HocError(f"{source}: not a video that can be read ({error.strerror}). Copy or export it again.") from None


def _frames(source: Path, index: int, fps: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """One track's frames with their times in seconds."""
    with _opened(source) as container:
        frames = chain.from_iterable(map(_decoded, container.demux(container.streams[index])))
        for number, frame in enumerate(frames):
            yield number / fps if frame.time is None else frame.time, frame


def _decoded(packet: Any) -> list[av.VideoFrame]:
    try:
        return packet.decode()
    except av.InvalidDataError:  # USB cameras deliver a torn JPEG now and then
        return []


def _upright(frame: av.VideoFrame, calibration: Calibration) -> np.ndarray:
    """Turned as a player shows it, unless the intrinsics are for a picture that lies as this one is stored."""
    rgb, quarters = frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)
    fits_as_stored = (calibration.cx > calibration.cy) == (frame.width > frame.height)
    return rgb if quarters % 2 and fits_as_stored else np.ascontiguousarray(np.rot90(rgb, quarters))
