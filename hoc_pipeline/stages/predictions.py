"""What the model finds in the test frames."""

from collections.abc import Sequence

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview, evenly_spaced, named_sheet
from hoc_pipeline.graph.stage import Stage, Summary
from hoc_pipeline.stages.model import model
from hoc_pipeline.stages.splits import frames_of, splits
from hoc_pipeline.storage.workspace import Workspace


def _nothing_to_score(inventory: Inventory) -> list[str]:
    if inventory.test_frames or (inventory.stored_splits is None and inventory.has_bad_mesh):
        return []
    return [
        f"{inventory.workspace.splits_file}: the test split has no frames to score. List an object under `test`, or "
        "give a category two objects or more. `hoc build dataset` and `hoc build train` work without one."
    ]


def make_predictions(job: Job) -> Summary:
    from hoc_pipeline.evaluation.predictions import predict_split
    from hoc_pipeline.models.weights import load_detector

    return predict_split(load_detector(job.workspace.weights_file), frames_of(job, "test"), job.out)


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from hoc_pipeline.dataset.reader import open_dataset
    from hoc_pipeline.evaluation.overlays import close_up
    from hoc_pipeline.evaluation.records import read_predictions, truths_of

    found = read_predictions(workspace.path("predictions") / "sensor_umeyama.jsonl")
    dataset = open_dataset(workspace, "test")
    views = {
        frame.id: close_up(
            frame.rgb, frame.camera, truths_of(frame)[0], [pose for pose in found if pose.frame == frame.id]
        )
        for frame in map(dataset.__getitem__, evenly_spaced(range(len(dataset))))
    }
    return Preview("White: the main container's true box. Coloured by category: what was found.", named_sheet(views))


predictions = Stage(
    name="predictions",
    asset="predictions",
    description="One pose record per container found in the test frames, for each depth input and solver.",
    group="model",
    target="evaluate",
    needs=[splits, model],
    problems=_nothing_to_score,
    make=make_predictions,
    preview=_preview,
    version=3,
    seconds=0.3,
    work=lambda inventory, name: inventory.test_frames,
    work_unit="frame",
)
