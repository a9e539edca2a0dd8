"""Trained weights on disk, and the model classes that they belong to."""

from pathlib import Path
from pkgutil import resolve_name

import torch

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.models.devices import best_device
from hoc_pipeline.models.interface import PoseModel
from hoc_pipeline.models.tensor_files import read_tensors, write_tensors
from hoc_pipeline.storage.files import require_format

WEIGHTS_FILE = "weights.safetensors"
WEIGHTS_FORMAT = 3
# Named rather than imported, so that using one model does not load the other's libraries.
_MODEL_CLASSES = {
    "crop_net": "hoc_pipeline.models.crop_net.model:CropNet",
    "nocs_rcnn": "hoc_pipeline.models.nocs_rcnn.model:NocsRcnn",
}


def model_class(name: str) -> type[PoseModel]:
    return resolve_name(_MODEL_CLASSES[name])


def placed(model: PoseModel, device: torch.device) -> PoseModel:
    """The model on `device`, in the memory layout that its convolutions run fastest in."""
    return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def save_weights(path: Path, name: str, model: PoseModel) -> None:
    header = {
        "format": WEIGHTS_FORMAT,
        "model": name,
        "config": model.config,
        "categories": model.categories,
        "prior_diagonals_m": model.prior_diagonals_m,
    }
    repeats = _repeats(model)
    write_tensors(path, {name: value for name, value in model.state_dict().items() if name not in repeats}, header)


def load_detector(path: Path | str, device: torch.device | str | None = None) -> PoseModel:
    """The `Detector` in a weights file, on a GPU if there is one. It needs no network."""
    path = Path(path)
    tensors, header = read_tensors(path)
    if "model" not in header:
        raise HocError(f"{path}: not weights that hoc trained. Use a workspace's data/model/{WEIGHTS_FILE}.")
    require_format(path, header["format"], WEIGHTS_FORMAT)
    if header["model"] not in _MODEL_CLASSES:
        raise HocError(f"{path}: holds a {header['model']} model, which this hoc does not have. Upgrade hoc.")
    if header["format"] == 1:
        header |= {"categories": PAPER_CATEGORIES, "config": header["config"] | {"traits": False}}
    if header["format"] < 3:
        header["config"] |= {"crop_backbone": False}
    priors_m = {category: header["prior_diagonals_m"][category] for category in header["categories"]}
    model = model_class(header["model"])(header["config"], priors_m)
    try:
        model.load_state_dict(tensors | {name: tensors[first] for name, first in _repeats(model).items()})
    except (RuntimeError, KeyError):
        raise HocError(f"{path}: its tensors do not fit this hoc's {header['model']}. Train again.") from None
    return placed(model, best_device() if device is None else torch.device(device)).eval()


def _repeats(model: PoseModel) -> dict[str, str]:
    """Each further name of a parameter that two networks share, and its first name, under which it is stored."""
    firsts = {parameter: name for name, parameter in model.named_parameters()}
    named = model.named_parameters(remove_duplicate=False)
    return {name: firsts[parameter] for name, parameter in named if name != firsts[parameter]}
