"""Frames as picture files: in a colour and a depth folder, side by side in one, as a BOP scene, or in TUM's lists."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hoc_pipeline.backgrounds.camera_files import Calibration, calibration_of, read_camera
from hoc_pipeline.backgrounds.discovery import DEPTH_SUFFIXES, RGB_SUFFIXES, find_camera_file
from hoc_pipeline.backgrounds.rgbd import read_capture
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.recordings.pairing import NO_PAIRS, paired
from hoc_pipeline.recordings.recording import Choices, Recording, Shot, frame_rate
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import entry_named, read_json, read_text, visible_entries

# In order of preference. `gray` is BOP's, for cameras without colour.
_COLOR_FOLDERS = ("rgb", "color", "colour", "gray")
_DEPTH_FOLDERS = ("aligned_depth_to_color", "aligned_depth", "depth")
_COLOR_SUFFIXES = (*RGB_SUFFIXES, ".tif", ".tiff")
_OTHER_PICTURES = (".bmp", ".gif", ".heic", ".pgm", ".ppm", ".webp", *RGB_SUFFIXES, *DEPTH_SUFFIXES)
# The word that tells a frame's two files apart, at either end of a name: 0000_color, frame-01.depth, rgb_7.
_COLOR_WORD, _DEPTH_WORD = (
    re.compile(rf"^(?:{word})(?![a-z])[-_. ]?|[-_. ]?(?<![a-z])(?:{word})$", re.IGNORECASE)
    for word in ("rgb|colou?r", "depth")
)
_TIMESTAMP = re.compile(r"\d{9,10}\.\d+")  # seconds since 1970
_TUM_DEPTH_UNIT_M = 1 / 5000
_BOP_CAMERAS = "scene_camera.json"
_MAX_PROBLEMS = 20


@dataclass(frozen=True)
class _FrameFiles:
    name: str
    rgb: Path
    depth: Path | None
    time_s: float | None = None


def holds_frames(folder: Path) -> bool:
    return bool(entry_named(folder, *_COLOR_FOLDERS, "rgb.txt") or _side_by_side(folder, _COLOR_WORD, RGB_SUFFIXES))


def open_folder(folder: Path, choices: Choices) -> Recording:
    listed = entry_named(folder, "rgb.txt")
    problems = Problems()
    with problems.collect():
        frames = _listed_frames(listed) if listed else _found_frames(folder)
    with problems.collect():
        bop_cameras = None if choices.camera else entry_named(folder, _BOP_CAMERAS)
        camera_of = _bop_cameras(bop_cameras) if bop_cameras else _one_camera(folder, choices, is_tum=bool(listed))
    problems.raise_if_any()

    def shots() -> Iterator[Shot]:
        for files in frames:
            time_s = None if files.time_s is None else files.time_s - (frames[0].time_s or 0)
            yield Shot(files.name, time_s, partial(read_capture, files.rgb, files.depth, camera_of(files.name)))

    fps = frame_rate([files.time_s for files in frames if files.time_s is not None])
    kind = "TUM lists" if listed else "BOP scene" if bop_cameras else "folder of frames"
    return Recording(folder, kind, shots, any(files.depth for files in frames), len(frames), fps)


def _one_camera(folder: Path, choices: Choices, is_tum: bool) -> Callable[[str], Calibration]:
    calibration = read_camera(choices.camera or find_camera_file(folder))
    # Other tools write such lists for depth in millimetres, but only TUM's own begin with the bag that they are from.
    lists = entry_named(folder, "depth.txt") if is_tum and calibration.depth_unit_m is None else None
    if lists and "rgbd_dataset_freiburg" in read_text(lists):
        calibration = replace(calibration, depth_unit_m=_TUM_DEPTH_UNIT_M)
    return lambda name: calibration


def _bop_cameras(path: Path) -> Callable[[str], Calibration]:
    entries = read_json(path)
    if not isinstance(entries, dict) or not all(key.isdecimal() for key in entries):
        raise HocError(f"{path}: not a BOP camera file, which has an entry for each frame's number.")
    by_number = {int(key): entry for key, entry in entries.items()}

    def camera_of(name: str) -> Calibration:
        if not name.isdecimal() or int(name) not in by_number:
            raise HocError(f"{path}: has no entry for frame {name}. Add one, or remove the frame.")
        return replace(calibration_of(by_number[int(name)], path), may_be_cropped=True)

    return camera_of


def _found_frames(folder: Path) -> list[_FrameFiles]:
    """In the order of their names' numbers. If there is any depth, every frame must have its own."""
    problems = Problems()
    color_folder, depth_folder = entry_named(folder, *_COLOR_FOLDERS), entry_named(folder, *_DEPTH_FOLDERS)
    if color_folder:
        colors = _by_name(visible_entries(color_folder), _COLOR_SUFFIXES, problems)
        depths = _by_name(visible_entries(depth_folder) if depth_folder else [], DEPTH_SUFFIXES, problems)
    else:
        colors = _by_name(_side_by_side(folder, _COLOR_WORD, RGB_SUFFIXES), RGB_SUFFIXES, problems)
        depths = _by_name(_side_by_side(folder, _DEPTH_WORD, DEPTH_SUFFIXES), DEPTH_SUFFIXES, problems)
        colors = {_COLOR_WORD.sub("", name) or composed(folder.resolve().name): path for name, path in colors.items()}
        depths = {_DEPTH_WORD.sub("", name) or composed(folder.resolve().name): path for name, path in depths.items()}
    if not colors and not problems.messages:
        problems.add(f"{color_folder or folder / 'rgb'}: no frames. Put them there as <frame>.png or <frame>.jpg.")
    problems.raise_if_any()

    if all(_TIMESTAMP.fullmatch(name) for name in (*colors, *depths)):
        timed_colors, timed_depths = ([(float(name), path) for name, path in by.items()] for by in (colors, depths))
        return _timed_frames(timed_colors, timed_depths, folder)
    depths = {_DEPTH_WORD.sub("", name): path for name, path in depths.items()} | depths
    frames = [
        _FrameFiles(name, colors[name], depths.get(name) or depths.get(_COLOR_WORD.sub("", name)))
        for name in sorted(colors, key=natural_sort_key)
    ]
    if depths and (missing := [files.name for files in frames if not files.depth]):
        raise HocError(
            f"{depth_folder or folder}: no depth for {len(missing)} of {len(colors)} frames, such as {missing[0]}. "
            "Name each depth file as its colour file is named, or remove the folder to predict without depth."
        )
    return frames


