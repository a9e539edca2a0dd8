"""ImageNet weights for a backbone, from the Hugging Face hub or from a file."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.models.params import FROM_HUB, FROM_SCRATCH, HUB_REVISIONS
from hoc_pipeline.models.tensor_files import read_tensors


def load_backbone(backbone: torch.nn.Module, timm_name: str, source: str) -> None:
    """Fills `backbone` from timm's weights of that name. `source` is `train.pretrained`; spare tensors are ignored."""
    if source == FROM_SCRATCH:
        return
    path = _download(timm_name) if source == FROM_HUB else Path(source).expanduser()
    tensors, _ = read_tensors(path)
    wanted = {name: value.shape for name, value in backbone.state_dict().items() if value.is_floating_point()}
    wrong = [name for name, shape in wanted.items() if name not in tensors or tensors[name].shape != shape]
    if wrong:
        raise HocError(
            f"{path}: not the weights of {timm_name} ({wrong[0]} is missing or has another shape). "
            f"Set train.pretrained to the model.safetensors of https://huggingface.co/timm/{timm_name}."
        )
    backbone.load_state_dict({name: tensors[name] for name in wanted}, strict=False)


def _download(timm_name: str) -> Path:
    try:
        return Path(hf_hub_download(f"timm/{timm_name}", "model.safetensors", revision=HUB_REVISIONS[timm_name]))
    except Exception as error:  # the hub's client passes on whatever its HTTP and transfer libraries raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise HocError(
            f"train.pretrained: could not download timm/{timm_name} ({cause}). "
            f"Set it to a copy of model.safetensors from https://huggingface.co/timm/{timm_name}, "
            f"or to {FROM_SCRATCH} to train from scratch."
        ) from None
