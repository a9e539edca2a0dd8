"""`hoc import choc`: the release's inputs, its frames and its held-out objects into a workspace."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.dataset.assignment import Assignment, read_assignment, write_assignment
from hoc_pipeline.formats.choc.frames import CHECKS_FILE, ImportedFrames, import_frames
from hoc_pipeline.formats.choc.inputs import ImportedInputs, import_inputs
from hoc_pipeline.formats.choc.layout import GRASPS_FILE, HELD_OUT
from hoc_pipeline.formats.choc.release import UNKNOWN_GRASP, ObjectEntry, Release, open_release
from hoc_pipeline.storage.workspace import Workspace

_FILES_NAMED = 5


def import_choc(release: Path, workspace: Workspace, workers: int | None = None) -> dict[str, Any]:
    """Takes in whichever parts of the release are there. Returns counts, and `notes` for the user."""
    parts, recorded = open_release(Path(release).resolve()), read_assignment(workspace.splits_file)
    try:
        inputs = import_inputs(parts, workspace)
        frames = import_frames(parts, workspace.imported, workers) if parts.frames_folder else None
    except OSError as error:
        place = error.filename or workspace.inputs
        raise HocError(f"{place}: {error.strerror or error}. Mend that and import again to resume.") from None

    if not (frames or inputs.backgrounds or inputs.objects):
        raise HocError("\n".join([f"{release}: holds nothing that can be imported.", *_input_notes(inputs)]))

    with_frames = {shard.object for shard in frames.shards} if frames else set()
    objects = [e for _, e in sorted(parts.objects.items()) if e.id in inputs.objects or e.local_name in with_frames]
    notes = _input_notes(inputs) + (_frame_notes(frames, parts, workspace) if frames else [])
    verdicts = frames.verdicts if frames else Counter()
    kept = verdicts.total() - verdicts["left out"]
    return {
        "backgrounds": inputs.backgrounds,
        "objects": len(inputs.objects),
        "grasps": inputs.grasps,
        "frames": kept,
        "mended": kept - verdicts["sound"],
        "left_out": verdicts["left out"],
        "notes": notes + _hold_out(objects, recorded, workspace),
    }


def _input_notes(inputs: ImportedInputs) -> list[str]:
    notes = []
    if inputs.backgrounds or inputs.objects:
        notes.append(
            f"inputs/ now has {inputs.backgrounds} backgrounds, {len(inputs.objects)} objects and {inputs.grasps} "
            "grasps from the release. To render from these alone, set backgrounds.starter and "
            "objects.generated_per_category to 0 in params.yaml."
        )
    if inputs.kept:
        notes.append(f"Your own files differ from the release's, and were kept: {_named(inputs.kept)}.")
    return notes + [f"Not taken into inputs/, as {why}: {_named(paths)}." for why, paths in inputs.passed_over.items()]


def _named(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - _FILES_NAMED} more" if len(paths) > _FILES_NAMED else ""
    return ", ".join(map(str, paths[:_FILES_NAMED])) + more


def _frame_notes(frames: ImportedFrames, release: Release, workspace: Workspace) -> list[str]:
    outcome = ", ".join(f"{count:,} {verdict}" for verdict, count in frames.verdicts.most_common())
    notes = [f"Each frame's NOCS was checked against its depth: {outcome}. See {workspace.imported / CHECKS_FILE}."]
    sound = (check["median_mm"] for check in frames.checks if check["verdict"] == "sound")
    if medians := [median_mm for median_mm in sound if median_mm is not None]:
        notes.append(f"In the sound frames they meet with a median error of {np.median(medians):.2f} mm.")
    if first := next((check for check in frames.checks if check["verdict"] == "left out"), None):
        notes.append(f"The first frame left out is {first['frame']}: {first['cause'].rstrip('.')}.")
    if release.find("backgrounds/rgb") is None:
        notes.append("The release's backgrounds/ is absent, so the frames have depth only on the container and hand.")
    if any(UNKNOWN_GRASP in shard.frames for shard in frames.shards):
        notes.append(f"Grasps that no {GRASPS_FILE} lists are called {UNKNOWN_GRASP!r}.")
    return [*notes, "To train and score on these frames, set `source: imported` in params.yaml and run `hoc build`."]


def _hold_out(objects: Sequence[ObjectEntry], recorded: Assignment, workspace: Workspace) -> list[str]:
    """Records the source's held-out objects, unless the workspace has its own."""
    splits = {entry.local_name: entry.split for entry in objects if entry.split}  # one of our own exports
    note = "splits.yaml now holds out the same objects as the export did."
    if not splits:
        splits = {entry.local_name: HELD_OUT[entry.id] for entry in objects if entry.id in HELD_OUT}
        note = f"splits.yaml now holds out {len(splits)} of the 12 objects of the published test and validation sets."
    if set(splits.values()) <= {"train"}:
        return []
    wanted = {
        split: tuple(e.local_name for e in objects if splits.get(e.local_name, "train") == split) for split in SPLITS
    }
    if {*recorded.val, *recorded.test} >= {*wanted["val"], *wanted["test"]}:
        return []
    if recorded.drawn_for or recorded.val or recorded.test or recorded.test_backgrounds:
        return [
            "splits.yaml was already drawn, and was left alone. To hold out the release's objects, delete it and "
            f"import again, or list them in it: {', '.join((*wanted['val'], *wanted['test']))}."
        ]
    write_assignment(Assignment.model_validate(wanted), workspace.splits_file)
    return [note]
