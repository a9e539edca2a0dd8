"""`train.start_from`: beginning with what other weights have learnt."""

from pathlib import Path

import numpy as np
import torch

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.models.interface import Frames, PoseModel
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.shipped import SHIPPED_WEIGHTS, names_shipped
from hoc_pipeline.models.weights import load_detector, model_class

# At the whole of its rates, Muon rewrites a matrix within a few hundred steps. Even at a fifth, a few dozen objects
# crowd out the hundreds that the start knew.
_OBJECTS, _RATE_SHARES = (50, 250), (0.04, 0.2)


def starting_model(params: TrainParams) -> PoseModel | None:
    if params.start_from is None:
        return None
    path = SHIPPED_WEIGHTS if names_shipped(params.start_from) else Path(params.start_from).expanduser()
    start = load_detector(path, "cpu")
    if not isinstance(start, model_class(params.model)):
        raise HocError(
            f"{params.start_from}: not the weights of a {params.model}. Change train.model or train.start_from."
        )
    return start


def rate_share(start: PoseModel, frames: Frames) -> float:
    """Of the rates of a training from nothing. It is greatest for many objects, or a category that `start` lacks."""
    if set(frames.categories) - set(start.categories):
        return _RATE_SHARES[-1]
    return float(np.interp(len(frames.manifest["object"].unique()), _OBJECTS, _RATE_SHARES))


@torch.no_grad()
def take_over(model: PoseModel, start: PoseModel) -> None:
    """Copies `start` into `model`. Categories are matched by name, and what `start` lacks stays as it was made."""
    own, by_category = model.state_dict(), model.category_rows()
    for name, values in start.state_dict().items():
        if (layer := name.rpartition(".")[0]) not in by_category:
            own[name].copy_(values)
            continue
        ours, theirs = (
            _parts(tensor, *by_category[layer], one.categories) for tensor, one in ((own[name], model), (values, start))
        )
        for part in ours.keys() & theirs.keys():
            ours[part].copy_(theirs[part])


def _parts(outputs: torch.Tensor, first: int, each: int, categories: tuple[str, ...]) -> dict[str | int, torch.Tensor]:
    """Views of a layer's outputs: each category's by its name, those before them as 0, and those after as -1."""
    sizes = [first, *[each] * len(categories), len(outputs) - first - each * len(categories)]
    return dict(zip((0, *categories, -1), outputs.split(sizes), strict=True))
