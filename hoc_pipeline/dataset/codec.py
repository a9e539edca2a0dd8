"""A foreground as a few small blobs.

Every mask comes back exactly, and so does the depth of containers and of the hands that hold them. Colour, sensor depth
and the depth of bodies and things are stored as finely as a frame's budget allows.
"""

from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from hoc_pipeline.backgrounds.background import depth_from_stored, depth_to_stored
from hoc_pipeline.dataset import packing
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.pictures.images import decode_image
from hoc_pipeline.rendering.foreground import (
    FIRST_CONTAINER,
    LABEL_DEPTH_UNIT_M,
    PHOTO,
    THING,
    DepthPatch,
    Foreground,
    shifted,
)

_WINDOW = pa.list_(pa.int32(), 4)
_MAPS = ("painted", "instances", "holders")
_BLOBS = (
    *("rgb", "body_rgb", "painted", "shade", "instances", "holders"),
    *("hand_depth", "body_depth", "sensed", "sensor_depth"),
)
BLOB_COLUMNS = pa.schema(
    {
        "window": _WINDOW,
        "grade": pa.int8(),
        **dict.fromkeys(_BLOBS, pa.binary()),
        "amodal": pa.list_(pa.struct({"window": _WINDOW, "mask": pa.binary(), "depth": pa.binary()})),
    }
)
# With its labels and its share of the file's footer, a 640 x 480 frame is then under 64 KB. A larger one gets more.
_BUDGET_BYTES, _BUDGET_PX = 61_000, 640 * 480
_EXACT_ORDER = 2  # how often a label's depth is differenced along a row: exact surfaces are smooth
_AS_PHOTO, _HOLE, _MEASURED = range(3)  # the values of `sensed`


@dataclass(frozen=True)
class Grade:
    """JPEG qualities, and odd steps of depth in millimetres. `body` stands for things too."""

    quality: int
    body_quality: int
    shade_quality: int
    body_step_mm: int
    sensor_step_mm: int
    body_sensor_step_mm: int


# A frame takes the first that fits the budget, or else the last. Shards name them by position, so only add to the end.
GRADES = (
    Grade(95, 90, 90, 5, 1, 5),
    Grade(93, 80, 80, 9, 3, 9),
    Grade(88, 65, 70, 9, 5, 15),
    Grade(75, 45, 60, 9, 7, 25),
    Grade(60, 30, 40, 9, 15, 45),
)
BODY_TOLERANCE_M = max(grade.body_step_mm for grade in GRADES) / 2000 + 1e-5


def encode_foreground(foreground: Foreground, photo_depth_m: np.ndarray, lossless_rgb: bool = False) -> dict[str, Any]:
    """The values of `BLOB_COLUMNS`. Sensor depth is stored only where it differs from the (H, W) photo's."""
    body = _body_mask(foreground.instances, foreground.holders)
    depth, sensor = depth_to_stored(foreground.depth_m), depth_to_stored(foreground.sensor_depth_m)
    sensed = np.where(sensor > 0, np.uint8(_MEASURED), np.uint8(_HOLE))
    sensed[sensor == depth_to_stored(photo_depth_m[foreground.window.slices])] = _AS_PHOTO
    measured = sensed == _MEASURED
    fine, coarse = _color_blocks(foreground.painted, foreground.instances, body)
    amodal = [_encode_patch(patch) for patch in foreground.amodal]
    exact = {
        **{name: packing.pack_runs(getattr(foreground, name)) for name in _MAPS},
        "sensed": packing.pack_runs(sensed),
        "hand_depth": _pack_exact(foreground.depth_m[foreground.holders > 0]),
    }
    used = sum(map(len, exact.values())) + sum(len(patch["mask"]) + len(patch["depth"]) for patch in amodal)
    spare = _BUDGET_BYTES * max(photo_depth_m.size / _BUDGET_PX, 1) - used
    for number, grade in enumerate(GRADES):
        qualities = (None,) * 3 if lossless_rgb else (grade.quality, grade.body_quality, grade.shade_quality)
        graded = {
            "rgb": packing.pack_blocks(foreground.rgb, fine, qualities[0]),
            "body_rgb": packing.pack_blocks(foreground.rgb, coarse, qualities[1]),
            "shade": packing.pack_picture(foreground.shade, qualities[2]),
            "body_depth": packing.pack_smooth(depth, body, grade.body_step_mm),
            "sensor_depth": packing.pack_smooth(sensor, measured, _sensor_steps(body, measured, grade)),
        }
        row = {"window": astuple(foreground.window), "grade": number, "amodal": amodal, **exact, **graded}
        if lossless_rgb or sum(map(len, graded.values())) <= spare:
            break
    return row