def _side_by_side(folder: Path, word: re.Pattern[str], suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in visible_entries(folder) if path.suffix.lower() in suffixes and word.search(path.stem)]


def natural_sort_key(name: str) -> list[str | int]:
    """So that frame 2 comes before frame 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def _by_name(paths: list[Path], suffixes: tuple[str, ...], problems: Problems) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        name = composed(path.stem)
        if len(problems.messages) >= _MAX_PROBLEMS:
            break
        if path.suffix.lower() not in suffixes:
            if path.suffix.lower() in _OTHER_PICTURES:
                problems.add(f"{path}: not a format that hoc reads here. Save it as one of {', '.join(suffixes)}.")
        elif found.setdefault(name, path) != path:
            problems.add(f"{path.parent}: {found[name].name} and {path.name} are both frame {name}. Keep one.")
    return found


def _listed_frames(color_list: Path) -> list[_FrameFiles]:
    depth_list = entry_named(color_list.parent, "depth.txt")
    return _timed_frames(_read_list(color_list), _read_list(depth_list) if depth_list else [], color_list.parent)


def _read_list(path: Path) -> list[tuple[float, Path]]:
    entries = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            stamp, name = re.split(r"[\s,]+", line.strip(), maxsplit=1)
            time_s = float(stamp)
        except ValueError:
            time_s = math.nan
        if not math.isfinite(time_s):
            raise HocError(f"{path}: line {number} is not a time in seconds and a file, like '1.25 rgb/1.25.png'.")
        entries.append((time_s, path.parent / name.replace("\\", "/")))
    if not entries:
        raise HocError(f"{path}: lists no frames.")
    return entries


def _timed_frames(
    colors: list[tuple[float, Path]], depths: list[tuple[float, Path]], folder: Path
) -> list[_FrameFiles]:
    pairs = paired(sorted(colors), sorted(depths)) if depths else ((*color, None) for color in sorted(colors))
    frames = {composed(rgb.stem): (rgb, depth, time_s) for time_s, rgb, depth in pairs}
    if not frames:
        raise HocError(f"{folder}: {NO_PAIRS}")
    return [_FrameFiles(name, *files) for name, files in frames.items()]
