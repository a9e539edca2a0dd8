"""The syntax of camera files: JSON, YAML, XML, NPY, and tables as people type them or spreadsheets save them."""

import csv
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hoc_pipeline.backgrounds.image_files import read_npy
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import parse_yaml, read_json, read_text

MAX_CAMERA_FILE_BYTES = 20_000_000  # a BOP scene's file repeats the camera for every frame
MAX_TABLE_SIDE = 1000  # lines, and letters in a line
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
# 1.380,42 or 1,380.42
_WITH_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?P<mark>[.,'\u00a0\u202f ])\d{3}(?!(?P=mark))[.,]\d+")


def normalized_key(key: Any) -> str:
    """Keys are compared in lower case without punctuation, so `cameraMatrix` is `camera_matrix`."""
    return re.sub(r"[^a-z0-9]", "", str(key).lower())


def parse_camera_file(path: Path, is_key: Callable[[str], bool]) -> Any:
    """Nested dicts and lists. In a table, `is_key` tells a `normalized_key` label that means something from a title."""
    if path.is_file() and path.stat().st_size > MAX_CAMERA_FILE_BYTES:
        raise HocError(f"{path}: over {MAX_CAMERA_FILE_BYTES // 10**6} MB, so not a camera file.")
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return read_npy(path).tolist()
    if suffix == ".json":
        return read_json(path)
    text = read_text(path)
    if suffix == ".xml":
        try:
            return _from_xml(ElementTree.fromstring(text))
        except ElementTree.ParseError as error:
            raise HocError(f"{path}: not valid XML: {error}.") from None
    if suffix not in (".txt", ".csv"):
        return _from_yaml(text, path)
    try:
        data = _from_yaml(text, path) if ":" in text else None
    except HocError:  # the colon was a title's
        data = None
    return data if isinstance(data, dict) else _from_table(text, is_key, path)


def numbers_in(value: Any, what: str, path: Path) -> list[float]:
    """The numbers in a scalar, a nested list, a `{rows, cols, data}` matrix or a run of text."""
    if isinstance(value, dict) and "data" in value:
        value = value["data"]
    numbers = []
    for word in re.findall(r"[^\s,;\[\]'\"]+", str(value)):
        try:
            numbers.append(float(word))
        except ValueError:
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise HocError(f"{path}: {what} holds {word[:30]!r}, which is not a number. Write it like 605.4 or 1e-3.")
    return numbers


def one_number(value: Any, what: str, path: Path, positive: bool = True) -> float:
    numbers = numbers_in(value, what, path)
    if len(numbers) != 1 or (positive and numbers[0] <= 0):
        kind = "one number above 0" if positive else "one number"
        raise HocError(f"{path}: {what} is {str(value)[:30]!r}. It must be {kind}, written like 605.4 or 1e-3.")
    return numbers[0]


def _from_xml(element: ElementTree.Element) -> Any:
    return {child.tag: _from_xml(child) for child in element} if len(element) else (element.text or "").strip()


def _from_yaml(text: str, path: Path) -> Any:
    if text.startswith("%YAML:"):  # OpenCV's reader wants no space after a colon
        text = re.sub(r"^([\w.]+):(?=\S)", r"\1: ", text, flags=re.MULTILINE)
    # OpenCV's directive and tags are not YAML's, and `rostopic echo` ends a message with a document marker.
    return parse_yaml(re.sub(r"^%YAML.*|!!opencv-[\w-]+|^---\s*\Z", "", text, flags=re.MULTILINE), path)


def _from_table(text: str, is_key: Callable[[str], bool], path: Path) -> dict[str, Any]:
    """Numbers under their labels. Unless a label says what the intrinsics are, the other rows are the matrix, `k`."""
    lines = [line for line in re.sub(r"#.*", "", text).splitlines() if line.strip()]
    if len(lines) > MAX_TABLE_SIDE or any(len(line) > MAX_TABLE_SIDE for line in lines):
        raise HocError(f"{path}: over {MAX_TABLE_SIDE:,} lines, or as many letters in one, so not one camera's file.")
    entries = [(label, rows) for label, rows in _labelled_rows(lines, is_key, path) if rows]
    fields: dict[str, Any] = {}
    for label, rows in entries:
        if fields.setdefault(label, rows) != rows and is_key(label):
            raise HocError(f"{path}: gives {label} twice, so it holds several cameras. Keep only the colour camera.")
    loose = [(label, rows) for label, rows in entries if not is_key(label) and len(rows[0]) >= 3]
    if not loose or any(is_key(label) and (label == "fx" or sum(map(len, rows)) == 9) for label, rows in entries):
        return fields
    matrix = _without_index([row for _, rows in loose for row in rows])
    return {label: rows for label, rows in fields.items() if label not in dict(loose)} | {"k": matrix}


def _labelled_rows(lines: list[str], is_key: Callable[[str], bool], path: Path) -> list[tuple[str, list[list[Any]]]]:
    """A label stands before its numbers, on the line above them, or at the head of their column."""
    entries: list[tuple[str, list[list[Any]]]] = [("", [])]
    heading: list[str] = []
    for cells in filter(None, map(_cells, lines)):
        words = [word for cell in cells for word in ([cell] if _WITH_THOUSANDS.fullmatch(cell) else cell.split())]
        values = [_value(word) for word in words]
        first = next((index for index, value in enumerate(values) if isinstance(value, float)), len(values))
        label, row = normalized_key("".join(words[:first])), values[first:]
        if sum(map(is_key, heading)) >= 4:  # fx, fy, cx and cy at least
            if row and len(heading) != len(values):
                cause = (
                    f"the row {' | '.join(cells)[:80]!r} does not have one number for each of {len(heading)} columns"
                )
                raise HocError(f"{path}: {cause}. Write each like 1605.4, with no unit.")
            entries += [(name, [[value]]) for name, value in zip(heading, values, strict=True)] if row else []
            continue
        heading = [] if row else [normalized_key(name) for name in (cells if len(cells) > 1 else words)]
        if not row and re.search("model$|type$", name := normalized_key("".join(words[:-1]))):
            entries.append((name, [words[-1:]]))
        elif label:
            is_title = not is_key(label) and any(isinstance(value, str) for value in row)
            entries.append((label, [row] if row and not is_title else []))
        elif entries[-1][1] and len(entries[-1][1][-1]) < 3:  # a single value has no second row
            entries.append(("", [values]))
        else:
            entries[-1][1].append(values)
    return entries


def _cells(line: str) -> list[str]:
    """A comma parts cells unless something else does: then it is a decimal comma."""
    line = re.sub(r"[\[\]():=]", " ", line.replace("\u2212", "-")).strip()
    first, *others = line.split() or [""]
    spaced = others and all(map(_NUMBER.fullmatch, others)) and first.count(",") <= 1
    separator = next((mark for mark in ";\t|" if mark in line), " " if spaced else ",")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell for cell in (cell.strip().rstrip(",") for cell in cells) if cell]


def _value(cell: str) -> float | str:
    if grouped := _WITH_THOUSANDS.fullmatch(cell):
        cell = cell.replace(grouped["mark"], "")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else cell


def _without_index(rows: list[list[Any]]) -> list[list[Any]]:
    """Less the row and column numbers that pandas and spreadsheets add. No row or column of a camera counts up."""

    def counts_up(values: list[Any]) -> bool:
        return len(values) >= 3 and values in (list(range(len(values))), list(range(1, len(values) + 1)))

    rows = rows[1:] if rows and counts_up(rows[0]) else rows
    return [row[1:] for row in rows] if counts_up([row[0] for row in rows]) else rows
