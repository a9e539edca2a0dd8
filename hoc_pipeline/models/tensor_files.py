"""Safetensors files that carry one JSON header of ours."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import replacing

# One key, because safetensors writes several in an order that changes from run to run.
_HEADER_KEY = "hoc"


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], header: dict[str, Any]) -> None:
    packed = {name: value.detach().to("cpu", copy=True).contiguous() for name, value in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(packed, {_HEADER_KEY: json.dumps(header)}))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The tensors, and our header, which is empty in another program's file."""
    if not path.is_file():
        raise HocError(f"{path}: no such file.")
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            header = json.loads((file.metadata() or {}).get(_HEADER_KEY, "{}"))
            return {name: file.get_tensor(name) for name in names}, header
    except (SafetensorError, OSError, json.JSONDecodeError) as error:
        raise HocError(f"{path}: not a safetensors file, or cut short ({error}).") from None
