"""`hoc predict`: poses and overlays for the user's own frames or recording."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from hoc_pipeline.backgrounds.rgbd import Rgbd
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.evaluation.records import PoseRecord, record_json
from hoc_pipeline.models.predictor import Prediction, Predictor, load_predictor
from hoc_pipeline.pictures.drawing import category_color, draw_pose, tinted
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.recordings.opening import open_recording
from hoc_pipeline.recordings.recording import Recording
from hoc_pipeline.storage.destinations import make_folder, require_destination
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import read_json, replacing, visible_entries, write_json

FORMAT = 1
PREDICTIONS_FILE, OVERLAYS, SUMMARY_FILE = "predictions.jsonl", "overlays", "hoc-predict.json"
LONG_SIDE_PX = 1920  # larger frames are scaled down first; the networks see far less
_MAX_PROBLEMS = 20


def predict_folder(
    weights: Path,
    source: Path,
    out: Path,
    camera: Path | None = None,
    color_topic: str | None = None,
    depth_topic: str | None = None,
) -> dict[str, Any]:
    """Writes `predictions.jsonl` and `overlays/<frame>.jpg` into `out`: all of them, or none if a frame is unreadable.

    `out` must be new, empty, or an earlier result, in which only what this command wrote is replaced.
    """
    problems = Problems()
    with problems.collect():
        recording = open_recording(source, camera, color_topic, depth_topic)
    with problems.collect():
        _require_ours(out)
    problems.raise_if_any()
    predictor = load_predictor(weights, depth_is_registered=True)  # opening the recording has checked it

    make_folder(out)
    with replacing(out / OVERLAYS) as overlays, replacing(out / PREDICTIONS_FILE) as records:
        make_folder(overlays)
        names, with_depth, containers = [], 0, 0
        with records.open("w", encoding="utf-8") as lines:
            for name, frame, predictions in _predicted(predictor, recording):
                lines.writelines(_line(name, prediction) for prediction in predictions)
                names.append(f"{name}.jpg")
                write_image(overlays / names[-1], overlay(frame, predictions))
                with_depth += frame.depth_m is not None
                containers += len(predictions)
        summary = {"format": FORMAT, "frames": len(names), "frames_with_depth": with_depth, "containers": containers}
        write_json(out / SUMMARY_FILE, summary | {"overlays": names})
    return summary


def _predicted(predictor: Predictor, recording: Recording) -> Iterator[tuple[str, Rgbd, list[Prediction]]]:
    """After one unreadable frame the rest are only read, so that the error names them all."""
    problems = Problems()
    for shot in tqdm(recording, "Predicting", recording.count, unit="frame", leave=False, disable=None):
        with problems.collect():
            frame = shot.read(LONG_SIDE_PX)
        if len(problems.messages) >= _MAX_PROBLEMS:
            break
        if not problems.messages:
            try:
                predictions = predictor(frame.rgb, frame.depth_m, frame.camera.matrix)
            except HocError as error:
                raise HocError(f"{recording.source}: frame {shot.name}: {error}") from None
            yield shot.name, frame, predictions
    problems.raise_if_any()


def record_of(frame: str, found: Prediction) -> PoseRecord:
    pose = found.pose[:3, :3], found.pose[:3, 3], found.size
    return PoseRecord(
        frame, found.category, *pose, found.confidence, held=found.held, track=found.track, velocity=found.velocity
    )


def overlay(frame: Rgbd, predictions: list[Prediction]) -> np.ndarray:
    """The frame with each container's mask, box, axes, category and confidence, and the hand on it."""
    image = frame.rgb.copy()
    scale = max(1.0, max(frame.camera.shape) / 640)
    for found in reversed(predictions):
        color, where = category_color(found.category), found.window.slices
        image[where] = tinted(image[where], found.mask, color, 0.25)
        if found.hand_mask is not None:
            image = tinted(image, found.hand_mask, category_color("person"), 0.25)
        draw_pose(image, frame.camera, found.pose, found.size, color)
        text = f"{found.category} {found.confidence:.2f}{' held' if found.held else ''}"
        corner = found.window.left, max(found.window.top - 4, 16)
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * scale, color, round(scale), cv2.LINE_AA)
    return image


def _require_ours(out: Path) -> None:
    require_destination(out)
    if not visible_entries(out):
        return
    earlier = read_json(out / SUMMARY_FILE) if (out / SUMMARY_FILE).is_file() else None
    if not isinstance(earlier, dict):
        raise HocError(f"{out}: holds files that `hoc predict` did not write. Give --out a new or empty folder.")
    ours = set(earlier.get("overlays", ()))
    for path in visible_entries(out / OVERLAYS):
        if composed(path.name) not in ours:
            raise HocError(
                f"{path}: `hoc predict` did not write it, and would delete it. Move it, or use another --out."
            )


def _line(frame: str, found: Prediction) -> str:
    fields = record_json(record_of(frame, found)) | {"solver": found.solver}
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"
