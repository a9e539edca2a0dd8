"""The names of the user's files, as the same text on every system."""

import os
import unicodedata
from pathlib import Path

from hoc_pipeline.core.errors import HocError

_NAME_BYTES = 255  # what ext4, APFS, XFS and NTFS all hold
MAX_NAME_BYTES = _NAME_BYTES - len(".parquet.stamp")  # the most that is added to an input's name
_PATH_BYTES = 4095  # Linux's limit
_INSIDE_BYTES = 400  # room for the paths that are written inside a folder: one name, and our own around it


def composed(name: str) -> str:
    """In composed Unicode, so that an input keeps its name, seeds and frame ids when it is copied from a Mac."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def folded(name: str) -> str:
    """Equal for names that macOS or Windows would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def is_printable(name: str) -> bool:
    """False for control characters and for bytes that are not UTF-8."""
    return not any(unicodedata.category(character) in ("Cc", "Cs") for character in name)


def require_short_name(name: str, source: Path) -> None:
    """Refuses an input's name that could not be stored. Outputs are named after their inputs."""
    if (length := len(os.fsencode(name))) > MAX_NAME_BYTES:
        raise HocError(
            f"{source}: its name is too long, at {length} bytes. Files are named after it, so the limit is "
            f"{MAX_NAME_BYTES}; a letter outside ASCII takes 2 to 4. Give it a shorter name."
        )


def require_writable_path(path: Path) -> None:
    """Refuses a place to write to that no file system could hold."""
    whole = Path(path).absolute()
    if (length := max(len(os.fsencode(part)) for part in whole.parts)) > _NAME_BYTES:
        raise HocError(
            f"{path}: a name in it is too long, at {length} bytes. The file system holds {_NAME_BYTES}; "
            "a letter outside ASCII takes 2 to 4. Choose a shorter name."
        )
    if (length := len(os.fsencode(whole))) > _PATH_BYTES - _INSIDE_BYTES:
        raise HocError(
            f"{path}: the path is too long, at {length:,} bytes, and the limit is {_PATH_BYTES - _INSIDE_BYTES:,}. "
            "Choose a shorter one."
        )
