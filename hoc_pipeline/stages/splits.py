"""Each frame's split, and its expectation suite."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview, named_sheet, some_frames
from hoc_pipeline.graph.stage import Stage, Summary
from hoc_pipeline.stages.manifest import manifest
from hoc_pipeline.stages.poses import SPLITS_FILE
from hoc_pipeline.storage.workspace import Workspace

if TYPE_CHECKING:
    from hoc_pipeline.dataset.reader import Dataset


def make_splits(job: Job) -> Summary:
    import pyarrow as pa

    from hoc_pipeline.dataset.manifest import SPLITS_FORMAT_VERSION, read_manifest
    from hoc_pipeline.dataset.suites import check_splits
    from hoc_pipeline.storage.tables import write_table

    frames, splits_of = read_manifest(job.path(manifest)).table, job.read(SPLITS_FILE)
    pairs = zip(frames["background"].to_pylist(), frames["object"].to_pylist(), strict=True)
    rows = [(index, split) for index, pair in enumerate(pairs) for split in splits_of["/".join(pair)]]
    table = frames.select(["id", "object", "containers"]).take([index for index, _ in rows])
    table = table.append_column("split", pa.array([split for _, split in rows], pa.string()))
    write_table(job.out, table.drop_columns("containers"), SPLITS_FORMAT_VERSION)
    counts = Counter(split for _, split in rows)
    return {split: counts[split] for split in SPLITS} | {"expectations": check_splits(table)}


def frames_of(job: Job, split: str) -> "Dataset":
    """For a stage that needs `splits`, and can do nothing without frames."""
    from hoc_pipeline.dataset.reader import open_dataset

    frames = open_dataset(job.workspace, split)
    if not len(frames):
        raise HocError(f"{job.workspace.splits_file}: the {split} split has no frames. List an object under `{split}`.")
    return frames


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from hoc_pipeline.dataset.reader import open_dataset

    dataset = open_dataset(workspace)
    of_frame = dataset.manifest["split"].to_numpy()
    shown = {split: some_frames(dataset.subset(np.flatnonzero(of_frame == split)), 4) for split in SPLITS}
    pictures = {f"{split}: {name}": rgb for split, frames in shown.items() for name, rgb in frames.items()}
    return Preview("Frames drawn at random from train, val and test.", named_sheet(pictures))


splits = Stage(
    name="splits",
    asset="splits",
    description="One row per frame: train, val or test, by its object's place in splits.yaml.",
    group="dataset",
    target="dataset",
    needs=[manifest],
    reads=[SPLITS_FILE],
    make=make_splits,
    preview=_preview,
    version=2,
    valid_since=1,
    check="No object is in two splits, as a main container or as a companion.",
    is_index=True,
)
