"""The checkout is a `quick` workspace. This writes its params.yaml and dvc.yaml: `python -m tools.checkout_files`."""

import tempfile
from pathlib import Path

from hoc_pipeline.setup.init import init_workspace

ROOT = Path(__file__).parents[1]


def checkout_files() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        root = init_workspace(Path(folder)).root
        names = "params.yaml", "dvc.yaml", "dagster.yaml", "workspace.yaml", ".gitattributes"
        return {name: (root / name).read_text().replace("cmd: hoc ", "cmd: ./run ") for name in names}


if __name__ == "__main__":
    for name, text in checkout_files().items():
        (ROOT / name).write_text(text)
