"""`hoc verify`: stored outputs against their checksums, and labels against geometry."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hoc_pipeline.backgrounds.surface import load_surface
from hoc_pipeline.building.session import locked
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset import imported
from hoc_pipeline.dataset.clips import open_clips
from hoc_pipeline.dataset.geometry_check import label_faults
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.storage.stamps import checksum, damaged_files, read_stamp, stamp_path
from hoc_pipeline.storage.workspace import Workspace


@dataclass(frozen=True)
class Verified:
    files: int
    frames: int  # whose labels were cast again


def verify(workspace: Workspace) -> Verified:
    """Raises an error that lists each fault. A faulty output loses its stamp, so the next build makes it again."""
    with locked(workspace):
        plan = plan_workspace(workspace)
        faults: dict[Path, str] = {}
        files = 0
        for unit in tqdm(plan.units.values(), "Checksums", unit="output", disable=None):
            output = unit.output(workspace)
            if stamp := read_stamp(output):
                files += len(stamp.files)
                for path in damaged_files(output, stamp.files, by_content=True):
                    faults[output] = f"{path}: missing, or not what was written."
            elif output.exists():
                faults[output] = f"{output}: unfinished or damaged."
        if plan.params.source == "imported":
            files += _verify_imported(workspace)
        frames = (
            0 if faults or plan.params.source == "imported" else _verify_labels(workspace, plan.params.seed, faults)
        )
        for output in faults:
            stamp_path(output).unlink(missing_ok=True)
    if faults:
        raise HocError("\n".join([*faults.values(), "`hoc build` will make these again."]))
    return Verified(files, frames)


def _verify_labels(workspace: Workspace, seed: int, faults: dict[Path, str]) -> int:
    dataset, clips = open_dataset(workspace), open_clips(workspace) if workspace.path("clip_index").exists() else []
    frames = chain(zip(repeat("renders"), dataset), zip(repeat("clips"), chain(*clips)))
    count = len(dataset) + sum(map(len, clips))
    cast_of = lru_cache(1)(lambda name: Cast(load_container(workspace.path("objects", name)), {}, seed))
    up_of = lru_cache(1)(lambda name: np.asarray(load_surface(workspace.path("surfaces", name)).normal))
    for stage, frame in tqdm(frames, "Labels", count, unit="frame", disable=None):
        for fault in label_faults(frame, cast_of(frame.object), up_of(frame.background)):
            shard = workspace.path(
                stage, frame.id.rpartition("/")[0] if stage == "clips" else f"{frame.background}/{frame.object}"
            )
            faults[shard] = f"{shard}: frame {frame.id}: {fault}."
    return count


def _verify_imported(workspace: Workspace) -> int:
    shards = imported.read_index(workspace.imported)
    paths = {imported.shard_path(workspace.imported, s.background, s.object): s.sha256 for s in shards}
    if damaged := [path for path, sha256 in paths.items() if not path.is_file() or checksum(path) != sha256]:
        raise HocError(
            "\n".join(f"{path}: missing, or not what was imported. Delete it and import again." for path in damaged)
        )
    return len(paths)
