"""Finding a workspace's real sets. `hoc status` runs this, so it imports nothing heavy."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.evaluation.real.layouts import files_read, layout_of
from hoc_pipeline.evaluation.real.settings import read_settings, settings_file
from hoc_pipeline.storage.file_names import composed, folded, is_printable, require_short_name
from hoc_pipeline.storage.files import visible_entries

CCM = "ccm"  # the set that `evaluate.ccm` names
_PROSE = ("readme", "credits", "licence", "license")  # files by these names say nothing of the frames


@dataclass(frozen=True)
class RealSet:
    name: str
    folder: Path
    files: tuple[Path, ...]  # all that is read of it
    problems: tuple[str, ...]  # a set that has any cannot be used
    is_for_training: bool = False


def find_real_sets(folder: Path, ccm: Path | None = None) -> list[RealSet]:
    """Those in `folder`, which is inputs/real, and the CCM videos that params.yaml points to."""
    sets = [real_set(path) for path in visible_entries(folder) if path.is_dir() or not _is_prose(path)]
    if ccm is not None:
        found = real_set(ccm, CCM)
        if not ccm.is_dir() or layout_of(ccm) != "ccm":
            fix = "Point evaluate.ccm at the folder that holds annotations/, rgb/, depth/ and info.json."
            cause = "has no annotations/view<1-3>/<video>.npy" if ccm.exists() else "is not there"
            found = RealSet(CCM, ccm, (), (f"evaluate.ccm: {ccm} {cause}. {fix}",))
        elif found.is_for_training:
            found = RealSet(CCM, ccm, (), (f"evaluate.ccm: {ccm} has `use: train`. Link it into inputs/real instead.",))
        sets.append(found)
    count = Counter(folded(found.name) for found in sets)
    return [
        replace(
            found, problems=(*found.problems, f"{found.folder}: another real set is also {found.name!r}. Rename one.")
        )
        if count[folded(found.name)] > 1
        else found
        for found in sets
    ]


def real_set(folder: Path, name: str | None = None) -> RealSet:
    name, problems, files = name or composed(folder.name), Problems(), []
    with problems.collect():
        require_short_name(name, folder)
        if not is_printable(folder.name):
            raise HocError(f"{folder.parent}: {folder.name!r} has a control character, or is not UTF-8. Rename it.")
    is_for_training = False
    with problems.collect():
        is_for_training = read_settings(folder).use == "train"
    with problems.collect():
        if folder.is_file():
            raise HocError(f"{folder}: a real set is a folder. Move this into {folder.with_suffix('')}/.")
        files = [path for path in files_read(folder, layout_of(folder)) if not _is_prose(path)]
        if not set(files) - {settings_file(folder)}:
            raise HocError(f"{folder}: holds no frames. Put rgb/, depth/ and a camera file, or one recording, in it.")
        files += filter(None, [settings_file(folder)])
    return RealSet(name, folder, tuple(sorted(set(files))), tuple(problems.messages), is_for_training)


def _is_prose(path: Path) -> bool:
    return path.stem.lower() in _PROSE and path.suffix.lower() in ("", ".txt", ".md")
