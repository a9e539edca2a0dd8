"""Makes the weights that come with hoc: `python -m tools.shipped_weights WORKSPACE`. See docs/model_card.md."""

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

BEYOND_STANDARD = {"poses.on_table": 2, "train.steps": 5000, "train.batch": 384, "train.tune_backbone": True}


def inventory_of(workspace: Workspace, values: dict) -> Inventory:
    return Inventory(workspace, Params.model_validate(with_values({}, values)))


def create_workspace(folder: Path) -> None:
    """Generated objects are the same in every workspace of one seed, so no preset's test objects are trained on."""
    workspace = init_workspace(folder, "standard", BEYOND_STANDARD)
    own = inventory_of(workspace, PRESETS["standard"] | BEYOND_STANDARD).assignment
    tested = {name for values in ({}, *PRESETS.values()) for name in inventory_of(workspace, values).assignment.test}
    lists = {"test": (*own.test, *sorted(tested & set(own.train))), "train": tuple(sorted(set(own.train) - tested))}
    write_assignment(own.model_copy(update=lists), workspace.splits_file)


def write_float16(weights: Path, out: Path) -> None:
    tensors, header = read_tensors(weights)
    halved = {name: values.half() if values.is_floating_point() else values for name, values in tensors.items()}
    write_tensors(out, halved, header)


if __name__ == "__main__":
    workspace = Workspace(Path(sys.argv[1]).resolve())
    if not workspace.params_file.exists():
        create_workspace(workspace.root)
    subprocess.run([sys.executable, "-m", "hoc_pipeline", "-C", workspace.root, "build", "train"], check=True)
    write_float16(workspace.weights_file, SHIPPED_WEIGHTS)
