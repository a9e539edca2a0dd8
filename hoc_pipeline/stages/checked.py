"""The three tables that carry an expectation suite: grasp quality, the manifest and the splits."""

from collections import Counter
from pathlib import Path

import pyarrow as pa

from hoc_pipeline.core.errors import Problems
from hoc_pipeline.core.vocabulary import ON_TABLE, SPLITS
from hoc_pipeline.dataset import imported, suites
from hoc_pipeline.dataset.manifest import (
    SPLITS_FORMAT_VERSION,
    BackdropFiles,
    gather_manifest,
    read_manifest,
    write_manifest,
)
from hoc_pipeline.stages.job import Job, Summary
from hoc_pipeline.storage.files import read_json
from hoc_pipeline.storage.tables import write_table

GRASP_QUALITY_FORMAT_VERSION = 1
_GRASP_QUALITY = pa.schema(
    {
        **dict.fromkeys(("object", "name", "source", "style", "hand"), pa.string()),
        **dict.fromkeys(("penetration_mm", "thumb_gap_mm", "opposition_deg"), pa.float64()),
        "fingers_touching": pa.int32(),
        **dict.fromkeys(("resists_forces", "fingers_cross"), pa.bool_()),
    }
)
_Sources = tuple[list[Path], dict[str, BackdropFiles], suites.Counts]


def make_grasp_quality(job: Job) -> Summary:
    stored = {key[1]: read_json(job.workspace.path(*key) / "grasps.json") for key in job.unit.needs}
    rows = [{"object": name} | row for name, record in stored.items() for row in record["grasps"]]
    table = pa.Table.from_pylist(rows, _GRASP_QUALITY)
    write_table(job.out, table, GRASP_QUALITY_FORMAT_VERSION)
    impossible = sum(len(record["failed"]) for record in stored.values())
    return {"grasps": len(table), "impossible": impossible, "expectations": suites.check_grasps(table)}


def make_manifest(job: Job) -> Summary:
    shards, backdrops, expected = _imported(job) if job.params.source == "imported" else _rendered(job)
    manifest = gather_manifest(job.workspace.root, shards, backdrops)
    write_manifest(manifest, job.out)
    table = manifest.table
    return {
        "frames": len(table),
        "generation": job.params.generation,
        "on_synthetic_backgrounds": table["synthetic"].to_pylist().count(True),
        "by_grasp": dict(sorted(Counter(table["grasp"].fill_null(ON_TABLE).to_pylist()).items())),
        "bytes_per_frame": sum(path.stat().st_size for path in shards) // max(len(table), 1),
        "expectations": suites.check_manifest(table, expected),
    }


def make_splits(job: Job) -> Summary:
    frames = read_manifest(job.workspace.path("manifest")).table
    pairs = zip(frames["background"].to_pylist(), frames["object"].to_pylist(), strict=True)
    rows = [(index, split) for index, pair in enumerate(pairs) for split in job.unit.subject[pair]]
    table = frames.select(["id", "object"]).take([index for index, _ in rows])
    table = table.append_column("split", pa.array([split for _, split in rows], pa.string()))
    write_table(job.out, table, SPLITS_FORMAT_VERSION)
    counts = Counter(split for _, split in rows)
    return {split: counts[split] for split in SPLITS} | {"expectations": suites.check_splits(table)}


def _rendered(job: Job) -> _Sources:
    """The expected counts are those of params.yaml, less the grasps that failed and the places with no room."""
    workspace, poses = job.workspace, job.params.poses
    pairs: list[tuple[str, str]] = job.unit.subject
    grasps = {name: job.summary_of("grasps", name)["grasps"] for name in {name for _, name in pairs}}
    expected: suites.Counts = {}
    for background, name in pairs:
        ways = {ON_TABLE: poses.on_table} | dict.fromkeys(grasps[name], poses.per_grasp)
        no_room = job.summary_of("poses", f"{background}/{name}")["no_room"]
        expected |= {(background, name, way): count for way, count in ways.items() if count and way not in no_room}

    backgrounds, problems = sorted({background for background, _ in pairs}), Problems()
    for background in sorted(set(backgrounds) - {key[0] for key in expected}):
        problems.add(
            f"Background {background!r} has no room for any container in view. "
            "Clear the table, step back, mark the surface in surface.png, or remove the photo."
        )
    problems.raise_if_any()
    backdrops = {
        name: BackdropFiles(
            _from_root(job, workspace.path("backgrounds", name)),
            _from_root(job, workspace.path("surfaces", name) / "ignore_mask.png"),
        )
        for name in backgrounds
    }
    return [workspace.path("renders", "/".join(pair)) for pair in pairs], backdrops, expected


def _imported(job: Job) -> _Sources:
    folder = job.workspace.imported
    shards: list[imported.ImportedShard] = job.unit.subject
    backdrops = {
        shard.background: BackdropFiles(_from_root(job, imported.background_path(folder, shard.background)), None)
        for shard in shards
    }
    expected = {(s.background, s.object, way): count for s in shards for way, count in s.frames.items()}
    return [imported.shard_path(folder, shard.background, shard.object) for shard in shards], backdrops, expected


def _from_root(job: Job, path: Path) -> str:
    return path.relative_to(job.workspace.root).as_posix()
