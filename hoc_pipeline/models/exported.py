"""The exported predictor's entry point: the one inference path, with ONNX Runtime running the networks."""

import json
from functools import partial
from pathlib import Path

import onnxruntime

from hoc_pipeline.machine.cores import usable_cores
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.crop_net.inference.networks import Arrays, Network, in_batches, on_threads
from hoc_pipeline.models.crop_net.inference.search import Search
from hoc_pipeline.models.crop_net.inference.settings import SearchSettings
from hoc_pipeline.models.inference import Predictor

_WEIGHTS = Path(__file__).parents[1] / "weights"
_MOST_THREADS = 4  # a frame seldom has work for more


def load_predictor(
    min_confidence: float | None = None, depth_is_registered: bool = False, threads: int | None = None
) -> Predictor:
    """The predictor of the weights in this package. It runs on the CPU, on up to four cores unless told."""
    onnxruntime.disable_telemetry_events()
    finder, poser = (_network(name, threads or min(usable_cores(), _MOST_THREADS)) for name in ("finder", "poser"))
    stored, calibration = (json.loads((_WEIGHTS / f"{name}.json").read_bytes()) for name in ("search", "calibration"))
    settings = SearchSettings(**stored["settings"])
    search = Search(finder, poser, stored["prior_diagonals_m"], settings, Calibration.from_json(calibration))
    return Predictor(search, min_confidence, depth_is_registered)


def _network(name: str, threads: int) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_WEIGHTS / f"{name}.onnx", options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]

    def run(inputs: Arrays) -> Arrays:
        return dict(zip(names, session.run(names, inputs), strict=True))

    return partial(on_threads, partial(in_batches, run), threads)
