"""The licences and credits that users state beside their inputs. Imports nothing heavy."""

from pathlib import Path

from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import visible_entries

_NAMES = {f"{stem}{suffix}" for stem in ("credits", "licence", "license") for suffix in ("", ".txt", ".md")}
_DEPTHS = {"backgrounds": 1, "objects": 2, "real": 1, "imported": 0}  # of the folders that hold one input


def credit_files(inputs: Path) -> dict[str, Path]:
    """By their paths from the workspace."""
    folders = [inputs]
    for kind, depth in _DEPTHS.items():
        folders += [found for level in range(depth + 1) for found in inputs.glob(kind + "/*" * level)]
    paths = (path for folder in folders for path in visible_entries(folder) if path.name.lower() in _NAMES)
    return {composed(path.relative_to(inputs.parent).as_posix()): path for path in sorted(paths) if path.is_file()}
