"""The exported predictor's entry point: the one inference path, with ONNX Runtime running the networks."""

import json
from functools import partial
from pathlib import Path

import onnxruntime

from hoc_pipeline.machine.cores import usable_cores
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.crop_net.inference.networks import Arrays
from hoc_pipeline.models.crop_net.inference.search import Search
from hoc_pipeline.models.inference import Predictor

_WEIGHTS = Path(__file__).parents[1] / "weights"
_MOST_THREADS = 4  # the networks are too small to keep more busy


def load_predictor(
    min_confidence: float | None = None, depth_is_registered: bool = False, threads: int | None = None
) -> Predictor:
    """The predictor of the weights in this package. It runs on the CPU, on up to four cores unless told."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or min(usable_cores(), _MOST_THREADS)
    # Each network's threads would go on spinning while the other's, or the robot's own, have work.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    onnxruntime.disable_telemetry_events()
    finder, poser = (
        partial(_run, onnxruntime.InferenceSession(_WEIGHTS / f"{name}.onnx", options, ["CPUExecutionProvider"]))
        for name in ("finder", "poser")
    )
    settings, calibration = (json.loads((_WEIGHTS / f"{name}.json").read_bytes()) for name in ("search", "calibration"))
    search = Search(finder, poser, **settings, calibration=Calibration.from_json(calibration))
    return Predictor(search, min_confidence, depth_is_registered)


def _run(session: onnxruntime.InferenceSession, inputs: Arrays) -> Arrays:
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))
