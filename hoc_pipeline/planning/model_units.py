"""The units from the splits to the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hoc_pipeline.models.params import FROM_HUB, FROM_SCRATCH
from hoc_pipeline.planning.units import Unit, unit
from hoc_pipeline.settings.params import Params, deciding
from hoc_pipeline.storage.stamps import checksum, digest
from hoc_pipeline.storage.workspace import Workspace


def model_units(workspace: Workspace, params: Params, splits: Unit, test_frames: int) -> list[Unit]:
    train = params.train
    typed = {"coco": train.coco, "open_images": train.open_images}
    if train.pretrained not in (FROM_HUB, FROM_SCRATCH):
        typed["pretrained"] = train.pretrained
    paths = {key: workspace.locate(path) for key, path in typed.items() if path is not None}
    outside, problems = _outside_inputs(workspace, {f"train.{key}": path for key, path in paths.items()})
    settings = {key: value for key, value in deciding(params).items() if key == "seed" or key.startswith("train.")}
    model = unit(
        "model",
        params={key: value for key, value in settings.items() if key not in outside},
        facts=outside,
        needs=[splits],
        gates=[splits],
        subject=paths,
        problems=problems,
        work=train.steps,
    )
    nothing_to_score = (
        f"{workspace.splits_file}: the test split has no frames to score. List an object under `test`, or delete the "
        "file to have it drawn again. `hoc build dataset` and `hoc build train` work without one.",
    )
    predictions = unit(
        "predictions", needs=[model], gates=[splits], problems=() if test_frames else nothing_to_score, work=test_frames
    )
    return [model, predictions, unit("evaluation", needs=[predictions], gates=[splits]), _ccm(workspace, params, model)]


def _ccm(workspace: Workspace, params: Params, model: Unit) -> Unit:
    if params.evaluate.ccm is None:
        return unit("ccm", work=0)  # an empty folder, as DVC wants every output that dvc.yaml lists
    folder = workspace.locate(params.evaluate.ccm)
    outside, problems = _outside_inputs(workspace, {"evaluate.ccm": folder})
    return unit("ccm", facts=outside, needs=[model], subject=folder, problems=problems)


def report_unit(params: Params, learning: Sequence[Unit]) -> Unit:
    return unit("report", params=deciding(params), needs=learning)


def _outside_inputs(workspace: Workspace, paths: Mapping[str, Path]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The fingerprints of the files and folders that params name, and a problem for each that is not there."""
    missing = tuple(f"{workspace.params_file}: {key}: {p} is not there." for key, p in paths.items() if not p.exists())
    return {key: checksum(path) if path.is_file() else _outline(path) for key, path in paths.items()}, missing


def _outline(folder: Path) -> str:
    """Stands for a public dataset, which is too large to read on every `hoc status`: its top two levels of folders,
    and the sizes of the annotation files among them."""
    entries = (path for pattern in ("*/", "*/*/", "*.json", "*/*.json", "*.csv") for path in folder.glob(pattern))
    return digest(sorted((p.relative_to(folder).as_posix(), p.stat().st_size if p.is_file() else 0) for p in entries))
