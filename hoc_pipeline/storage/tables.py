"""Our Parquet files: each carries a format version and a few facts in its footer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import require_format


def versioned(schema: pa.Schema, version: int, **facts: Any) -> pa.Schema:
    return schema.with_metadata({"hoc": json.dumps({"format": version, **facts}, sort_keys=True)})


def write_table(path: Path, table: pa.Table, version: int, **facts: Any) -> None:
    metadata = versioned(table.schema, version, **facts).metadata
    pq.write_table(table.combine_chunks().replace_schema_metadata(metadata), path, compression="zstd")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns what a missing or damaged file raises into an error that names it."""
    try:
        yield
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise HocError(f"{path}: missing or damaged ({error}). Run `hoc verify`, then `hoc build`.") from None


def open_table(path: Path, version: int) -> tuple[pq.ParquetFile, dict[str, Any]]:
    """The open file and its facts."""
    with reading(path):
        file = pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False)
        facts = json.loads((file.metadata.metadata or {})[b"hoc"])
    require_format(path, facts["format"], version)
    return file, facts


def read_table(path: Path, version: int, columns: list[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    file, facts = open_table(path, version)
    with file, reading(path):
        return file.read(columns, use_threads=False).replace_schema_metadata(None), facts


def vectors(table: pa.Table, column: str) -> np.ndarray:
    """(rows, n): a column of fixed-length lists."""
    values = table[column].combine_chunks()
    return values.flatten().to_numpy().reshape(len(values), values.type.list_size)
