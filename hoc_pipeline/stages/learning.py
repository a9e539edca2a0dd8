"""The model, its predictions and their scores. Each imports only what it needs, as torch is slow to load."""

from contextlib import suppress
from pathlib import Path

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.stages.job import Job, Summary
from hoc_pipeline.storage.files import remove, visible_entries

_OTHER_CHECKPOINTS_KEPT = 2  # so that a short trial does not cost a long run its place


def make_model(job: Job) -> Summary:
    from hoc_pipeline.models.training import train

    sets = _frames(job, "train"), open_dataset(job.workspace, "val")
    located = job.params.train.model_copy(update={key: str(path) for key, path in job.unit.subject.items()})
    return train(*sets, located, job.params.seed, job.out, _checkpoints(job))


def make_predictions(job: Job) -> Summary:
    from hoc_pipeline.evaluation.predictions import predict_split
    from hoc_pipeline.models.weights import load_detector

    return predict_split(load_detector(job.workspace.weights_file), _frames(job, "test"), job.out)


def make_evaluation(job: Job) -> Summary:
    from hoc_pipeline.evaluation.tables import write_tables

    frames = _frames(job, "test")
    write_tables(job.workspace.path("predictions"), frames, job.out)
    return {
        "test_frames": len(frames),
        "on_synthetic_backgrounds": frames.manifest["synthetic"].to_pylist().count(True),
    }


def make_ccm(job: Job) -> Summary:
    if job.unit.subject is None:
        return {}

    from hoc_pipeline.evaluation.ccm import evaluate_ccm
    from hoc_pipeline.models.weights import load_detector

    return evaluate_ccm(load_detector(job.workspace.weights_file), job.unit.subject, job.out)


def _frames(job: Job, split: str) -> Dataset:
    frames = open_dataset(job.workspace, split)
    if not len(frames):
        raise HocError(f"{job.workspace.splits_file}: the {split} split has no frames. List an object under `{split}`.")
    return frames


def _checkpoints(job: Job) -> Path:
    """A folder that only this very training uses, so that it never resumes from another's checkpoint."""
    folder = job.workspace.state / "checkpoints" / job.unit.fingerprint
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # under torchrun, another rank may have got there first
        others = sorted(set(visible_entries(folder.parent)) - {folder}, key=lambda other: other.stat().st_mtime)
        for other in others[:-_OTHER_CHECKPOINTS_KEPT]:
            remove(other)
    return folder
