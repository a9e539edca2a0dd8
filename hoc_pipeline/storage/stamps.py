"""A stamp says what an output was made from. It is written last, so an output that has one is whole."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import link_tree, read_json, require_format, write_json

FORMAT_VERSION = 2
_INSIDE_A_FOLDER = "stamp.json"


@dataclass(frozen=True)
class Stamp:
    fingerprint: str  # of `inputs` and `used`: equal for outputs that can stand in for each other
    inputs: dict[str, str]  # params and the user's files, by a name that a user would know
    files: dict[str, tuple[int, str]]  # bytes and SHA-256, by path within the output; "." if it is one file
    summary: dict[str, Any] = field(default_factory=dict)  # counts, `notes` for the user, and `expectations`
    used: dict[str, str] = field(default_factory=dict)  # the `content` of the upstream outputs, by stage
    content: str = ""  # a checksum of what this output holds
    version: int = 1  # of its stage
    format: int = FORMAT_VERSION

    @property
    def failed_expectations(self) -> list[dict[str, Any]]:
        return [result for result in self.summary.get("expectations", ()) if not result["passed"]]


def digest(value: Any) -> str:
    """A fingerprint of JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_files(output: Path) -> dict[str, tuple[int, str]]:
    paths = sorted(path for path in output.rglob("*") if path.is_file()) if output.is_dir() else [output]
    return {path.relative_to(output).as_posix(): (path.stat().st_size, checksum(path)) for path in paths}


def stamp_path(output: Path) -> Path:
    """Beside a file, and inside a folder, so that it goes wherever DVC takes the output."""
    return output / _INSIDE_A_FOLDER if output.is_dir() else output.with_name(output.name + ".stamp")


def link_output(output: Path, destination: Path) -> None:
    """With its stamp."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    link_tree(output, destination)
    if output.is_file() and stamp_path(output).exists():
        link_tree(stamp_path(output), stamp_path(destination))


def write_stamp(output: Path, stamp: Stamp) -> None:
    write_json(stamp_path(output), vars(stamp))


def read_stamp(output: Path) -> Stamp | None:
    """None if the stamp is missing or unreadable: either way, the output is not to be trusted."""
    path = stamp_path(output)
    try:
        data = read_json(path)
        found = data["format"]
    except (HocError, KeyError, TypeError):
        return None
    require_format(path, found, FORMAT_VERSION)
    try:
        return Stamp(**_from_format_1(data) if found == 1 else data)
    except (KeyError, TypeError):
        return None


def _from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """Its consumers knew it by its fingerprint, and its `inputs` held its version and its upstream too."""
    inputs = dict(data["inputs"])
    stages = "backgrounds surfaces lights objects grasps poses renders manifest splits model predictions evaluation ccm"
    used = {stage: inputs.pop(stage) for stage in stages.split() if stage in inputs}
    return data | {
        "version": int(inputs.pop("version", 1)),
        "inputs": inputs,
        "used": used,
        "content": data["fingerprint"],
    }


def damaged_files(output: Path, files: Mapping[str, tuple[int, str]], by_content: bool = False) -> list[Path]:
    """The files that are gone or have another size; with `by_content`, also those whose checksum differs."""
    damaged = []
    for name, (size, expected) in files.items():
        path = output / name
        if not path.is_file() or path.stat().st_size != size or (by_content and checksum(path) != expected):
            damaged.append(path)
    return damaged


def require_passed(output: Path, stamp: Stamp) -> None:
    """Refuses an output that failed its expectations, whenever they were run."""
    lines = [
        f"{output}: failed the expectation that {result['expectation']}: {', '.join(result['offenders'])}"
        for result in stamp.failed_expectations
    ]
    if lines:
        raise HocError("\n".join(lines))
