"""A workspace of the paper's size that takes a minute to make, for timing all that does not decode pixels.

Its stamps, manifest and splits are real. Its shards have true labels, rows and row groups, but a few pixels a frame.
Its other outputs are links to those of a small workspace.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hoc_pipeline.backgrounds.background import load_background, write_photo
from hoc_pipeline.building.produce import produce, task_for
from hoc_pipeline.core.vocabulary import GRASP_NAMES, Split
from hoc_pipeline.dataset import shards
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Summary
from hoc_pipeline.planning.kept import KeptWork
from hoc_pipeline.planning.plan import Unit, outputs_on_disk, plan_workspace
from hoc_pipeline.planning.staleness import check_plan
from hoc_pipeline.settings.params import flattened, read_params
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.storage.files import link_tree, remove
from hoc_pipeline.storage.stamps import Stamp, read_stamp, stamp_path
from hoc_pipeline.storage.tables import versioned
from hoc_pipeline.storage.workspace import Workspace

PHOTO = "photo"
_PER_GRASP, _ON_TABLE = 15, 6


def init_stand_in(folder: Path, small: Workspace) -> Workspace:
    """30 backgrounds, of which one is a photo, and 10 objects of each category, with 96 frames for each pair."""
    sizes = {"backgrounds.starter": 29, "objects.generated_per_category": 10, "clips.count": 0}
    counts = {"poses.per_grasp": _PER_GRASP, "poses.on_table": _ON_TABLE, "backgrounds.per_object": None}
    workspace = init_workspace(folder, "quick", flattened(read_params(small)) | sizes | counts)
    photo, place = load_background(small.path("backgrounds", "starter_00")), workspace.inputs / "backgrounds" / PHOTO
    place.mkdir(parents=True)
    write_photo(photo.rgb, photo.depth_m, photo.camera, place)
    return workspace


def fill_in(workspace: Workspace, small: Workspace, stages: Collection[str]) -> None:
    """Stands in for the stale outputs of these stages."""
    plan, kept, stamps = plan_workspace(workspace), KeptWork(workspace), dict[Unit, Stamp]()

    def make(stage: str, job: Job) -> Summary:
        if stage == "renders":
            return _shard(job, _template(small, plan.inventory.shards[job.name][0]))
        source = _first_output(small, stage)
        remove(job.out)
        link_tree(source, job.out)
        stamp_path(job.out).unlink(missing_ok=True)
        return (stamp.summary if (stamp := read_stamp(source)) else {}) | {"stands_in_for": job.fingerprint}

    with patch("hoc_pipeline.building.produce.run_stage", make):
        for unit, verdict in check_plan(plan).items():
            if verdict.stamp and not verdict.reason:
                stamps[unit] = verdict.stamp
            elif unit.stage.name in stages:
                stamps[unit] = produce(task_for(plan, kept, unit, stamps)).stamp


@cache
def _first_output(small: Workspace, stage: str) -> Path:
    return next(iter(outputs_on_disk(small, STAGES[stage]).values()))


@cache
def _template(small: Workspace, split: Split) -> pa.Table:
    """One shard's rows, from frames of that split with the right grasps."""
    dataset = open_dataset(small, split)
    grasps, frames = dataset.manifest["grasp"].to_pylist(), []
    for grasp, count in ((None, _ON_TABLE), *((name, _PER_GRASP) for name in GRASP_NAMES)):
        indices = np.resize([index for index, its in enumerate(grasps) if its == grasp], count)
        for frame in dataset.subset(indices):
            window = frame.containers[0].window
            row, column = np.argwhere(frame.containers[0].window_mask)[0] + (window.top, window.left)
            pixel = frame.foreground.cropped(Window(column, row, column + 1, row + 1))
            frames.append(replace(frame, foreground=replace(pixel, shade=pixel.shade[:1, :1])))
    path = small.state / "template.parquet"
    shards.write_shard(path, frames, "")
    table = pq.read_table(path)
    path.unlink()
    return table.combine_chunks()


def _shard(job: Job, rows: pa.Table) -> Summary:
    background, name = job.name.split("/")
    lists = rows["containers"].combine_chunks()
    is_main = np.isin(np.arange(len(lists.values)), lists.offsets.to_numpy())
    fields = dict(zip(lists.type.value_type.names, lists.values.flatten(), strict=True))
    fields["object"] = pc.if_else(is_main, name, fields["object"])
    containers = pa.ListArray.from_arrays(lists.offsets, pa.StructArray.from_arrays([*fields.values()], [*fields]))
    changed = {"id": [f"{job.name}/{row}" for row in range(len(rows))], "background": [background] * len(rows)}
    columns = {column: rows[column] for column in rows.column_names} | changed | {"containers": containers}
    table = pa.table(columns, versioned(rows.schema, shards.FORMAT_VERSION, fingerprint=job.fingerprint))
    pq.write_table(table, job.out, row_group_size=shards.ROWS_PER_GROUP, **shards.PARQUET_OPTIONS)
    return {"frames": len(rows)}
