"""Opening a real set, whatever its layout."""

from dataclasses import replace
from pathlib import Path

from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.evaluation.real.bop import open_bop
from hoc_pipeline.evaluation.real.ccm import open_ccm
from hoc_pipeline.evaluation.real.labelled import LabelledShots
from hoc_pipeline.evaluation.real.layouts import TRUTH_FILE, layout_of
from hoc_pipeline.evaluation.real.real275 import open_real275
from hoc_pipeline.evaluation.real.settings import SetSettings
from hoc_pipeline.evaluation.records import PoseRecord, read_truths, require_metres
from hoc_pipeline.recordings.opening import open_recording
from hoc_pipeline.storage.files import entry_named, visible_entries


def open_set(folder: Path, settings: SetSettings) -> LabelledShots:
    match layout_of(folder):
        case "ccm":
            return open_ccm(folder)
        case "real275":
            return open_real275(folder)
        case "bop":
            return open_bop(folder, settings.objects)
    problems = Problems()
    with problems.collect():
        recording = open_recording(folder, color_topic=settings.color_topic, depth_topic=settings.depth_topic)
    with problems.collect():
        truths = _truths(folder)
    problems.raise_if_any()
    names = [shot.name for shot in recording] if truths else []
    known, by_number = set(names), {name.lstrip("0"): name for name in names if name.isdecimal()}  # 7 is 000007
    truths = [t if t.frame in known else replace(t, frame=by_number.get(t.frame.lstrip("0"), t.frame)) for t in truths]
    if truths and known.isdisjoint(truth.frame for truth in truths):
        raise HocError(
            f"{folder / TRUTH_FILE}: names no frame of the set. It has {truths[0].frame!r}, and the frames are named "
            f"like {next(iter(names), '')!r}."
        )
    is_video = settings.fps is not None or recording.fps is not None or recording.count is None
    return LabelledShots(lambda: recording, truths, len(names) or recording.count, is_video)


def _truths(folder: Path) -> list[PoseRecord]:
    if path := entry_named(folder, TRUTH_FILE):
        truths = read_truths(path, may_be_empty=True)
        require_metres(path, truths)
        if any(truth.translation[2] <= 0 for truth in truths):
            raise HocError(f"{path}: a container is behind the camera. Use OpenCV's axes, where z points forward.")
        return truths
    for path in visible_entries(folder):
        if path.name.lower().startswith("truth"):
            raise HocError(f"{path}: truths are read from {TRUTH_FILE} alone. Rename it, with one record on each line.")
    return []


def has_truth(folder: Path) -> bool:
    """An empty truth file says that no frame holds a container. With no file, nothing is known."""
    return layout_of(folder) != "recording" or entry_named(folder, TRUTH_FILE) is not None
