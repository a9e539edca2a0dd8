"""Frames per CPU second of each export, of importing our own CHOC export, and the report's time.

python -m benchmarks.export WORKSPACE [--split test]
"""

import tempfile
import time
from pathlib import Path

import click
import cv2

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.formats.choc.importer import import_choc
from hoc_pipeline.formats.export import export
from hoc_pipeline.formats.names import EXPORT_FORMATS
from hoc_pipeline.report.page import Sources, write_report
from hoc_pipeline.settings.params import flattened, read_params
from hoc_pipeline.storage.workspace import Workspace


def print_rate(title: str, frames: int, start_s: float, folder: Path) -> None:
    seconds = time.process_time() - start_s
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{title:12} {frames:6} frames {frames / seconds:6.1f} a CPU second {size / frames / 1000:6.0f} KB each")


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--split", type=click.Choice(SPLITS))
def main(folder: Path, split: str | None) -> None:
    """One process does everything, so its CPU time includes models, lists and writing to disk."""
    cv2.setNumThreads(1)
    workspace = Workspace.at(folder)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for export_format in EXPORT_FORMATS:
            start_s = time.process_time()
            frames = export(workspace, export_format, scratch / export_format, split, workers=1)["frames"]
            print_rate(export_format, frames, start_s, scratch / export_format)

        start_s = time.process_time()
        try:
            summary = import_choc(scratch / "choc", Workspace(scratch), workers=1)
        except HocError as error:  # as when every frame shows more than CHOC's layout labels
            print(f"import choc: {error}")
        else:
            print_rate("import choc", summary["frames"], start_s, Workspace(scratch).imported)
            print(f"of which {summary['mended']} were mended, and {summary['left_out']} more were left out")

        start_s = time.process_time()
        write_report(Sources(workspace, flattened(read_params(workspace))), scratch)
        megabytes = (scratch / "index.html").stat().st_size / 1e6
        print(f"report: {time.process_time() - start_s:.1f} CPU seconds, {megabytes:.1f} MB")


if __name__ == "__main__":
    main()
