"""Frames that were rendered elsewhere, kept in our formats under a workspace's `inputs/imported/`.

index.json                           written last; lists what is below
backgrounds/<background>/            as `save_background` writes it
shards/<background>/<object>.parquet
"""

from dataclasses import asdict, dataclass
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import read_json, require_format, write_json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ImportedShard:
    background: str
    object: str
    category: str
    frames: dict[str, int]  # by grasp name, or `ON_TABLE`
    sha256: str


def index_path(folder: Path) -> Path:
    return folder / "index.json"


def background_path(folder: Path, background: str) -> Path:
    return folder / "backgrounds" / background


def shard_path(folder: Path, background: str, object_name: str) -> Path:
    return folder / "shards" / background / f"{object_name}.parquet"


def write_index(folder: Path, shards: list[ImportedShard]) -> None:
    write_json(index_path(folder), {"format": FORMAT_VERSION, "shards": [asdict(shard) for shard in shards]})


def read_index(folder: Path) -> list[ImportedShard]:
    path = index_path(folder)
    if not path.exists():
        raise HocError(f"{folder}: no imported frames. Run `hoc import choc DIR`, or set `source: rendered`.")
    index = read_json(path)
    require_format(path, index["format"], FORMAT_VERSION)
    return [ImportedShard(**shard) for shard in index["shards"]]
