"""`hoc predict`: poses, tracks and overlays for the user's own frames or recording."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from hoc_pipeline.backgrounds.rgbd import Rgbd
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.evaluation.real.settings import read_settings
from hoc_pipeline.evaluation.records import PoseRecord, record_json
from hoc_pipeline.models.predictor import Prediction, Predictor, load_predictor
from hoc_pipeline.pictures.drawing import category_color, draw_pose, draw_segment, tinted
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.pictures.video import writing_video
from hoc_pipeline.recordings.opening import open_recording
from hoc_pipeline.recordings.recording import Recording
from hoc_pipeline.recordings.videos import USUAL_FPS
from hoc_pipeline.storage.destinations import make_folder, require_destination
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import read_json, remove, replacing, visible_entries, write_json

FORMAT = 1
PREDICTIONS_FILE, OVERLAYS, SUMMARY_FILE = "predictions.jsonl", "overlays", "hoc-predict.json"
VIDEO_FILE = "overlay.mp4"
LONG_SIDE_PX = 1920  # larger frames are scaled down first; the networks see far less
_MAX_PROBLEMS = 20
_TRAIL_S = 0.25  # the line from a tracked container shows where it will be after so long


def predict_folder(
    weights: Path,
    source: Path,
    out: Path,
    camera: Path | None = None,
    color_topic: str | None = None,
    depth_topic: str | None = None,
    track: bool = False,
    fps: float | None = None,
) -> dict[str, Any]:
    """Writes `predictions.jsonl` and `overlays/<frame>.jpg` into `out`: all of them, or none if a frame is unreadable.

    With `track` there is also a video, and `fps` replaces the source's own clock.
    `out` must be new, empty, or an earlier result, in which only what this command wrote is replaced.
    """
    problems = Problems()
    with problems.collect():
        recording = open_recording(source, camera, color_topic, depth_topic)
    with problems.collect():
        earlier = _earlier_summary(out, track)
    problems.raise_if_any()
    predictor = load_predictor(weights, depth_is_registered=True)  # opening the recording has checked it
    if track and fps is None and recording.fps is None and source.is_dir():
        fps = read_settings(source).fps

    make_folder(out)
    with replacing(out / OVERLAYS) as overlays, replacing(out / PREDICTIONS_FILE) as records, ExitStack() as files:
        make_folder(overlays)
        if track:
            video = files.enter_context(replacing(out / VIDEO_FILE))
            add_to_video = files.enter_context(writing_video(video, fps or recording.fps or USUAL_FPS))
        lines = files.enter_context(records.open("w", encoding="utf-8"))
        names, with_depth, containers, tracks = [], 0, 0, 0
        for name, time_s, frame, predictions in _predicted(predictor, recording, track, fps):
            lines.writelines(_line(name, prediction) for prediction in predictions)
            names.append(f"{name}.jpg")
            picture = overlay(frame, predictions)
            write_image(overlays / names[-1], picture)
            if track:
                add_to_video(picture, time_s)
            with_depth += frame.depth_m is not None
            containers += len(predictions)
            tracks = max([tracks, *(found.track or 0 for found in predictions)])
        summary: dict[str, Any] = {
            "format": FORMAT,
            "frames": len(names),
            "frames_with_depth": with_depth,
            "containers": containers,
        }
        if track:
            summary |= {"tracks": tracks, "video": VIDEO_FILE}
        elif "video" in earlier:
            remove(out / VIDEO_FILE)
        write_json(out / SUMMARY_FILE, summary | {"overlays": names})
    return summary


def _predicted(
    predictor: Predictor, recording: Recording, track: bool, fps: float | None
) -> Iterator[tuple[str, float, Rgbd, list[Prediction]]]:
    """After one unreadable frame the rest are only read, so that the error names them all."""
    problems, tracker = Problems(), predictor.tracker()
    shots = tqdm(recording, "Predicting", recording.count, unit="frame", leave=False, disable=None)
    for number, shot in enumerate(shots):
        with problems.collect():
            frame = shot.read(LONG_SIDE_PX)
        if len(problems.messages) >= _MAX_PROBLEMS:
            break
        if not problems.messages:
            images = frame.rgb, frame.depth_m, frame.camera.matrix
            time_s = number / (fps or USUAL_FPS) if fps or shot.time_s is None else shot.time_s
            try:
                predictions = tracker(*images, time_s) if track else predictor(*images)
            except HocError as error:
                raise HocError(f"{recording.source}: frame {shot.name}: {error}") from None
            yield shot.name, time_s, frame, predictions
    problems.raise_if_any()


def record_of(frame: str, found: Prediction) -> PoseRecord:
    pose = found.pose[:3, :3], found.pose[:3, 3], found.size
    return PoseRecord(
        frame, found.category, *pose, found.confidence, held=found.held, track=found.track, velocity=found.velocity
    )


def overlay(frame: Rgbd, predictions: list[Prediction]) -> np.ndarray:
    """The frame with each container's mask, box, axes, category and confidence, the hand on it, and its track."""
    image = frame.rgb.copy()
    scale = max(1.0, max(frame.camera.shape) / 640)
    for found in reversed(predictions):
        color, where = category_color(found.category), found.window.slices
        image[where] = tinted(image[where], found.mask, color, 0.25)
        if found.hand_mask is not None:
            image = tinted(image, found.hand_mask, category_color("person"), 0.25)
        draw_pose(image, frame.camera, found.pose, found.size, color)
        text = f"{found.category} {found.confidence:.2f}{' held' if found.held else ''}"
        if found.velocity is not None:
            text, centre = f"#{found.track} {text}", found.pose[:3, 3]
            draw_segment(image, frame.camera, np.stack([centre, centre + _TRAIL_S * found.velocity]), (255, 255, 255))
        corner = found.window.left, max(found.window.top - 4, 16)
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * scale, color, round(scale), cv2.LINE_AA)
    return image


def _earlier_summary(out: Path, track: bool) -> dict[str, Any]:
    """Empty for a new folder. Refuses one in which something of the user's own would be lost."""
    require_destination(out)
    if not visible_entries(out):
        return {}
    earlier = read_json(out / SUMMARY_FILE) if (out / SUMMARY_FILE).is_file() else None
    if not isinstance(earlier, dict):
        raise HocError(f"{out}: holds files that `hoc predict` did not write. Give --out a new or empty folder.")
    ours = set(earlier.get("overlays", ()))
    theirs = [path for path in visible_entries(out / OVERLAYS) if composed(path.name) not in ours]
    if track and "video" not in earlier and (out / VIDEO_FILE).exists():
        theirs.append(out / VIDEO_FILE)
    if theirs:
        raise HocError(
            f"{theirs[0]}: `hoc predict` did not write it, and would delete it. Move it, or use another --out."
        )
    return earlier


def _line(frame: str, found: Prediction) -> str:
    fields = record_json(record_of(frame, found)) | {"solver": found.solver}
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"
