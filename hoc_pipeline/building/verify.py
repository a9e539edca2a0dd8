"""`hoc verify`: stored outputs against their checksums, and labels against geometry."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hoc_pipeline.backgrounds.surface import load_surface
from hoc_pipeline.building.session import locked
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset import imported
from hoc_pipeline.dataset.clips import open_clips
from hoc_pipeline.dataset.geometry_check import label_faults
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.machine.tasks import running, worker_count
from hoc_pipeline.objects.store import load_container
from hoc_pipeline.planning.plan import Plan, plan_workspace
from hoc_pipeline.planning.staleness import pending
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
        files = frames = 0
        for unit in tqdm(plan.units.values(), "Checksums", unit="output", disable=None):
            output = unit.output
            if stamp := read_stamp(output):
                files += len(stamp.files)
                for path in damaged_files(output, stamp.files, by_content=True):
                    faults[output] = f"{path}: missing, or not what was written."
            elif output.exists():
                faults[output] = f"{output}: unfinished or damaged."
        if plan.params.source == "imported":
            files += _verify_imported(workspace)
        elif not faults:
            _require_one_state(plan)
            frames = _verify_labels(workspace, plan.params.seed, faults)
        for output in faults:
            stamp_path(output).unlink(missing_ok=True)
    if faults:
        raise HocError("\n".join([*faults.values(), "`hoc build` will make these again."]))
    return Verified(files, frames)


def _require_one_state(plan: Plan) -> None:
    """Against the seed or the meshes of another build, right labels would be found wrong, and their shards dropped."""
    for unit, verdict in pending(replace(plan, rereads=False), "dataset").items():
        if unit.stage.on_workers and read_stamp(unit.output):
            raise HocError(
                f"{plan.workspace.root}: the files match their checksums, but labels are not checked while the dataset "
                f"is out of date ({unit.stage.asset}: {verdict.reason}). Run `hoc build dataset`, or undo the edit."
            )


def _verify_labels(workspace: Workspace, seed: int, faults: dict[Path, str]) -> int:
    clips = open_clips(workspace) if workspace.path("clip_index").exists() else []
    datasets = [open_dataset(workspace), *(clip.frames for clip in clips)]
    count, shards = sum(map(len, datasets)), []
    for number, dataset in enumerate(datasets):
        starts = np.flatnonzero(dataset.manifest["row"].to_numpy() == 0).tolist()
        shards += [(number, range(*ends)) for ends in pairwise([*starts, len(dataset)])]
    with (
        tqdm(desc="Labels", total=count, unit="frame", disable=None) as bar,
        running(partial(_shard_faults, datasets, seed), shards, worker_count(None, count)) as results,
    ):
        for frames, found in results:
            faults |= found
            bar.update(frames)
    return count


def _shard_faults(datasets: list[Dataset], seed: int, shard: tuple[int, range]) -> tuple[int, dict[Path, str]]:
    """Its number of frames, and its first fault by its path. `shard` is a dataset's number and indices into that."""
    dataset, indices = datasets[shard[0]], shard[1]
    workspace, (first,) = dataset.workspace, dataset.manifest.slice(indices[0], 1).to_pylist()
    cast = Cast(load_container(workspace.path("objects", first["object"])), {}, seed)
    up, path = load_surface(workspace.path("surfaces", first["background"])).normal, workspace.root / first["shard"]
    frames = map(dataset.__getitem__, indices)
    faults = [f"{path}: frame {frame.id}: {fault}." for frame in frames for fault in label_faults(frame, cast, up)]
    return len(indices), {path: faults[0]} if faults else {}


def _verify_imported(workspace: Workspace) -> int:
    shards = imported.read_index(workspace.imported)
    paths = {imported.shard_path(workspace.imported, s.background, s.object): s.sha256 for s in shards}
    if damaged := [path for path, sha256 in paths.items() if not path.is_file() or checksum(path) != sha256]:
        raise HocError(
            "\n".join(f"{path}: missing, or not what was imported. Delete it and import again." for path in damaged)
        )
    return len(paths)
