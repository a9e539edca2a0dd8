"""The manifest has one row per frame: its labels, and where its pixels are. The splits table says what it is for."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.dataset.frame import Backdrop
from hoc_pipeline.dataset.shards import read_labels
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.storage.stamps import checksum, digest, read_stamp
from hoc_pipeline.storage.tables import read_table, reading, write_table

FORMAT_VERSION = 1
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
        """The photo's fingerprint. An imported one has none, and gets a checksum."""
        if stamp := read_stamp(root / self.photo):
            return stamp.fingerprint
        with reading(root / self.photo):
            return digest([checksum(root / self.photo / name) for name in ("rgb.png", "depth.png", "camera.json")])


@dataclass(frozen=True)
class Manifest:
    table: pa.Table  # a shard's label columns, plus `shard` (its path from the root) and `row`
    backdrops: dict[str, BackdropFiles]
    # Shard fingerprints by path, and backdrop versions by folder. With them a reader notices a half-done rebuild,
    # in which it would otherwise pair new pixels with old labels.
    versions: dict[str, str]

    def with_splits(self, splits: pa.Array | pa.ChunkedArray) -> "Manifest":
        return replace(self, table=self.table.append_column("split", splits))


def gather_manifest(root: Path, shards: Sequence[Path], backdrops: Mapping[str, BackdropFiles]) -> Manifest:
    tables = []
    versions = {files.photo: files.version(root) for files in backdrops.values()}
    for path in shards:
        name = path.relative_to(root).as_posix()
        table, versions[name] = read_labels(path)
        table = table.append_column("shard", pa.array([name] * len(table), pa.string()))
        tables.append(table.append_column("row", pa.array(range(len(table)), pa.int32())))
    return Manifest(pa.concat_tables(tables), dict(backdrops), versions)


def write_manifest(manifest: Manifest, path: Path) -> None:
    backdrops = {name: asdict(files) for name, files in manifest.backdrops.items()}
    write_table(path, manifest.table, FORMAT_VERSION, backdrops=backdrops, versions=manifest.versions)


def read_manifest(path: Path) -> Manifest:
    table, facts = read_table(path, FORMAT_VERSION)
    backdrops = {name: BackdropFiles(**files) for name, files in facts["backdrops"].items()}
    return Manifest(table, backdrops, facts["versions"])
