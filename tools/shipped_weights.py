"""Makes the weights that come with hoc: `python -m tools.shipped_weights FOLDER`. See docs/model_card.md."""

import subprocess
import sys
from pathlib import Path

from hoc_pipeline.dataset.assignment import write_assignment
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.models.shipped import SHIPPED_WEIGHTS
from hoc_pipeline.models.tensor_files import read_tensors, write_tensors
from hoc_pipeline.settings.params import Params
from hoc_pipeline.settings.params_file import with_values
from hoc_pipeline.settings.presets import PRESETS
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.storage.workspace import Workspace

# What each of the two trainings sets beyond the `standard` preset. Another seed gives other objects and rooms.
FIRST = {"poses.on_table": 2, "train.steps": 5000, "train.batch": 384, "train.tune_backbone": True}
SECOND = {"seed": 2027, "train.steps": 13_000, "train.batch": 96, "train.start_from": "../first.safetensors"}


def inventory_of(workspace: Workspace, values: dict) -> Inventory:
    return Inventory(workspace, Params.model_validate(with_values({}, values)))


def create_first_workspace(folder: Path) -> None:
    """Generated objects are the same in every workspace of one seed, so no preset's test objects are trained on."""
    workspace = init_workspace(folder, "standard", FIRST)
    own = inventory_of(workspace, PRESETS["standard"] | FIRST).assignment
    tested = {name for values in ({}, *PRESETS.values()) for name in inventory_of(workspace, values).assignment.test}
    lists = {"test": (*own.test, *sorted(tested & set(own.train))), "train": tuple(sorted(set(own.train) - tested))}
    write_assignment(own.model_copy(update=lists), workspace.splits_file)


def write_float16(weights: Path, out: Path) -> None:
    tensors, header = read_tensors(weights)
    halved = {name: values.half() if values.is_floating_point() else values for name, values in tensors.items()}
    write_tensors(out, halved, header)


def trained_in(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "hoc_pipeline", "-C", folder, "build", "train"], check=True)
    return Workspace(folder).weights_file


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    if not (root / "first").exists():
        create_first_workspace(root / "first")
    write_float16(trained_in(root / "first"), root / "first.safetensors")
    if not (root / "second").exists():
        init_workspace(root / "second", "standard", SECOND)
    write_float16(trained_in(root / "second"), SHIPPED_WEIGHTS)
