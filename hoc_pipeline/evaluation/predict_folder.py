"""`hoc predict`: poses and overlays for a folder of the user's own frames."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from hoc_pipeline.backgrounds.camera_files import read_camera
from hoc_pipeline.backgrounds.discovery import DEPTH_SUFFIXES, RGB_SUFFIXES, find_camera_file
from hoc_pipeline.backgrounds.rgbd import Rgbd, read_rgbd
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.evaluation.records import PoseRecord, record_json
from hoc_pipeline.models.predictor import Prediction, load_predictor
from hoc_pipeline.pictures.drawing import CATEGORY_COLORS, draw_pose, tinted
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import read_json, replacing, visible_entries, write_json, write_text

FORMAT = 1
PREDICTIONS_FILE, OVERLAYS, SUMMARY_FILE = "predictions.jsonl", "overlays", "hoc-predict.json"
LONG_SIDE_PX = 1920  # larger frames are scaled down first; the networks see far less
_MAX_PROBLEMS = 20
_OTHER_PICTURES = (".bmp", ".gif", ".heic", ".pgm", ".ppm", ".webp", *RGB_SUFFIXES, *DEPTH_SUFFIXES)


@dataclass(frozen=True)
class FrameFiles:
    name: str
    rgb: Path
    depth: Path | None


def predict_folder(weights: Path, folder: Path, out: Path) -> dict[str, Any]:
    """Writes `predictions.jsonl` and `overlays/<frame>.jpg` into `out`: all of them, or none if a frame is unreadable.

    `out` must be new, empty, or an earlier result, in which only what this command wrote is replaced.
    """
    if not folder.is_dir():
        raise HocError(f"{folder}: not a folder. Give one that holds rgb/, a camera file and, optionally, depth/.")
    problems = Problems()
    with problems.collect():
        frames = find_frames(folder)
    with problems.collect():
        calibration = read_camera(find_camera_file(folder))
    with problems.collect():
        _require_ours(out)
    problems.raise_if_any()
    predictor = load_predictor(weights)

    _make_folder(out)
    lines = []
    with replacing(out / OVERLAYS) as overlays:
        _make_folder(overlays)
        for files in tqdm(frames, "Predicting", unit="frame", leave=False, disable=None):
            with problems.collect():
                frame = read_rgbd(files.rgb, files.depth, calibration, LONG_SIDE_PX)
            if len(problems.messages) >= _MAX_PROBLEMS:
                break
            if not problems.messages:  # after one, the rest are only read, to report them all
                predictions = predictor(frame.rgb, frame.depth_m, frame.camera.matrix)
                lines += [_line(files.name, prediction) for prediction in predictions]
                write_image(overlays / f"{files.name}.jpg", overlay(frame, predictions))
        problems.raise_if_any()
        summary = {
            "format": FORMAT,
            "frames": len(frames),
            "frames_with_depth": sum(files.depth is not None for files in frames),
            "containers": len(lines),
        }
        write_json(out / SUMMARY_FILE, summary | {"overlays": [f"{files.name}.jpg" for files in frames]})
        write_text(out / PREDICTIONS_FILE, "".join(lines))
    return summary


def find_frames(folder: Path) -> list[FrameFiles]:
    """The frames of `rgb/`, by name. If `depth/` holds any picture, every frame must have its own there."""
    problems = Problems()
    colors, depths = (
        _by_name(folder / "rgb", RGB_SUFFIXES, problems),
        _by_name(folder / "depth", DEPTH_SUFFIXES, problems),
    )
    if not colors and not problems.messages:
        problems.add(f"{folder / 'rgb'}: no frames. Put them there as <frame>.png or <frame>.jpg.")
    if depths and (missing := [name for name in colors if name not in depths]):
        problems.add(
            f"{folder / 'depth'}: no depth for {len(missing)} of {len(colors)} frames, such as {missing[0]}. "
            "Name each depth file as its colour file is named, or remove the folder to predict without depth."
        )
    problems.raise_if_any()
    return [FrameFiles(name, path, depths.get(name)) for name, path in colors.items()]


def record_of(frame: str, found: Prediction) -> PoseRecord:
    return PoseRecord(frame, found.category, found.pose[:3, :3], found.pose[:3, 3], found.size, found.confidence)


def overlay(frame: Rgbd, predictions: list[Prediction]) -> np.ndarray:
    """The frame with each container's mask, box, axes, category and confidence."""
    image = frame.rgb.copy()
    scale = max(1.0, max(frame.camera.shape) / 640)
    for found in reversed(predictions):
        color, where = CATEGORY_COLORS[found.category], found.window.slices
        image[where] = tinted(image[where], found.mask, color, 0.25)
        draw_pose(image, frame.camera, found.pose, found.size, color)
        text, corner = f"{found.category} {found.confidence:.2f}", (found.window.left, max(found.window.top - 4, 16))
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * scale, color, round(scale), cv2.LINE_AA)
    return image


def _by_name(folder: Path, suffixes: tuple[str, ...], problems: Problems) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in visible_entries(folder):
        name = composed(path.stem)
        if len(problems.messages) >= _MAX_PROBLEMS:
            break
        if path.suffix.lower() not in suffixes:
            if path.suffix.lower() in _OTHER_PICTURES:
                problems.add(f"{path}: not a format that hoc reads here. Save it as one of {', '.join(suffixes)}.")
        elif found.setdefault(name, path) != path:
            problems.add(f"{folder}: {found[name].name} and {path.name} are both frame {name}. Keep one.")
    return found


def _require_ours(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise HocError(f"{out}: is a file. Give --out a folder.")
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


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HocError(f"{path}: {error.strerror}. Give --out a folder that you can write to.") from None


def _line(frame: str, found: Prediction) -> str:
    fields = record_json(record_of(frame, found)) | {"solver": found.solver}
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"
