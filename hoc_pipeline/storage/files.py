"""Reading the files that people type, and writing ours atomically."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from ruamel.yaml import YAML, YAMLError

from hoc_pipeline.core.errors import HocError

PARTIAL_SUFFIX = ".partial"
_STRAY_NAMES = {"thumbs.db", "desktop.ini", "__macosx"}


class Settings(BaseModel):
    """Base of everything that a user types: immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        return next((choice for choice in choices if str(choice) == str(value).lower()), value)


S = TypeVar("S", bound=BaseModel)


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries by name, less hidden files and what file managers leave behind."""
    if not folder.is_dir():
        return []
    return sorted(p for p in folder.iterdir() if not p.name.startswith(".") and p.name.lower() not in _STRAY_NAMES)


def entry_named(folder: Path, *names: str) -> Path | None:
    """The first of these lower-case names that the folder holds, in any letter case."""
    entries = {path.name.lower(): path for path in visible_entries(folder)}
    return next((entries[name] for name in names if name in entries), None)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise HocError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise HocError(f"{path}: {error.strerror}.") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise HocError(f"{path}: not valid JSON at line {error.lineno}: {error.msg}.") from None


def parse_yaml(text: str, source: Path | str, scalars_as_text: bool = False) -> Any:
    """YAML 1.2, so `1e-3` is a number and `no` is a word. A repeated key is an error.

    `scalars_as_text` is for files of names, where `007` must not become 7.
    """
    try:
        return YAML(typ="base" if scalars_as_text else "safe", pure=True).load(text)
    except YAMLError as error:
        raise HocError(f"{source}: not valid YAML: {' '.join(str(error).split())}") from None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), path)


def validated(model: type[S], data: Any, source: Path | str) -> S:
    """`data` as `model`, or an error that names every wrong key. An empty file means the defaults."""
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key = ".".join(str(part) for part in problem["loc"]) or "top level"
            cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
            lines.append(f"{source}: {key}: {cause.removeprefix('Value error, ')}")
        raise HocError("\n".join(lines)) from None


def remove(path: Path) -> None:
    """Deletes a file or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def link_tree(source: Path, destination: Path) -> None:
    """A copy of a file or folder that takes no space. It is safe because ours are replaced, never written in place."""
    if source.is_dir():
        shutil.copytree(source, destination, copy_function=_link)
    else:
        _link(source, destination)


def _link(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination)
    except OSError:  # another drive, or one with no links
        shutil.copy2(source, destination)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a free name beside `path`; the file or folder made there becomes `path` if the block succeeds.

    Never writing in place also keeps DVC's cache whole when outputs are links into it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        if partial.is_dir():
            remove(path)
        partial.replace(path)
    finally:
        remove(partial)


def write_text(path: Path, text: str) -> None:
    """The bytes of a file's name that are not UTF-8 become escapes, which JSON reads back as they were."""
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, data: Any) -> None:
    write_text(path, json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def require_format(source: Path, found: Any, newest: int) -> None:
    """Refuses stored data from a later release. Its reader upgrades every earlier version."""
    if found not in range(1, newest + 1):
        raise HocError(f"{source}: format version {found}, but this hoc reads up to version {newest}. Upgrade hoc.")
