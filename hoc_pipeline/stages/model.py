"""The trained weights."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview
from hoc_pipeline.graph.stage import Found, Source, Stage, Summary
from hoc_pipeline.machine.tuning import tune_process_for_training
from hoc_pipeline.models.shipped import SHIPPED_WEIGHTS, names_shipped
from hoc_pipeline.stages.real_sets import TRAINING_SETS, training_sets
from hoc_pipeline.stages.splits import frames_of, splits
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace


def _find_starting_points(inventory: Inventory, name: str) -> Found:
    """What the `train` params name, by content rather than by path."""
    workspace, train = inventory.workspace, inventory.params.train
    paths = {key: workspace.locate(typed) for key, typed in train.paths_read().items()}
    own = dict(paths)  # the shipped weights' path is this machine's, so it stays out of dvc.yaml
    if names_shipped(train.start_from):
        paths["start_from"] = SHIPPED_WEIGHTS
        del own["start_from"]
    facts, problems = {"backbone": download} if (download := train.hub_download()) else {}, []
    for key, path in paths.items():
        if path.exists():
            facts[f"train.{key}"] = inventory.checksums.of(path) if path.is_file() else _listing_digest(path)
        else:
            problems.append(f"{workspace.params_file}: train.{key}: {path} is not there.")
    return Found(paths, facts=facts, problems=problems, paths=list(own.values()))


def _listing_digest(folder: Path) -> str:
    """Stands for a public dataset, which is too large to read on every `hoc status`: its top two levels of folders,
    and the sizes of the annotation files among them."""
    entries = (path for pattern in ("*/", "*/*/", "*.json", "*/*.json", "*.csv") for path in folder.glob(pattern))
    return digest(sorted((p.relative_to(folder).as_posix(), p.stat().st_size if p.is_file() else 0) for p in entries))


PRETRAINING = Source(
    "pretraining", "The backbone, weights and public photos that training starts from.", _find_starting_points, paths=()
)


def _read_by_the_model(inventory: Inventory, name: str, values: dict[str, Any]) -> dict[str, Any]:
    train = inventory.params.train
    keys = {*train.keys_read(), "workers"} - train.paths_read().keys()
    keys |= {"real_share"} if training_sets(inventory) else set()
    return {key: value for key, value in values.items() if key == "seed" or key.removeprefix("train.") in keys}


def make_model(job: Job) -> Summary:
    tune_process_for_training()
    from hoc_pipeline.dataset.reader import open_dataset
    from hoc_pipeline.evaluation.real.training import open_for_training
    from hoc_pipeline.models.params import TrainParams
    from hoc_pipeline.models.training import train

    paths: Mapping[str, Path] = job.read(PRETRAINING)
    params = TrainParams.model_validate(vars(job.params.train) | {key: str(path) for key, path in paths.items()})
    job.scratch.mkdir(parents=True, exist_ok=True)
    frames, folders = frames_of(job, "train"), job.read(TRAINING_SETS)
    real, notes = open_for_training(folders, frames.categories, job.fingerprint) if folders else (None, [])
    summary = train(frames, open_dataset(job.workspace, "val"), params, job.params.seed, job.out, job.scratch, real)
    return summary | ({"notes": notes} if notes else {})


def _steps_taken(scratch: Path) -> int:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(scratch / "checkpoint.safetensors", "np") as file:
            return json.loads(file.metadata()["hoc"])["progress"]["step"]
    except (OSError, SafetensorError):
        return 0


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with (workspace.path("model") / "curves.csv").open() as file:
        rows = list(csv.DictReader(file))
    canvas = FigureCanvasAgg(Figure((6, 3), layout="constrained"))
    axes = canvas.figure.add_subplot(xlabel="step", ylabel="training loss")
    axes.plot([int(row["step"]) for row in rows], [float(row["loss"]) for row in rows], marker=".")
    canvas.draw()
    return Preview(
        "The training loss. The report has the validation scores.", np.asarray(canvas.buffer_rgba())[..., :3]
    )


model = Stage(
    name="model",
    asset="trained_weights",
    description="The weights that did best on the validation objects, as safetensors, and the loss curves.",
    group="model",
    target="train",
    needs=[splits],
    reads=[PRETRAINING, TRAINING_SETS],
    params=["seed", "train"],
    narrow=_read_by_the_model,
    make=make_model,
    preview=_preview,
    version=5,
    valid_since=1,
    seconds=0.52,
    work=lambda inventory, name: inventory.params.train.steps,
    work_unit="step",
    work_done=_steps_taken,
)
