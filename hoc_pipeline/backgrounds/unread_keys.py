"""Other tools' camera files hold many keys of no use to us. Passing over distortion or a depth unit would be wrong."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hoc_pipeline.backgrounds.camera_text import normalized_key, numbers_in
from hoc_pipeline.core.errors import HocError

_DISTORTION = re.compile(r"dist(?!ance)|radial|tangent|coef|(^|\.)(k[1-6cd]|p[12]|xi)$")
_NOT_THIS_LENS = re.compile(
    r"depth|infra|(^|\.)ir|left|right|imu|cam(era)?[1-9]"  # another sensor's
    r"|undist|matrix|model|type|flag|fix|err|rms|std|sigma|uncert"  # about the calibration
    r"|rot|quat|pose|orient|trans|extrin|plane|colou?r$"  # other short rows of small numbers
)
_DEPTH_UNIT = re.compile(r"depth.*(unit|scal|factor|shift|div|mult|conver|perm|tom)|(unit|scal|factor|per).*depth")
_BARE_UNIT = re.compile(r"z?(units?|scal(e|ing)(factor)?|factor)|.*(perunit|unitsper.*)")
_COEFFICIENT_COUNTS = (4, 5, 8, 14)
_MAX_TANGENTIAL = 0.05
_MAX_NESTING = 6


def refuse_unread_distortion(unread: dict[str, Any], has_distortion: bool, path: Path) -> None:
    """By its name or, if none was read, by its values: a row with two tiny terms where p1 and p2 would be."""
    for name, value in _leaves(unread):
        numbers = _numbers_or_none(value, path)
        if _NOT_THIS_LENS.search(name) or not any(numbers):
            continue
        shaped = len(numbers) in _COEFFICIENT_COUNTS and max(map(abs, numbers[2:4])) < _MAX_TANGENTIAL
        if _DISTORTION.search(name) or (shaped and not has_distortion and not numbers[0].is_integer()):
            raise HocError(
                f"{path}: the key spelt like {name!r} looks like lens distortion, which hoc cannot read from it. "
                "Write distortion: [k1, k2, p1, p2, k3] in its place, or remove it if the photo is undistorted."
            )


def refuse_unread_depth_unit(unread: dict[str, Any], path: Path) -> None:
    for name, value in _leaves(unread):
        numbers = _numbers_or_none(value, path)
        bare = _BARE_UNIT.fullmatch(name) and len(numbers) == 1 and numbers != [1]
        if bare or (_DEPTH_UNIT.search(name) and not isinstance(value, bool)):
            raise HocError(
                f"{path}: the key spelt like {name!r} looks like a depth unit, which hoc cannot read from it. "
                "Add depth_unit_m, the metres in one unit of depth."
            )


def _leaves(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        name = prefix + normalized_key(key)
        if isinstance(value, dict) and "data" not in value:
            if prefix.count(".") < _MAX_NESTING:
                yield from _leaves(value, f"{name}.")
        elif value is not None:
            yield name, value


def _numbers_or_none(value: Any, path: Path) -> list[float]:
    try:
        return numbers_in(value, "", path)
    except HocError:
        return []
