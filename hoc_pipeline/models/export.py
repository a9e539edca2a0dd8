"""`hoc export predictor`: a folder that pip installs, with the networks as ONNX and this very code around them."""

import ast
import hashlib
import logging
import warnings
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from string import Template

import numpy as np
import torch

import hoc_pipeline
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.models.crop_net.blocks import as_tensors
from hoc_pipeline.models.crop_net.folding import frozen_copy
from hoc_pipeline.models.crop_net.inference.crops import CROP_PX, crop_inputs
from hoc_pipeline.models.crop_net.inference.networks import Arrays, batched
from hoc_pipeline.models.crop_net.inference.proposals import SIDE_MULTIPLE_PX
from hoc_pipeline.models.crop_net.inference.settings import settings_for
from hoc_pipeline.models.crop_net.model import CropNet
from hoc_pipeline.models.weights import load_detector
from hoc_pipeline.storage.destinations import make_folder, require_destination
from hoc_pipeline.storage.files import read_text, replacing, visible_entries, write_json, write_text

PACKAGE = "hoc_predictor"
_ENTRY_POINT = "hoc_pipeline.models.exported"
_SOURCE = Path(hoc_pipeline.__file__).parent
_ASSETS = Path(__file__).parent / "assets"
_OPSET = 18


def export_predictor(weights: Path, out: Path) -> None:
    """`out` must be new, empty or an earlier export, whose package and `pyproject.toml` are replaced."""
    require_destination(out)
    if visible_entries(out) and not (out / PACKAGE / "weights" / "poser.onnx").is_file():
        raise HocError(f"{out}: holds files that `hoc export predictor` did not write. Give a new or empty folder.")
    model = load_detector(weights, "cpu")
    if not isinstance(model, CropNet):
        raise HocError(f"{weights}: only a crop_net can be exported. Set train.model to crop_net, and train again.")
    make_folder(out)
    with replacing(out / PACKAGE) as package:
        for path in exported_sources():
            write_text(package / path.relative_to(_SOURCE), read_text(path).replace(hoc_pipeline.__name__, PACKAGE))
        write_text(package / "__init__.py", read_text(_ASSETS / "predictor-init.txt"))
        search = {"prior_diagonals_m": model.prior_diagonals_m, "settings": asdict(settings_for(model.config))}
        write_json(package / "weights" / "search.json", search)
        write_json(package / "weights" / "calibration.json", asdict(model.calibration))
        _write_graphs(model, package / "weights")
    # pip would take other weights under the same version for what it has installed already.
    release = f"{version('hoc')}+{hashlib.sha256(weights.read_bytes()).hexdigest()[:12]}"
    project = Template(read_text(_ASSETS / "predictor-pyproject.toml")).substitute(version=release)
    write_text(out / "pyproject.toml", project)


def exported_sources() -> set[Path]:
    """The entry point, all that it imports of ours, and their packages' `__init__.py`."""
    paths, waiting = set(), [_ENTRY_POINT]
    while waiting:
        path = _SOURCE.joinpath(*waiting.pop().split(".")[1:]).with_suffix(".py")
        if path not in paths:
            paths.add(path)
            modules = (node.module for node in ast.parse(read_text(path)).body if isinstance(node, ast.ImportFrom))
            waiting += [module for module in modules if module and module.startswith(f"{hoc_pipeline.__name__}.")]
    return paths | {folder / "__init__.py" for path in paths for folder in path.parents if _SOURCE in folder.parents}


def _write_graphs(model: CropNet, folder: Path) -> None:
    def blank(height: int, width: int) -> Arrays:
        return {"rgb": np.zeros((height, width, 3), np.uint8), "depth_m": np.ones((height, width), np.float32)}

    sides = {axis: SIDE_MULTIPLE_PX * torch.export.Dim(name) for axis, name in ((1, "rows"), (2, "columns"))}
    _write_graph(model.finder, batched([blank(256, 320)]), sides, folder / "finder.onnx")
    crop = crop_inputs(**blank(CROP_PX, CROP_PX), tan_half=0.1, upright=True)
    _write_graph(model.poser, batched([crop] * 5), {0: torch.export.Dim("crops")}, folder / "poser.onnx")


def _write_graph(network: torch.nn.Module, example: Arrays, free_axes: dict, path: Path) -> None:
    network, inputs = frozen_copy(network), as_tensors(example)
    # The exporter reports on its own internals, none of which the user can act on.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (inputs, {}),
            input_names=list(inputs),
            output_names=list(network(inputs)),
            dynamic_shapes=(dict.fromkeys(inputs, free_axes),),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the paths of the machine that exported it
    program.save(path, external_data=False)
