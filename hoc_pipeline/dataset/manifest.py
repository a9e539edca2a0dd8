"""The manifest has one row per frame: its labels, and where its pixels are. The splits table says what it is for."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.core.vocabulary import ordered_categories
from hoc_pipeline.dataset import first_format
from hoc_pipeline.dataset.frame import Backdrop
from hoc_pipeline.dataset.labels import CONTAINER_COLUMNS
from hoc_pipeline.dataset.shards import LABEL_COLUMNS, Shard
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.storage.stamps import checksum, digest, read_stamp
from hoc_pipeline.storage.tables import read_table, reading, write_table

FORMAT_VERSION = 2
SPLITS_FORMAT_VERSION = 1


@dataclass(frozen=True)
class BackdropFiles:
    """Paths from the workspace's root."""

    photo: str  # a folder that `save_background` wrote
    ignore: str | None  # a mask

    def load(self, root: Path) -> Backdrop:
        photo = load_background(root / self.photo)
        ignore = read_image(root / self.ignore) > 0 if self.ignore else np.zeros(photo.camera.shape, bool)
        return Backdrop(photo.rgb, photo.depth_m, ignore, photo.camera, photo.synthetic)

    def version(self, root: Path) -> str:
        """A checksum of the photo: its stamp's, or for an imported one, which has no stamp, a new one."""
        if stamp := read_stamp(root / self.photo):
            return stamp.content
        with reading(root / self.photo):
            return digest([checksum(root / self.photo / name) for name in ("rgb.png", "depth.png", "camera.json")])


@dataclass(frozen=True)
class Manifest:
    # A shard's label columns, those of each frame's main container, `companions` (how many), `shard` (its path from
    # the root) and `row`.
    table: pa.Table
    backdrops: dict[str, BackdropFiles]
    # Shard fingerprints by path, and backdrop versions by folder. With them a reader notices a half-done rebuild,
    # in which it would otherwise pair new pixels with old labels.
    versions: dict[str, str]
    categories: tuple[str, ...]  # those of all the frames, also when the table is narrowed to some

    def with_splits(self, splits: pa.Array | pa.ChunkedArray) -> "Manifest":
        return replace(self, table=self.table.append_column("split", splits))


def gather_manifest(root: Path, shards: Sequence[Path], backdrops: Mapping[str, BackdropFiles]) -> Manifest:
    tables = []
    versions = {files.photo: files.version(root) for files in backdrops.values()}
    for path in shards:
        name = path.relative_to(root).as_posix()
        shard = Shard(path)
        table, versions[name] = shard.labels(), shard.fingerprint
        table = table.append_column("shard", pa.array([name] * len(table), pa.string()))
        tables.append(table.append_column("row", pa.array(range(len(table)), pa.int32())))
    table = with_main_container(pa.concat_tables(tables).combine_chunks())
    return Manifest(table, dict(backdrops), versions, _categories(table))


def container_table(frames: pa.Table) -> pa.Table:
    """One row for each container of a manifest's frames. `frame` is the frame's id, and `index` 0 the main one."""
    lists = frames["containers"].combine_chunks()
    parents, rows = lists.value_parent_indices().to_numpy(), lists.flatten()
    columns = {
        "frame": frames["id"].take(parents),
        "index": pa.array(np.arange(len(parents)) - np.searchsorted(parents, parents), pa.int32()),
        **{name: frames[name].take(parents) for name in ("split", "background") if name in frames.column_names},
    }
    return pa.table(columns | dict(zip(CONTAINER_COLUMNS.names, rows.flatten(), strict=True)))


def write_manifest(manifest: Manifest, path: Path) -> None:
    backdrops = {name: asdict(files) for name, files in manifest.backdrops.items()}
    write_table(path, manifest.table, FORMAT_VERSION, backdrops=backdrops, versions=manifest.versions)


def read_manifest(path: Path) -> Manifest:
    table, facts = read_table(path, FORMAT_VERSION)
    backdrops = {name: BackdropFiles(**files) for name, files in facts["backdrops"].items()}
    if facts["format"] == 1:
        table = with_main_container(first_format.upgraded_labels(table))
    return Manifest(table, backdrops, facts["versions"], _categories(table))


def with_main_container(frames: pa.Table) -> pa.Table:
    lists = frames["containers"].combine_chunks()
    main = dict(zip(CONTAINER_COLUMNS.names, pc.list_element(lists, 0).flatten(), strict=True))
    own = {name: frames[name] for name in (*LABEL_COLUMNS.names, "shard", "row")}
    companions = pa.array(lists.value_lengths().to_numpy() - 1, pa.int32())
    return pa.table({"id": own["id"], **main, "companions": companions} | own)


def _categories(frames: pa.Table) -> tuple[str, ...]:
    return ordered_categories(pc.struct_field(pc.list_flatten(frames["containers"]), "category").unique().to_pylist())