def decode_foreground(
    row: dict[str, Any], photo_depth_m: np.ndarray, people: int, skin_tone: float | None
) -> Foreground:
    window = Window(*row["window"])
    painted, instances, holders = (packing.unpack_runs(row[name], window.shape) for name in _MAPS)
    body, amodal = _body_mask(instances, holders), tuple(map(_decode_patch, row["amodal"]))

    fine, coarse = _color_blocks(painted, instances, body)
    rgb = np.zeros((*np.multiply(fine.shape, packing.BLOCK_PX), 3), np.uint8)
    packing.unpack_blocks(row["rgb"], fine, rgb)
    packing.unpack_blocks(row["body_rgb"], coarse, rgb)

    return Foreground(
        window=window,
        rgb=rgb[: window.shape[0], : window.shape[1]],
        painted=painted.view(bool),
        shade=decode_image(row["shade"]),
        instances=instances,
        holders=holders,
        depth_m=partial(_decode_depth, row, instances, holders, body, amodal),
        amodal=amodal,
        sensor_depth_m=partial(_decode_sensor, row, photo_depth_m[window.slices], body),
        people=people,
        skin_tone=skin_tone,
    )


def _decode_depth(
    row: dict[str, Any], instances: np.ndarray, holders: np.ndarray, body: np.ndarray, amodal: tuple[DepthPatch, ...]
) -> np.ndarray:
    window, grade = Window(*row["window"]), GRADES[row["grade"]]
    depth_m = np.zeros(window.shape, np.float32)
    depth_m[body] = _metres(packing.unpack_smooth(row["body_depth"], body, grade.body_step_mm))
    depth_m[holders > 0] = _unpack_exact(row["hand_depth"])
    for number, patch in enumerate(amodal, FIRST_CONTAINER):
        within = shifted(patch.window, -window.left, -window.top).slices
        np.copyto(depth_m[within], patch.depth_m, where=instances[within] == number)
    return depth_m


def _decode_sensor(row: dict[str, Any], photo_depth_m: np.ndarray, body: np.ndarray) -> np.ndarray:
    sensed = packing.unpack_runs(row["sensed"], body.shape)
    depth_m, measured = photo_depth_m.copy(), sensed == _MEASURED
    depth_m[sensed == _HOLE] = 0
    steps = _sensor_steps(body, measured, GRADES[row["grade"]])
    depth_m[measured] = _metres(packing.unpack_smooth(row["sensor_depth"], measured, steps))
    return depth_m


def _body_mask(instances: np.ndarray, holders: np.ndarray) -> np.ndarray:
    """Things, and all of people but the hands and forearms that hold containers."""
    return (instances >= THING) & (holders == 0)


def _color_blocks(painted: np.ndarray, instances: np.ndarray, body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The painted blocks that are stored finely, and those that show bodies and things alone."""
    used = packing.blocks_touching(painted)
    coarse = used & packing.blocks_touching(body) & ~packing.blocks_touching((instances != PHOTO) ^ body)
    return used & ~coarse, coarse


def _sensor_steps(body: np.ndarray, measured: np.ndarray, grade: Grade) -> np.ndarray:
    return grade.sensor_step_mm + body[measured] * np.uint8(grade.body_sensor_step_mm - grade.sensor_step_mm)


def _metres(stored: np.ndarray) -> np.ndarray:
    return depth_from_stored(np.maximum(stored, 1).astype(np.float32))


def _encode_patch(patch: DepthPatch) -> dict[str, Any]:
    mask = patch.depth_m > 0
    return {"window": astuple(patch.window), "mask": packing.pack_runs(mask), "depth": _pack_exact(patch.depth_m[mask])}


def _decode_patch(row: dict[str, Any]) -> DepthPatch:
    window = Window(*row["window"])
    depth_m = np.zeros(window.shape, np.float32)
    depth_m[packing.unpack_runs(row["mask"], window.shape).view(bool)] = _unpack_exact(row["depth"])
    return DepthPatch(window, depth_m)


def _pack_exact(depth_m: np.ndarray) -> bytes:
    return packing.pack_numbers(np.rint(depth_m / LABEL_DEPTH_UNIT_M), _EXACT_ORDER)


def _unpack_exact(blob: bytes) -> np.ndarray:
    return packing.unpack_numbers(blob, _EXACT_ORDER).astype(np.float32) * np.float32(LABEL_DEPTH_UNIT_M)
